"""Asking an adapter about a text without sampling: what it expects under hard masks, and how long a gap is."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from softmask.core.masked_lm import BLANK, GAP, ONE_PIECE, MaskedLM
from softmask.diffusion.alphabet import Blueprint
from softmask.diffusion.model import Diffusion
from softmask.diffusion.pieces.alphabet import PieceAlphabet, SpelledTexts
from softmask.diffusion.pieces.blueprint import blueprint
from softmask.support.devices import send
from softmask.support.passes import one_pass
from softmask.text.retyping import breaks_of
from softmask.text.statistics import UNSEEN
from softmask.text.tokens import Slots, lookup_form


class PieceReader:
    """A `Reader` for the controls, and the eyes of the second look. `lengths` counts the corpus's texts."""

    def __init__(self, model: Diffusion, lengths: Mapping[int, int]) -> None:
        assert isinstance(model.denoiser, MaskedLM)
        assert isinstance(model.alphabet, PieceAlphabet)
        self.lengths = lengths
        self._model = model
        self._alphabet = model.alphabet
        self._network = network = model.denoiser
        # A network that was never taught to count has only zeros there.
        self.counts_gaps = bool(network.counter.weight.any())
        with torch.no_grad():
            nothing = network.latents.new_zeros(1, network.shape.latent)
            self._shift_of_noise = network.read(nothing, signal=nothing[:, 0]).shift  # (1, width)

    def _states(self, pieces: Tensor, markers: Tensor, wanted: Tensor) -> Tensor:
        """Return the base's last state (wanted, width) for texts whose masks are pure noise. All are (batch, piece)."""
        network = self._network
        rows = max(1, self._model.tokens_a_pass // pieces.shape[1])
        states = []
        for some, marked, chosen in zip(pieces.split(rows), markers.split(rows), wanted.split(rows), strict=True):
            is_one_piece = (some == network.mask) & (marked == ONE_PIECE)
            shift = network.marker_shift(marked) + is_one_piece[..., None] * self._shift_of_noise
            states.append(one_pass(network.states, some, shift, tokens=some.numel())[chosen])
        return torch.cat(states)

    def logits(self, texts: SpelledTexts, masked: Tensor) -> Tensor:
        """Return log p (masked, vocabulary) at the `masked` positions, while the other positions show their ids.

        A piece that would break the spelling loses its probability, and the others don't gain it.
        """
        network = self._network
        showing = texts.showing(~masked)
        wanted = torch.zeros_like(showing, dtype=torch.bool).scatter(1, texts.places, masked)
        state = self._states(showing, texts.markers, wanted)
        logits = network.logits(state, evidence=state.new_zeros(len(state), network.shape.latent))
        forbidden = self._alphabet.spelling.forbidden(showing, texts.places, texts.forbidden)
        return self._alphabet.spelling.enforce(logits.log_softmax(-1), forbidden[masked])

    @torch.inference_mode()
    def likeliest_words(self, plans: Sequence[Blueprint]) -> np.ndarray:
        """Return log p (plan, slot) of the likeliest word at each free slot. Each of its pieces is guessed alone.

        The pieces of a word that is copied from the context stand or fall together, so only the weakest one counts.
        """
        texts = self._alphabet.texts(plans)
        best = self.logits(texts, texts.valid).max(-1)
        places = [(row, position.slot) for row, plan in enumerate(plans) for position in plan.positions]
        logs = defaultdict(list)
        words: dict[tuple[int, int], str] = defaultdict(str)
        for place, log, piece in zip(places, best.values.tolist(), best.indices.tolist(), strict=True):
            logs[place].append(log)
            words[place] += self._alphabet.pieces.spellings[piece]

        found = np.zeros((len(plans), len(plans[0].slots)))
        for place, word in words.items():
            is_copied = word.strip() in plans[0].slots
            found[place] = min(logs[place]) if is_copied else sum(logs[place])
        return found

    def _share_of_first_piece(self, word: str, pieces: list[int]) -> float:
        """Return how often a word's first piece begins that word, by the corpus's counts."""
        lexicon = self._alphabet.lexicon
        as_piece = lexicon.piece_counts.words.get(self._alphabet.pieces.spellings[pieces[0]], UNSEEN).times
        as_word = lexicon.word_counts.words.get(lookup_form(word), UNSEEN).times
        return 1 if len(pieces) == 1 else min(1, as_word / as_piece) / len(pieces)

    @torch.inference_mode()
    def logs(self, sentences: Sequence[Slots], words: Sequence[str]) -> np.ndarray:
        """Return log p of each of `words` at each free slot, given the other slots: (sentence, slot, word)."""
        pieces = self._alphabet.pieces
        spellings = [pieces.of(word) for word in words]
        shares = np.log([*map(self._share_of_first_piece, words, spellings)])
        firsts = [spelling[0] for spelling in spellings]

        found = np.zeros((len(sentences), max(map(len, sentences)), len(words)))
        rows = max(1, self._model.tokens_a_pass // found.shape[1])
        for start in range(0, len(sentences), rows):
            plans = [blueprint(pieces, slots, loose=range(len(slots))) for slots in sentences[start : start + rows]]
            texts = self._alphabet.texts(plans)
            logs = self.logits(texts, texts.valid).log_softmax(-1)[:, firsts]
            places = [(row, one.slot) for row, plan in enumerate(plans, start) for one in plan.positions]
            for place, own in zip(places, logs.cpu().numpy(), strict=True):
                found[place] = own + shares
        return found

    @torch.inference_mode()
    def sizes(self, slots: Slots, gaps: Container[int]) -> dict[int, np.ndarray]:
        """Return for each of the `gaps` log p of its number of pieces, from 1. Any other free slot is a blank."""
        plan = blueprint(self._alphabet.pieces, slots, breaks=breaks_of(slots))
        markers = torch.full((1, len(plan.ids)), ONE_PIECE)
        for position in plan.positions:
            markers[0, position.place] = GAP if position.slot in gaps else BLANK
        markers = send(markers, self._model.device)
        state = self._states(send(torch.tensor([plan.ids]), markers.device), markers, markers == GAP)
        logs = self._network.count(state).log_softmax(-1).cpu().numpy()
        return dict(zip((one.slot for one in plan.positions if one.slot in gaps), logs, strict=True))
