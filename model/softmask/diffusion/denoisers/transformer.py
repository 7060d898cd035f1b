"""The small transformer of the restaurant models: noisy latents in, a distribution over words at every position out."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.diffusion import tuned
from softmask.diffusion.denoisers.denoiser import Denoiser, Prediction, Prompt
from softmask.diffusion.denoisers.readouts import FrozenHead, LearnedRounding, Rounding
from softmask.diffusion.variant import PLAIN, Variant
from softmask.text.importance import entropy_of
from softmask.text.statistics import Statistics
from softmask.text.tokens import MAX_TOKENS
from softmask.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Architecture:
    width: int = 144
    layers: int = 6
    heads: int = 6
    hidden: int = 480
    latent: int = 64
    embedding_length: float = 5.0
    dropout: float = 0.0


def positional(from_start: Tensor, from_end: Tensor, valid: Tensor) -> Tensor:
    """Each position's embedding, counted from both ends of its own sentence: (batch, position, width)."""
    position = torch.arange(valid.shape[1], device=valid.device)
    remaining = (valid.sum(-1, keepdim=True) - 1 - position).clamp_min(0)
    return from_start[position] + functional.embedding(remaining, from_end)


class Block(nn.Module):
    """A transformer layer. Attention has a learned bias for each distance, and a convolution mixes in neighbours."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.heads, self.dropout = shape.heads, nn.Dropout(shape.dropout)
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

    def attention_bias(self, valid: Tensor) -> Tensor:
        """(batch, head, query, key). No query sees the padding."""
        position = torch.arange(valid.shape[1], device=valid.device)
        bias = functional.embedding(position - position[:, None] + MAX_TOKENS - 1, self.distance_bias.T)
        return bias.permute(2, 0, 1).masked_fill(~valid[:, None, None, :], -math.inf)

    def attention(self, state: Tensor, valid: Tensor) -> Tensor:
        query, key, value = self.attention_in(state).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        scores = query @ key.mT / math.sqrt(query.shape[-1]) + self.attention_bias(valid)
        return self.attention_out.forward((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))

    def forward(self, state: Tensor, valid: Tensor) -> Tensor:
        """`state` is (batch, position, width)."""
        state = state + self.dropout(self.attention(self.attention_norm(state), valid))
        words = self.feed_norm(state) * valid[..., None]
        mixed = words + tuned.convolve(self.neighbours, words)
        result: Tensor = state + self.dropout(self.feed_out(self.feed_in(mixed).relu()))
        return result


class Blocks(nn.ModuleList):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(Block(shape) for _ in range(shape.layers))

    def forward(self, state: Tensor, valid: Tensor) -> Tensor:
        for block in self:
            state = block(state, valid)
        return state


class SmallTransformer(Denoiser):
    """Holds the embeddings e(·) of Eq. 5, the transformer, and the linear layer f(·) of §4.3.

    It is told the time, but neither the buckets nor the signal levels. With an encoder, the embeddings are frozen.
    With an encoder or rounding, a `readout` takes the place of f(·).
    """

    def __init__(
        self, vocabulary: Vocabulary, statistics: Statistics, shape: Architecture, variant: Variant = PLAIN
    ) -> None:
        super().__init__(vocabulary)
        self.shape, words = shape, len(vocabulary)
        self.directions = nn.Parameter(torch.randn(words, shape.latent) * 0.3, requires_grad=not variant.encoder)
        self.features = nn.Parameter(torch.randn(words, shape.width) * 0.3)
        # It starts from the words' log frequencies, roughly centred.
        self.prior = nn.Parameter(7 - torch.tensor(entropy_of(vocabulary.words, statistics)))
        self.from_start = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.from_end = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.level = nn.Sequential(nn.Linear(8, 32), nn.GELU())
        self.sharpness = nn.Linear(32, 1)
        self.entry = nn.Linear(shape.latent + 32, shape.width)
        self.blocks = Blocks(shape)
        self.norm = nn.LayerNorm(shape.width)
        self.gate = nn.Linear(shape.width, 1)
        nn.init.zeros_(self.gate.weight)
        self.readout: nn.Module | None = None
        if variant.rounds or variant.encoder:
            self.exit = nn.Linear(shape.width, shape.latent)
            self.readout = Rounding(shape.width) if variant.rounds else FrozenHead(words, shape.latent)
        if variant.rounds and variant.encoder:
            self.readout = LearnedRounding(shape.width, words, shape.latent)
            self.register_load_state_dict_pre_hook(SmallTransformer._keep_nearest)  # type: ignore[no-untyped-call]

    def _keep_nearest(self, stored: dict[str, Tensor], prefix: str, *_: object) -> None:
        """Weights that were stored without learned rows round to the nearest embedding."""
        if (directions := stored.get(f"{prefix}directions")) is not None:
            nearest = functional.normalize(directions.float(), dim=-1) * self.shape.embedding_length
            stored.setdefault(f"{prefix}readout.words.weight", nearest)

    def embeddings(self) -> Tensor:
        """They are short, so that noise really hides a word."""
        return functional.normalize(self.directions, dim=-1).mul(self.shape.embedding_length)

    def noise_cues(self, latents: Tensor, time: Tensor, given: Tensor) -> Tensor:
        """What tells how noisy each latent is, scaled to about ±2: (batch, position, 8).

        The time is also given as which third it is in and how far through, since soft-masking restarts there.
        """
        energy = latents.square().mean(-1, keepdim=True).clamp_min(1e-6)  # Padding may be all zeros.
        phase = (3 * time - 1e-4) % 1
        clock = torch.stack([4 * time - 2, 2 * phase - 1, 2 * phase.sqrt() - 1, time > 1 / 3, time > 2 / 3], -1)
        cues = 4 * energy - 3, 2 * energy.log(), clock[:, None].expand(*given.shape, -1), 2 * given[..., None]
        return torch.cat(cues, -1)

    def forward(self, latents: Tensor, time: Tensor, signal: Tensor, prompt: Prompt) -> Prediction:
        embeddings, level = self.embeddings(), self.level(self.noise_cues(latents, time, prompt.given))

        # Read each latent alone first, as a mixture of the words that it resembles.
        evidence = latents @ embeddings.T
        mixture = (functional.softplus(self.sharpness(level)) * evidence + self.prior).softmax(-1)
        state = positional(self.from_start, self.from_end, prompt.valid) + 3 * (mixture @ self.features)
        state = state + 0.3 * self.entry(torch.cat([latents, level], -1))

        # Then read them together.
        state = self.norm(self.blocks(state, prompt.valid))

        # Answer with the context's opinion, plus the latent's own evidence as far as the context trusts it.
        if self.readout:
            own = self.gate(state).sigmoid() * (mixture @ embeddings)
            clean = self.exit(state) / math.sqrt(self.shape.latent) + own
            return Prediction(self.readout(clean, state, embeddings), state, clean)
        context = (2 / math.sqrt(self.shape.width) * state) @ self.features.T + self.prior
        return Prediction(context + functional.softplus(self.gate(state)) * evidence, state)

    def for_sampling(self, prompt: Prompt) -> Callable[[Tensor, Tensor, Tensor], Prediction]:
        positions = positional(self.from_start, self.from_end, prompt.valid)
        faster = tuned.transformer(self, prompt.given, prompt.valid, positions)
        return lambda latents, time, signal: Prediction(*faster(latents, time))
