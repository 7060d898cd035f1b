"""The network: noisy latents in, a distribution over words at every position out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.diffusion.readouts import FrozenHead, Rounding
from softmask.diffusion.variant import PLAIN, Variant
from softmask.text.tokens import MAX_TOKENS


@dataclass(frozen=True)
class Architecture:
    width: int = 144
    layers: int = 6
    heads: int = 6
    hidden: int = 480
    latent: int = 64
    embedding_length: float = 5.0
    dropout: float = 0.0


class Prediction(NamedTuple):
    """`logits` is (batch, position, words), and `state` (batch, position, width) is the last layer's output.

    Only a variant that reads its words from a predicted latent has that, `clean` (batch, position, latent).
    """

    logits: Tensor
    state: Tensor
    clean: Tensor | None = None


def places(valid: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each position counted from the start and from its row's end, and the index of each pair's distance."""
    position = torch.arange(valid.shape[1], device=valid.device)
    remaining = (valid.sum(-1, keepdim=True) - 1 - position).clamp_min(0)
    return position, remaining, position - position[:, None] + MAX_TOKENS - 1


class Block(nn.Module):
    """A transformer layer. Attention has a learned bias for each distance, and neighbours are mixed in."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.heads, self.dropout = shape.heads, shape.dropout
        self.attention_norm = nn.LayerNorm(shape.width)
        self.attention_in = nn.Linear(shape.width, 3 * shape.width, bias=False)
        self.attention_out = nn.Linear(shape.width, shape.width, bias=False)
        self.neighbours = nn.Conv2d(shape.width, shape.width, (1, 5), padding=(0, 2), groups=shape.width, bias=False)
        self.feed_norm = nn.LayerNorm(shape.width)
        self.feed_in = nn.Linear(shape.width, shape.hidden, bias=False)
        self.feed_out = nn.Linear(shape.hidden, shape.width, bias=False)
        nn.init.zeros_(self.attention_out.weight)
        nn.init.zeros_(self.feed_out.weight)
        # Heads start out looking left or right in turn, each pair further than the one before.
        distance = torch.arange(1 - MAX_TOKENS, MAX_TOKENS)
        head = torch.arange(shape.heads)[:, None]
        self.distance_bias = nn.Parameter(-(distance - (-1) ** head).abs() * 1.5 * 0.15 ** (head // 2))

    def prepare(self, distance: Tensor, valid: Tensor, lasting: bool = False) -> Callable[[Tensor], Tensor]:
        """The layer for one batch's shape, as a function of its state (batch × position, width).

        On a short sentence the time goes into calls more than into arithmetic, so all that can be is looked up here.
        A `lasting` one is used often enough to repay a copy of the weights in the order that multiplies faster.
        """
        (batch, length), heads, dropout = valid.shape, self.heads, self.dropout if self.training else 0
        width = self.feed_in.in_features
        bias = (
            functional.embedding(distance, self.distance_bias.T)
            .permute(2, 0, 1)
            .contiguous()
            .masked_fill(~valid[:, None, None, :], -math.inf)
        )
        attention_norm, feed_norm = _norm(self.attention_norm), _norm(self.feed_norm)
        layers = (self.attention_in, self.attention_out, self.feed_in, self.feed_out)
        weights = (layer.weight.T.contiguous() if lasting else layer.weight.T for layer in layers)
        attention_in, attention_out, feed_in, feed_out = weights
        mix = _mixer(self.neighbours.weight, valid[..., None].float())

        def added(state: Tensor, found: Tensor, weight: Tensor) -> Tensor:
            if not torch.is_grad_enabled():
                return state.addmm(found, weight)
            return state + functional.dropout(found.mm(weight), dropout)  # The state stays float32 in mixed precision.

        def layer(state: Tensor) -> Tensor:
            projected = attention_norm(state).mm(attention_in).view(batch, length, 3, heads, width // heads)
            query, key, value = projected.permute(2, 0, 3, 1, 4).unbind()
            if torch.is_grad_enabled():  # The fused kernel is for sampling only.
                heard = torch.add(bias, query @ key.mT, alpha=query.shape[-1] ** -0.5).softmax(-1) @ value
            else:
                heard = functional.scaled_dot_product_attention(query, key, value, bias)
            state = added(state, heard.transpose(1, 2).reshape_as(state), attention_out)
            mixed = mix(feed_norm(state).view(batch, length, width)).reshape_as(state)
            return added(state, mixed.mm(feed_in).relu_(), feed_out)

        return layer


def stack(blocks: nn.ModuleList, valid: Tensor, lasting: bool = False) -> Callable[[Tensor], Tensor]:
    """All of `blocks` in turn, prepared for one batch's shape."""
    distance = places(valid)[2]
    layers = [cast(Block, block).prepare(distance, valid, lasting) for block in blocks]

    def through(state: Tensor) -> Tensor:
        flat = state.flatten(0, -2)
        for layer in layers:
            flat = layer(flat)
        return flat.view_as(state)

    return through


def _norm(layer: nn.LayerNorm) -> Callable[[Tensor], Tensor]:
    shape, weight, bias = layer.normalized_shape, layer.weight, layer.bias
    return lambda state: torch.layer_norm(state, shape, weight, bias)


def _linear(layer: nn.Linear) -> Callable[[Tensor], Tensor]:
    return partial(functional.linear, weight=layer.weight, bias=layer.bias)


def _mixer(kernel: Tensor, present: Tensor) -> Callable[[Tensor], Tensor]:
    """A state (batch, position, width) plus its convolution with `kernel`, both without the padding."""

    def convolve(state: Tensor) -> Tensor:
        # As a one-row image in channels-last layout, the convolution needs no copy.
        image = (state * present)[:, None].permute(0, 3, 1, 2)
        return (image + functional.conv2d(image, kernel, padding=(0, 2), groups=len(kernel))).permute(0, 2, 3, 1)[:, 0]

    def windows(state: Tensor) -> Tensor:
        # cuDNN builds a kernel for each new shape of batch, which takes far longer than the step that needs it.
        shown = state * present
        return shown + (functional.pad(shown, (0, 0, 2, 2)).unfold(1, 5, 1) * kernel[:, 0, 0]).sum(-1)

    if torch.is_grad_enabled():
        return windows if kernel.is_cuda else convolve
    # Setting up a convolution costs more than these sums do.
    taps = kernel[:, 0, 0].T.clone(memory_format=torch.contiguous_format)
    taps[2] += 1
    framed = kernel.new_zeros(len(present), present.shape[1] + 4, len(kernel))
    shifts = [(framed[:, start : start + present.shape[1]], tap) for start, tap in enumerate(taps)]
    inside, own = shifts.pop(2)

    def slide(state: Tensor) -> Tensor:
        mixed: Tensor = torch.mul(state, present, out=inside) * own
        for shifted, tap in shifts:
            mixed.addcmul_(shifted, tap)
        return mixed

    return slide


class Denoiser(nn.Module):
    """Holds the embeddings e(·) of Eq. 5, the transformer, and the linear layer f(·) of §4.3.

    With an encoder, the embeddings are frozen. With an encoder or rounding, a `readout` takes the place of f(·).
    """

    def __init__(self, words: int, shape: Architecture, variant: Variant = PLAIN) -> None:
        super().__init__()
        self.shape = shape
        self.directions = nn.Parameter(torch.randn(words, shape.latent) * 0.3, requires_grad=not variant.encoder)
        self.features = nn.Parameter(torch.randn(words, shape.width) * 0.3)
        self.prior = nn.Parameter(torch.zeros(words))
        self.from_start = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.from_end = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.level = nn.ModuleList([nn.Linear(8, 32)])  # Stored as level.0.
        self.sharpness = nn.Linear(32, 1)
        self.entry = nn.Linear(shape.latent + 32, shape.width)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width)
        self.gate = nn.Linear(shape.width, 1)
        nn.init.zeros_(self.gate.weight)
        self.readout: nn.Module | None = None
        if variant.rounds or variant.encoder:
            self.exit = nn.Linear(shape.width, shape.latent)
            self.readout = Rounding(shape.width) if variant.rounds else FrozenHead(words, shape.latent)

    def embeddings(self) -> Tensor:
        """e(w) for every word: (words, latent). They are short, so that noise really hides a word."""
        return functional.normalize(self.directions, dim=-1) * self.shape.embedding_length

    def forward(self, latents: Tensor, time: Tensor, given: Tensor, valid: Tensor) -> Tensor:
        return self.read(latents, time, given, valid).logits

    def read(self, latents: Tensor, time: Tensor, given: Tensor, valid: Tensor) -> Prediction:
        """Predict from latents (batch, position, latent) at `time` = t/T (batch).

        `given` marks the words that the user fixed; `valid` is false on padding. The network is not
        told the buckets or the signal levels.
        """
        return self.prepare(given, valid, lasting=False)(latents, time_cues(time))

    def prepare(self, given: Tensor, valid: Tensor, lasting: bool = True) -> Callable[[Tensor, Tensor], Prediction]:
        """`read` for every step of one run, as a function of the latents and the `time_cues`."""
        (batch, length), (position, remaining, _) = valid.shape, places(valid)
        place = (self.from_start[position] + functional.embedding(remaining, self.from_end)).flatten(0, 1)
        fixed, ones = 2 * given[..., None].float(), place.new_ones(batch * length, 1)
        layers = stack(self.blocks, valid, lasting)
        norm, hear = _norm(self.norm), _linear(cast(nn.Linear, self.level[0]))
        sharpness, entry, gate = map(_linear, (self.sharpness, self.entry, self.gate))
        # Each sum over the vocabulary is one product with rows of this table, which spares passes over its result.
        # Impossible words fill its rows up to whole cache lines.
        words, spare = len(self.prior), -len(self.prior) % 16
        features, embeddings = (functional.pad(part, (0, 0, 0, spare)) for part in (self.features, self.embeddings()))
        prior = functional.pad(self.prior, (0, spare), value=-1e4)
        table = torch.cat([features.T * (2 * self.shape.width**-0.5), embeddings.T, prior[None]])
        own_table = table[self.shape.width :]

        def read(latents: Tensor, clock: Tensor) -> Prediction:
            energy = latents.square().mean(-1, keepdim=True).clamp_min(1e-6)  # Padding may be all zeros.
            cues = torch.cat([4 * energy - 3, 2 * energy.log(), clock.expand(batch, length, -1), fixed], -1)
            latents, level = latents.flatten(0, 1), hear(cues.flatten(0, 1))
            level = level * torch.special.ndtr(level)  # GELU, without the set-up cost of its own kernel.

            # Read each latent alone first: a mixture of the words that it resembles.
            reading = torch.cat([functional.softplus(sharpness(level)) * latents, ones], -1).mm(own_table).softmax(-1)
            state = place.add(reading.mm(features), alpha=3).add(entry(torch.cat([latents, level], -1)), alpha=0.3)
            state = norm(layers(state))

            # The context's opinion, plus the latent's own evidence as far as the context trusts it.
            if self.readout:
                clean = torch.addcmul(
                    self.exit(state) * self.shape.latent**-0.5, gate(state).sigmoid(), reading.mm(embeddings)
                )
                logits = self.readout(clean, state, embeddings[:words])
                return Prediction(*(part.unflatten(0, valid.shape) for part in (logits, state, clean)))
            logits = torch.cat([state, functional.softplus(gate(state)) * latents, ones], -1).mm(table)
            return Prediction(*(part.contiguous().unflatten(0, valid.shape) for part in (logits[:, :words], state)))

        return read


def time_cues(time: Tensor) -> Tensor:
    """t/T (...) as the network reads it, scaled to about ±2: (..., 1, 5).

    It is also given as which third it is in and how far through, since soft-masking restarts there.
    """
    phase = (3 * time - 1e-4) % 1
    cues = [4 * time - 2, 2 * phase - 1, 2 * phase.sqrt() - 1, (time > 1 / 3).float(), (time > 2 / 3).float()]
    return torch.stack(cues, -1)[..., None, :]
