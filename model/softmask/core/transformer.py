"""A small transformer as a denoiser. The restaurant models are of this kind, and so is what `softmask train` makes."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.core.denoiser import Denoiser, Prediction, Texts

MAX_POSITIONS = 64
# A word is mixed with this many neighbours on each side.
_REACH = 2
# `noise_cues` returns this many numbers about each latent.
_CUES = 8
# A small layer turns those cues into this many features.
_CUE_FEATURES = 32
# In a position's first state, this is the weight of the words that its latent resembles.
_WORD_SCALE = 3
# The latent itself has a tenth of that weight.
_LATENT_SCALE = 0.3
# A new head's attention falls by this many nats for each word of distance, times the second number for each later pair.
_FIRST_SLOPE = 1.5
_FLATTENING = 0.15
# Log frequencies are centred on that of an ordinary word, in nats.
_TYPICAL_SURPRISAL = 7


@dataclass(frozen=True)
class Architecture:
    """The sizes of a small transformer."""

    width: int = 144  # The size of a position's state.
    layers: int = 6
    heads: int = 6
    hidden: int = 480  # The size of the feed-forward layers.
    latent: int = 64  # The size of an embedding, and so of a latent.
    embedding_length: float = 5.0  # Embeddings are short, so that noise really hides a word.
    dropout: float = 0.0


def positional(from_start: Tensor, from_end: Tensor, valid: Tensor) -> Tensor:
    """Return each position's embedding, counted from both ends of its text: (batch, position, width)."""
    position = torch.arange(valid.shape[1], device=valid.device)
    lengths = valid.sum(-1, keepdim=True)  # (batch, 1)
    remaining = (lengths - 1 - position).clamp_min(0)  # (batch, position)
    return from_start[position] + functional.embedding(remaining, from_end)


class Block(nn.Module):
    """One layer of the transformer. Every position attends to every other one, on its left and on its right."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        width = shape.width
        self.heads = shape.heads
        self.dropout = nn.Dropout(shape.dropout)
        self.attention_norm = nn.LayerNorm(width)
        self.attention_in = nn.Linear(width, 3 * width, bias=False)
        self.attention_out = nn.Linear(width, width, bias=False)
        # This layer only holds the weights that `with_neighbours` applies.
        self.neighbours = nn.Conv2d(width, width, (1, 2 * _REACH + 1), groups=width, bias=False)
        self.feed_norm = nn.LayerNorm(width)
        self.feed_in = nn.Linear(width, shape.hidden, bias=False)
        self.feed_out = nn.Linear(shape.hidden, width, bias=False)

        # A new layer changes nothing, which makes the first steps of training stable.
        nn.init.zeros_(self.attention_out.weight)
        nn.init.zeros_(self.feed_out.weight)

        # Attention has a learned bias for each distance. At first the heads look one word to the right or to the left,
        # in turn, and each pair of heads looks more widely than the pair before it.
        distance = torch.arange(1 - MAX_POSITIONS, MAX_POSITIONS)
        head = torch.arange(shape.heads)[:, None]
        favourite = (-1) ** head
        self.distance_bias = nn.Parameter(
            -(distance - favourite).abs() * _FIRST_SLOPE * _FLATTENING ** (head // 2)
        )  # (head, distance)

    def attend(self, state: Tensor, distance: Tensor, padding: Tensor) -> Tensor:
        """Return what each position gathers from the others: (batch, position, width)."""
        projected = self.attention_in(state).unflatten(-1, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # (batch, head, position, size) each
        bias = functional.embedding(distance, self.distance_bias.T).permute(2, 0, 1)  # (head, query, key)
        gathered = functional.scaled_dot_product_attention(query, key, value, bias + padding)
        return self.attention_out.forward(gathered.transpose(1, 2).flatten(2))

    def with_neighbours(self, words: Tensor) -> Tensor:
        """Add to each of `words` (batch, position, width) a weighted sum of those around it, which is a convolution."""
        padded = functional.pad(words, (0, 0, _REACH, _REACH))
        weights = self.neighbours.weight.flatten(1).T.contiguous()  # (offset, width)
        length = words.shape[1]
        for offset, weight in enumerate(weights):
            words = words.addcmul(padded[:, offset : offset + length], weight)
        return words

    def forward(self, state: Tensor, valid: Tensor, distance: Tensor, padding: Tensor) -> Tensor:
        """Return the next `state` (batch, position, width). `Blocks.forward` explains the other arguments."""
        gathered: Tensor = self.dropout(self.attend(self.attention_norm(state), distance, padding))
        state = state + gathered
        words = self.with_neighbours(self.feed_norm(state) * valid[..., None])
        transformed: Tensor = self.dropout(self.feed_out(self.feed_in(words).relu()))
        return state + transformed


class Blocks(nn.ModuleList):
    """All the layers of a transformer."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__(Block(shape) for _ in range(shape.layers))

    def forward(self, state: Tensor, valid: Tensor) -> Tensor:
        """Pass `state` (batch, position, width) through every layer. Only the `valid` positions are attended to."""
        position = torch.arange(valid.shape[1], device=valid.device)
        distance = position - position[:, None] + MAX_POSITIONS - 1  # (query, key), counted from 0
        padding = torch.where(valid, 0.0, -math.inf)[:, None, None]  # (batch, 1, 1, key)
        for block in self:
            state = block(state, valid, distance, padding)
        return state


def noise_cues(latents: Tensor, time: Tensor, given: Tensor) -> Tensor:
    """Return numbers that tell how noisy each latent is: (batch, position, cue). Each is scaled to about ±2."""
    # A clean latent is shorter than a noisy one. Padding may be all zeros, which has no logarithm.
    energy = latents.square().mean(-1, keepdim=True).clamp_min(1e-6)  # (batch, position, 1)

    # Soft-masking starts on a new bucket after each third of the time, so the time is also told in thirds.
    # A model for another schedule learns to ignore those cues.
    phase = (3 * time - 1e-4) % 1
    clock = torch.stack([4 * time - 2, 2 * phase - 1, 2 * phase.sqrt() - 1, time > 1 / 3, time > 2 / 3], -1)
    clock = clock[:, None].expand(*given.shape, -1)  # (batch, position, 5)
    return torch.cat([4 * energy - 3, 2 * energy.log(), clock, 2 * given[..., None]], -1)


class Transformer(Denoiser):
    """A denoiser that learns its own embeddings. `surprisal` (vocabulary) is −ln p of each word in the corpus.

    It is told the time, but not the signal levels: it has to see for itself which latents are noisy.
    """

    def __init__(self, surprisal: Tensor, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        words = len(surprisal)
        self.directions = nn.Parameter(torch.randn(words, shape.latent) * 0.3)  # The embeddings, before normalising.
        self.features = nn.Parameter(torch.randn(words, shape.width) * 0.3)  # A word as the layers know it.
        self.prior = nn.Parameter(_TYPICAL_SURPRISAL - surprisal)  # A word's logit when nothing else is known.
        self.from_start = nn.Parameter(torch.randn(MAX_POSITIONS, shape.width) * 0.1)
        self.from_end = nn.Parameter(torch.randn(MAX_POSITIONS, shape.width) * 0.1)
        self.level = nn.Sequential(nn.Linear(_CUES, _CUE_FEATURES), nn.GELU())
        self.sharpness = nn.Linear(_CUE_FEATURES, 1)
        self.entry = nn.Linear(shape.latent + _CUE_FEATURES, shape.width)
        self.blocks = Blocks(shape)
        self.norm = nn.LayerNorm(shape.width)
        self.gate = nn.Linear(shape.width, 1)
        nn.init.zeros_(self.gate.weight)

    def embeddings(self) -> Tensor:
        """Return the embeddings, which all have the same length: (vocabulary, latent)."""
        return functional.normalize(self.directions, dim=-1).mul(self.shape.embedding_length)

    def forward(self, latents: Tensor, time: Tensor, signal: Tensor, texts: Texts) -> Prediction:
        """Guess the words behind `latents` (batch, position, latent)."""
        # 1. Read each latent alone, as a mixture of the words that it resembles. A noisy one gives a vague mixture.
        level = self.level(noise_cues(latents, time, texts.given))  # (batch, position, cue features)
        evidence = latents @ self.embeddings().T  # (batch, position, vocabulary)
        sharpness = functional.softplus(self.sharpness(level))  # (batch, position, 1)
        mixture = torch.addcmul(self.prior, sharpness, evidence).softmax(-1)  # (batch, position, vocabulary)

        # 2. Give each position a state, from its place, its mixture of words and its latent.
        state = positional(self.from_start, self.from_end, texts.valid)  # (batch, position, width)
        state = state + _WORD_SCALE * (mixture @ self.features)
        state = state + _LATENT_SCALE * self.entry(torch.cat([latents, level], -1))

        # 3. Let the positions read each other.
        state = self.norm(self.blocks(state, texts.valid))
        return self.answer(state, evidence, mixture)

    def answer(self, state: Tensor, evidence: Tensor, mixture: Tensor) -> Prediction:
        """Return the logits f(·) of §4.3: the context's opinion, plus the latent's evidence as far as it is trusted."""
        scaled = 2 / math.sqrt(self.shape.width) * state
        context = functional.linear(scaled, self.features, self.prior)  # (batch, position, vocabulary)
        trust = functional.softplus(self.gate(state))  # (batch, position, 1)
        return Prediction(context.addcmul(trust, evidence), state)
