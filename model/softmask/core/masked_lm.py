"""A pretrained masked language model as a denoiser.

The base knows two states of a position: a piece of a word, and its mask token. A noisy latent is read as a point
between the two, so pure noise is exactly the mask, and a clean latent is the piece. An adapter learns the rest.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.core.lora import adapt

PADDING = -1
# A mask can stand for one piece, for a gap of any number of words, or for a blank of exactly one word.
ONE_PIECE, GAP, BLANK = 0, 1, 2
# The most pieces that the network can count in a gap.
LONGEST_GAP = 48

# A latent is read as a mixture of this many pieces.
_MIXED = 4
# A latent's evidence stops growing below this much noise, so that it stays finite.
_LEAST_NOISE = 0.1
# Distances from the end are told apart up to here.
_DISTANCES = 64
# Adam moves every weight at about one rate, so an input that is scaled up is learned sooner.
_LEVEL_SCALE = 4
_VECTOR_SCALE = 10
# Surprisals are centred on that of an ordinary content word, in nats.
_TYPICAL_SURPRISAL = 10


class Reading(NamedTuple):
    """What a latent says by itself. The leading axes are those of the latents."""

    shift: Tensor  # (..., width): how far the input moves away from the mask's embedding.
    evidence: Tensor  # (..., latent): its product with a piece's latent is the log-likelihood under that piece.


class AdaptedNetwork(nn.Module):
    """A frozen `base` with LoRA, which is told each latent's signal level and not the time.

    One network therefore serves every order and both noises. `surprisal` (vocabulary) is −log p of each piece in the
    corpus, and `mask` is the id of the base's mask token.
    """

    def __init__(
        self, base: Any, mask: int, surprisal: Tensor, rank: int, latent: int, length: float, precision: torch.dtype
    ) -> None:
        super().__init__()
        self.mask = mask
        self.length = length
        self.precision = precision
        self.surprisal = nn.Buffer(surprisal, persistent=False)

        # The base's last layer is taken out, so that it can run at the masked positions alone.
        head = base.get_output_embeddings()
        width = head.in_features
        self.head = nn.Linear(width, len(surprisal), bias=False, device="meta")
        del self.head.weight
        self.head.register_buffer("weight", head.weight.detach()[: len(surprisal)].to(precision), persistent=False)
        self.bias = nn.Buffer(head.bias.detach()[: len(surprisal)], persistent=False)
        base.set_submodule(next(name for name, layer in base.named_modules() if layer is head), nn.Identity())
        adapt(base, rank, precision)
        self.base = base
        self.scale = float(self.table.std())

        # A piece's latent is its embedding on a few principal axes, so that similar pieces stay close.
        self.centre = nn.Buffer(torch.zeros(width))
        self.axes = nn.Buffer(torch.zeros(width, latent))
        self.latents = nn.Buffer(torch.zeros(len(surprisal), latent), persistent=False)
        self.register_load_state_dict_post_hook(lambda *_: self._project())  # type: ignore[no-untyped-call]

        # These layers tell the base what it was never told. All start at 0, where the network is the base itself.
        self.entry = nn.Linear(latent + 4, width)
        self.from_end = nn.Embedding(_DISTANCES, width)
        self.gates = nn.Linear(width, 2)
        self.markers = nn.Embedding(3, width, padding_idx=ONE_PIECE)
        self.counter = nn.Linear(width, LONGEST_GAP)
        for layer in (self.entry, self.from_end, self.gates, self.markers, self.counter):
            for weights in layer.parameters():
                nn.init.zeros_(weights)

    @property
    def table(self) -> Tensor:
        """The base's input embeddings: (vocabulary, width)."""
        table: Tensor = self.base.get_input_embeddings().weight
        return table[: len(self.surprisal)]

    def find_axes(self) -> None:
        """Choose the axes of a new adapter's latents: the embeddings' principal axes, whitened."""
        self.centre.copy_(self.table.mean(0).half())
        _, spreads, axes = torch.linalg.svd(self.table - self.centre, full_matrices=False)
        whitened = axes.T * spreads[0] / spreads.clamp_min(spreads[0] / 100)
        kept = whitened[:, : self.axes.shape[1]]
        self.axes[:, : kept.shape[1]] = kept.half()  # They are rounded as they will be stored.
        self._project()

    def _project(self) -> None:
        projected = self.table @ self.axes - self.centre @ self.axes
        self.latents.copy_(functional.normalize(projected, dim=-1) * self.length)

    def read(self, latents: Tensor, signal: Tensor) -> Reading:
        """Read each of `latents` (..., latent) alone, by Bayes' rule, given its `signal` level ᾱ (...)."""
        signal = signal[..., None]
        evidence = signal.sqrt() / (1 - signal).clamp_min(_LEAST_NOISE) * latents
        posterior = functional.linear(evidence, self.latents, -self.surprisal).softmax(-1)  # (..., vocabulary)
        chances, pieces = posterior.topk(_MIXED)  # (..., mixed)

        # Squaring the chances keeps an unsure reading close to the mask.
        weights = chances.square()[..., None]  # (..., mixed, 1)
        towards_pieces = (weights * (self.table[pieces] - self.table[self.mask])).sum(-2)
        levels = torch.cat([signal, signal.sqrt(), weights.sum(-2), signal > 0], -1)
        learned = self.entry(torch.cat([signal.sqrt() * latents, _LEVEL_SCALE * levels], -1))
        return Reading(towards_pieces + self.scale * learned, evidence)

    def marker_shift(self, markers: Tensor) -> Tensor:
        """Return the shift (batch, piece, width) that turns a mask into a `GAP` or a `BLANK`."""
        shift: Tensor = _VECTOR_SCALE * self.scale * self.markers(markers)
        return shift

    def forward(self, pieces: Tensor, shift: Tensor) -> Tensor:
        """Let the base read `pieces` (batch, piece), each moved by its `shift`. Return its last state, like `shift`."""
        present = pieces != PADDING
        to_end = present.sum(-1, keepdim=True) - present.cumsum(-1)  # It is 0 at the base's end token.
        in_text = (to_end > 0) & (present.cumsum(-1) > 1)
        distance = self.from_end((to_end - 1).clamp(0, _DISTANCES - 1)) * in_text[..., None]
        inputs = functional.embedding(pieces.clamp_min(0), self.table) + shift + _VECTOR_SCALE * self.scale * distance
        return self.encode(inputs, present).float()

    def encode(self, inputs: Tensor, present: Tensor) -> Tensor:
        """Run the base on `inputs` (batch, piece, width), of which only the `present` ones count."""
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.precision == torch.bfloat16):
            state: Tensor = self.base(inputs_embeds=inputs, attention_mask=present).logits
        return state

    def logits(self, state: Tensor, evidence: Tensor) -> Tensor:
        """Add up the base's opinion, the latent's evidence and each piece's frequency: (..., vocabulary)."""
        trust, frequency = self.gates(state).chunk(2, -1)  # (..., 1) each
        logits = functional.linear((1 + trust) * evidence, self.latents, self.bias)
        logits = logits.addcmul(frequency, _TYPICAL_SURPRISAL - self.surprisal)
        opinion: Tensor = self.head(state.to(self.precision))
        return logits + opinion

    def count(self, state: Tensor) -> Tensor:
        """Return logits (..., LONGEST_GAP) for the number of pieces that a gap or a blank stands for, from 1."""
        counts: Tensor = self.counter(state)
        return counts
