"""A pretrained masked language model, such as BERT, as a denoiser. `english` is of this kind.

We call the pretrained model the base. It reads pieces of words, and knows only two states of a position: a piece, and
its mask token. So a noisy latent is read as a point between the two. Pure noise is exactly the mask token, and a clean
latent is the piece. The base stays frozen, except for its layer norms, and a small adapter learns the rest.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.core.denoiser import Denoiser, Prediction, Texts

PADDING = -1
# A mask can stand for one piece, for a gap of any number of words, or for a blank of exactly one word.
ONE_PIECE, GAP, BLANK = 0, 1, 2
# The network can count up to this many pieces in a gap.
LONGEST_GAP = 48

# A latent is read as a mixture of this many pieces.
_MIXED = 4
# A latent's evidence stops growing below this much noise, so that it stays finite.
_LEAST_NOISE = 0.1
# Distances from the end of the text are told apart up to here.
_DISTANCES = 64
# Adam moves every weight at about one rate, so whatever is scaled up is learned sooner.
_LORA_SCALE = 2
_LEVEL_SCALE = 4
_VECTOR_SCALE = 10
# Surprisals are centred on that of an ordinary content word, in nats.
_TYPICAL_SURPRISAL = 10


@dataclass(frozen=True)
class Adapter:
    """The sizes of an adapter, and the base that it belongs to."""

    base: str  # The base's name or folder.
    checksum: str  # The SHA-256 of the base's weights.
    rank: int = 16  # The rank of LoRA's additions.
    latent: int = 64
    embedding_length: float = 5.0


@dataclass(frozen=True)
class PieceTexts(Texts):
    """Texts whose positions stand within longer rows of pieces. The other pieces are context that is only read."""

    pieces: Tensor  # (batch, piece): all that the base reads, with its mask token at each free position.
    markers: Tensor  # (batch, piece): `GAP` or `BLANK` where a mask stands for one, and `ONE_PIECE` elsewhere.
    places: Tensor  # (batch, position): where each position stands in `pieces`.

    @property
    def tokens(self) -> int:
        return self.pieces.numel()


class Reading(NamedTuple):
    """What a latent says by itself. The leading axes are those of the latents."""

    shift: Tensor  # (..., width): how far the base's input moves away from the mask token's embedding.
    evidence: Tensor  # (..., latent): its product with a piece's embedding is the log-likelihood under that piece.


class LowRank(nn.Module):
    """A frozen linear layer W that learns through a low-rank addition: Wx + 2·BAx. This is LoRA (Hu et al., 2021)."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, rank, bias=False)  # A
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))  # B, which starts at 0 and so changes nothing.

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2).to(self.frozen.weight.dtype)  # (row, input)
        outputs = functional.linear(rows, self.frozen.weight, self.frozen.bias)  # (row, output)
        outputs.addmm_(self.down(rows), self.up.T.to(rows.dtype), alpha=_LORA_SCALE)
        return outputs.view(*inputs.shape[:-1], -1)


def _freeze(module: nn.Module, precision: torch.dtype) -> None:
    """Turn a module's parameters into buffers that aren't saved, so that a file holds only what was learned."""
    for name, weights in list(module.named_parameters(recurse=False)):
        delattr(module, name)
        module.register_buffer(name, weights.detach().to(precision), persistent=False)


def add_lora(network: nn.Module, rank: int, precision: torch.dtype) -> None:
    """Freeze all of a network but its norms, and add LoRA to its linear layers, which will compute in `precision`."""
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Linear):
            _freeze(module, precision)
            network.set_submodule(name, LowRank(module, rank))
        elif not isinstance(module, nn.LayerNorm):
            _freeze(module, torch.float32)


@torch.no_grad()
def merge_lora(network: nn.Module) -> None:
    """Replace each layer that has finished learning with the one matrix W + 2·BA, which is faster."""
    for name, module in list(network.named_modules()):
        if isinstance(module, LowRank):
            learned = _LORA_SCALE * module.up @ module.down.weight
            module.frozen.weight.copy_(module.frozen.weight.float() + learned)
            network.set_submodule(name, module.frozen)


class MaskedLM(Denoiser):
    """A frozen `base` with an adapter. It is told each latent's signal level, and not the time.

    One network therefore serves every order and both noises. `mask` is the id of the base's mask token, and `surprisal`
    (vocabulary) is −ln p of each piece in the corpus.
    """

    def __init__(self, base: Any, mask: int, surprisal: Tensor, shape: Adapter, precision: torch.dtype) -> None:
        super().__init__()
        self.shape = shape
        self.mask = mask
        self.precision = precision
        self.surprisal = nn.Buffer(surprisal, persistent=False)
        pieces = len(surprisal)

        # 1. Take the base's last layer out, so that it can run at the free positions alone.
        head = base.get_output_embeddings()
        width = head.in_features
        self.head = nn.Linear(width, pieces, bias=False, device="meta")
        del self.head.weight
        self.head.register_buffer("weight", head.weight.detach()[:pieces].to(precision), persistent=False)
        self.bias = nn.Buffer(head.bias.detach()[:pieces], persistent=False)
        head_name = next(name for name, layer in base.named_modules() if layer is head)
        base.set_submodule(head_name, nn.Identity())

        # 2. Freeze the rest of it.
        add_lora(base, shape.rank, precision)
        self.base = base
        self.scale = float(self.table.std())  # What is added to the base's embeddings is in this unit.

        # 3. A piece's latent is the base's embedding on a few principal axes, so that similar pieces stay close.
        self.centre = nn.Buffer(torch.zeros(width))
        self.axes = nn.Buffer(torch.zeros(width, shape.latent))
        self.latents = nn.Buffer(torch.zeros(pieces, shape.latent), persistent=False)
        self.register_load_state_dict_post_hook(lambda *_: self._project())  # type: ignore[no-untyped-call]

        # 4. These layers tell the base what it was never told. All start at 0, where the network is the base itself.
        self.entry = nn.Linear(shape.latent + 4, width)  # It turns a latent and its signal level into a shift.
        self.from_end = nn.Embedding(_DISTANCES, width)  # It tells a piece how far the text's end is.
        self.gates = nn.Linear(width, 2)  # It weighs a latent's evidence and a piece's frequency in the logits.
        self.markers = nn.Embedding(3, width, padding_idx=ONE_PIECE)  # It marks a mask as a gap or a blank.
        self.counter = nn.Linear(width, LONGEST_GAP)  # It predicts how many pieces such a mask stands for.
        for layer in (self.entry, self.from_end, self.gates, self.markers, self.counter):
            for weights in layer.parameters():
                nn.init.zeros_(weights)

    @property
    def table(self) -> Tensor:
        """The base's own input embeddings: (vocabulary, width)."""
        table: Tensor = self.base.get_input_embeddings().weight
        return table[: len(self.surprisal)]

    def find_axes(self, stride: int = 1) -> None:
        """Choose the axes of a new adapter's latents: the principal axes of every `stride`-th embedding, whitened."""
        # The centre and the axes are rounded to half precision, as they will be stored.
        self.centre.copy_(self.table.mean(0).half())
        _, spreads, axes = torch.linalg.svd(self.table[::stride] - self.centre, full_matrices=False)
        whitened = axes.T * spreads[0] / spreads.clamp_min(spreads[0] / 100)
        kept = whitened[:, : self.shape.latent]
        self.axes[:, : kept.shape[1]] = kept.half()
        self._project()

    def _project(self) -> None:
        """Compute every piece's clean latent from the axes."""
        projected = self.table @ self.axes - self.centre @ self.axes
        self.latents.copy_(functional.normalize(projected, dim=-1) * self.shape.embedding_length)

    def embeddings(self) -> Tensor:
        return self.latents

    def forward(self, latents: Tensor, time: Tensor, signal: Tensor, texts: Texts) -> Prediction:
        """Guess the pieces behind `latents` (batch, position, latent). The logits are 0 where a position isn't free."""
        assert isinstance(texts, PieceTexts)
        free = texts.free.nonzero(as_tuple=True)
        rows = free[0]

        # 1. Read each free latent alone.
        reading = self.read(latents[free], signal[free])

        # 2. Move the mask token at its place towards the pieces that it resembles, and let the base read the text.
        shift = self.marker_shift(texts.markers)  # (batch, piece, width)
        shift = shift.index_put((rows, texts.places[free]), reading.shift)
        state = self.states(texts.pieces, shift)  # (batch, piece, width)
        state = state.take_along_dim(texts.places[..., None], 1)  # (batch, position, width)

        # 3. Turn the states into logits.
        logits = state.new_zeros(*signal.shape, len(self.latents))
        logits[free] = self.logits(state[free], reading.evidence)
        return Prediction(logits, state)

    def read(self, latents: Tensor, signal: Tensor) -> Reading:
        """Read each of `latents` (..., latent) alone, by Bayes' rule, given its `signal` level ᾱ (...)."""
        signal = signal[..., None]
        evidence = signal.sqrt() / (1 - signal).clamp_min(_LEAST_NOISE) * latents
        posterior = functional.linear(evidence, self.latents, -self.surprisal).softmax(-1)  # (..., vocabulary)
        chances, pieces = posterior.topk(_MIXED)  # (..., mixed) each

        # Squaring the chances keeps an unsure reading close to the mask token.
        weights = chances.square()[..., None]  # (..., mixed, 1)
        towards_pieces = (weights * (self.table[pieces] - self.table[self.mask])).sum(-2)  # (..., width)

        # The adapter adds whatever else it has learned to make of the latent and its signal.
        levels = torch.cat([signal, signal.sqrt(), weights.sum(-2), signal > 0], -1)
        learned = self.entry(torch.cat([signal.sqrt() * latents, _LEVEL_SCALE * levels], -1))
        return Reading(towards_pieces + self.scale * learned, evidence)

    def marker_shift(self, markers: Tensor) -> Tensor:
        """Return the shift (batch, piece, width) that turns a mask token into a `GAP` or a `BLANK`."""
        shift: Tensor = _VECTOR_SCALE * self.scale * self.markers(markers)
        return shift

    def states(self, pieces: Tensor, shift: Tensor) -> Tensor:
        """Let the base read `pieces` (batch, piece), each moved by its `shift`. Return its last state, like `shift`."""
        # Each piece is told how far the end is, so that a sentence finishes in time.
        present = pieces != PADDING
        to_end = present.sum(-1, keepdim=True) - present.cumsum(-1)  # It is 0 at the base's end token.
        in_text = (to_end > 0) & (present.cumsum(-1) > 1)
        distance = self.from_end((to_end - 1).clamp(0, _DISTANCES - 1)) * in_text[..., None]

        inputs = functional.embedding(pieces.clamp_min(0), self.table) + shift + _VECTOR_SCALE * self.scale * distance
        return self.run_base(inputs, present).float()

    def run_base(self, inputs: Tensor, present: Tensor) -> Tensor:
        """Run the base on `inputs` (batch, piece, width), of which only the `present` ones count."""
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.precision == torch.bfloat16):
            # Without its last layer, what the base calls its logits is its last state.
            state: Tensor = self.base(inputs_embeds=inputs, attention_mask=present).logits
        return state

    def logits(self, state: Tensor, evidence: Tensor) -> Tensor:
        """Add up the latent's evidence, each piece's frequency and the base's opinion: (..., vocabulary)."""
        trust, frequency = self.gates(state).chunk(2, -1)  # (..., 1) each
        logits = functional.linear((1 + trust) * evidence, self.latents, self.bias)
        logits = logits.addcmul(frequency, _TYPICAL_SURPRISAL - self.surprisal)
        opinion: Tensor = self.head(state.to(self.precision))
        return logits + opinion

    def count(self, state: Tensor) -> Tensor:
        """Return logits (..., LONGEST_GAP) for the number of pieces that a gap or a blank stands for, from 1."""
        counts: Tensor = self.counter(state)
        return counts
