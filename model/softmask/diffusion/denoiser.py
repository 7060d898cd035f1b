"""The network: noisy latents in, a distribution over words at every position out."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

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
    """`logits` is (batch, position, words), and `state` (batch, position, width) is the last layer's output."""

    logits: Tensor
    state: Tensor


def places(valid: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each position counted from the start and from its row's end, and the index of each pair's distance."""
    position = torch.arange(valid.shape[1], device=valid.device)
    remaining = (valid.sum(-1, keepdim=True) - 1 - position).clamp_min(0)
    return position, remaining, position - position[:, None] + MAX_TOKENS - 1


class Block(nn.Module):
    """A transformer layer. Attention has a learned bias for each distance, and neighbours are mixed in."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.heads = shape.heads
        self.dropout = nn.Dropout(shape.dropout) if shape.dropout else nn.Identity()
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

    def forward(self, state: Tensor, distance: Tensor, valid: Tensor) -> Tensor:
        projected = self.attention_in(self.attention_norm(state))
        query, key, value = projected.unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).contiguous()
        bias = self.distance_bias[:, distance].masked_fill(~valid[:, None, None, :], -math.inf)
        weights = torch.add(bias, query @ key.mT, alpha=query.shape[-1] ** -0.5).softmax(-1)
        state = state + self.dropout(self.attention_out((weights @ value).transpose(1, 2).flatten(2)))

        normed = self.feed_norm(state) * valid[..., None]
        # As a one-row image in channels-last layout, the convolution needs no copy.
        normed = normed + self.neighbours(normed[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, 0]
        return torch.add(state, self.dropout(self.feed_out(functional.relu(self.feed_in(normed)))))


class Denoiser(nn.Module):
    """Holds the embeddings e(·) of Eq. 5, the transformer, and the linear layer f(·) of §4.3."""

    def __init__(self, words: int, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        self.directions = nn.Parameter(torch.randn(words, shape.latent) * 0.3)
        self.features = nn.Parameter(torch.randn(words, shape.width) * 0.3)
        self.prior = nn.Parameter(torch.zeros(words))
        self.from_start = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.from_end = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.level = nn.Sequential(nn.Linear(8, 32), nn.GELU())
        self.sharpness = nn.Linear(32, 1)
        self.entry = nn.Linear(shape.latent + 32, shape.width)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width)
        self.gate = nn.Linear(shape.width, 1)
        nn.init.zeros_(self.gate.weight)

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
        position, remaining, distance = places(valid)
        level = self.level(_noise_cues(latents, time, given))

        # Read each latent alone first: a mixture of the words that it resembles.
        match = latents @ self.embeddings().T
        reading = torch.addcmul(self.prior, functional.softplus(self.sharpness(level)), match).softmax(-1)
        state = 3 * (reading @ self.features) + 0.3 * self.entry(torch.cat([latents, level], -1))
        state = state + self.from_start[position] + functional.embedding(remaining, self.from_end)

        for block in self.blocks:
            state = block(state, distance, valid)
        state = self.norm(state)

        # The context's opinion, plus the latent's own evidence as far as the context trusts it.
        logits = functional.linear(state * (2 * self.shape.width**-0.5), self.features, self.prior)
        return Prediction(torch.addcmul(logits, functional.softplus(self.gate(state)), match), state)


def _noise_cues(latents: Tensor, time: Tensor, given: Tensor) -> Tensor:
    """What hints at a position's noise level, scaled to about ±2: (batch, position, 8).

    The time is also given as which third it is in and how far through, since soft-masking restarts there.
    """
    energy = latents.square().mean(-1).clamp_min(1e-6)  # Padding may be all zeros.
    time = time[:, None].expand_as(energy)
    phase = (3 * time - 1e-4) % 1
    cues = [4 * energy - 3, 2 * energy.log(), 4 * time - 2, 2 * phase - 1, 2 * phase.sqrt() - 1]
    return torch.stack([*cues, (time > 1 / 3).float(), (time > 2 / 3).float(), 2 * given.float()], -1)
