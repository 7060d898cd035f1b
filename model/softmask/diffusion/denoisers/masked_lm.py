"""The denoiser on a pretrained base, as samplers see it. `core/masked_lm.py` has the network itself."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import device_of, send
from softmask.core.masked_lm import PADDING, AdaptedNetwork
from softmask.diffusion.blueprint import Blueprint, blueprint
from softmask.diffusion.denoisers.denoiser import Denoiser, Prediction, Prompt
from softmask.diffusion.spelling import Spelling
from softmask.text.importance import entropy_of
from softmask.text.pieces import Pieces, PieceVocabulary
from softmask.text.statistics import CorpusStatistics
from softmask.text.tokens import Slots
from softmask.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Adapter:
    """`base` is the masked LM's name or folder, and `checksum` is that of its weights."""

    base: str
    checksum: str
    rank: int = 16
    latent: int = 64
    embedding_length: float = 5.0


@dataclass(frozen=True)
class Lexicon:
    """What an adapter knows of its corpus: the `words` that are one piece, and how often words and pieces occur."""

    words: Vocabulary
    word_counts: CorpusStatistics
    piece_counts: CorpusStatistics


@dataclass(frozen=True)
class PiecePrompt(Prompt):
    """A run's positions within the texts that the base reads. `blueprints` has one for each row."""

    pieces: Tensor  # (batch, piece): the given pieces, with a mask for each other one.
    places: Tensor  # (batch, position): where each position stands in `pieces`.
    forbidden: Tensor  # (batch, position): the sorts of piece that may not stand there.
    blueprints: Sequence[Blueprint]

    @property
    def tokens(self) -> int:
        return self.pieces.numel()

    def rows(self, rows: Tensor) -> "PiecePrompt":
        """Return the prompt of some rows. A row may be named several times."""
        tensors = {name: value[rows] for name, value in vars(self).items() if isinstance(value, Tensor)}
        return PiecePrompt(**tensors, blueprints=())


def weights_checksum(network: nn.Module) -> str:
    """Return the SHA-256 of the weights, ignoring their names."""
    digests = (hashlib.sha256(weights.detach().numpy().data).digest() for weights in network.parameters())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def _migrate(denoiser: "MaskedLM", weights: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Bring the weights of a folder or checkpoint of format 3 up to date. Those adapters can't count a gap's pieces."""
    if f"{prefix}centre" not in weights:
        return
    for name in [name for name in weights if name.startswith(prefix)]:
        weights[f"{prefix}network.{name.removeprefix(prefix)}"] = weights.pop(name)
    for name, value in denoiser.state_dict(prefix=prefix).items():
        if ".markers." in name or ".counter." in name:
            weights[name] = torch.zeros_like(value)


class MaskedLM(Denoiser):
    """Its vocabulary is the base's own pieces, so it can read and write any word.

    No parameter belongs to one piece, so the same adapter can go on with another corpus.
    """

    def __init__(self, lexicon: Lexicon, shape: Adapter, base: Any, pieces: Pieces, precision: torch.dtype) -> None:
        super().__init__(PieceVocabulary(pieces))
        self.shape = shape
        self.lexicon = lexicon
        self.pieces = pieces
        self.most_pieces: int = base.config.max_position_embeddings
        surprisal = torch.tensor(entropy_of(self.vocabulary.counted_as, lexicon.piece_counts))
        sizes = (shape.rank, shape.latent, shape.embedding_length)
        self.network = AdaptedNetwork(base, pieces.mask, surprisal, *sizes, precision)
        self.spelling = Spelling(pieces, lexicon.words, lexicon.word_counts, lexicon.piece_counts)
        self.register_load_state_dict_pre_hook(_migrate)  # type: ignore[no-untyped-call]

    def embeddings(self) -> Tensor:
        return self.network.latents

    def can_read(self, word: str) -> bool:
        return True

    def unwritable(self) -> Tensor:
        return (self.spelling.sorts == 0).nonzero()[:, 0]

    def encode(self, sentences: Sequence[Slots]) -> PiecePrompt:
        """Return a prompt with one position for each word, given or not."""
        return self.prompt([blueprint(self.pieces, slots, with_given=True) for slots in sentences])

    def prompt(self, blueprints: Sequence[Blueprint]) -> PiecePrompt:
        """Return the blueprints as tensors."""

        def padded(rows: Sequence[Sequence[int]], padding: int = 0) -> Tensor:
            tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
            return send(pad_sequence(tensors, batch_first=True, padding_value=padding), device_of(self))

        pieces = padded([plan.pieces for plan in blueprints], PADDING)
        places = padded([[position.place for position in plan.positions] for plan in blueprints])
        forbidden = padded([[position.forbidden for position in plan.positions] for plan in blueprints])
        ids = pieces.gather(1, places)
        valid = places > 0
        return PiecePrompt(ids, valid & (ids != self.pieces.mask), valid, pieces, places, forbidden, blueprints)

    def forward(self, latents: Tensor, time: Tensor, signal: Tensor, prompt: Prompt) -> Prediction:
        assert isinstance(prompt, PiecePrompt)
        reading = self.network.read(latents, signal)
        moved = reading.shift * (prompt.valid & ~prompt.given)[..., None]  # (batch, position, width)
        places = prompt.places[..., None].expand_as(moved)
        shift = moved.new_zeros(*prompt.pieces.shape, moved.shape[-1]).scatter(1, places, moved)
        state = self.network(prompt.pieces, shift).gather(1, places)
        return Prediction(self.network.logits(state, reading.evidence), state)

    def showing(self, prompt: PiecePrompt, ids: Tensor, shows: Tensor) -> Tensor:
        """Return the texts (batch, piece) with the `ids` of the positions that show, and a mask at the others."""
        held = torch.where(shows & prompt.valid & ~prompt.given, ids, prompt.ids)
        return prompt.pieces.scatter(1, prompt.places, held)

    def well_spelled(self, logits: Tensor, prompt: Prompt, ids: Tensor, shows: Tensor) -> Tensor:
        assert isinstance(prompt, PiecePrompt)
        forbidden = self.spelling.forbidden(self.showing(prompt, ids, shows), prompt.places, prompt.forbidden)
        return self.spelling.enforce(logits, forbidden)
