"""The loss of a denoiser that serves both noises and any order: each text of a batch is noised in its own way."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import send
from softmask.diffusion.process import Diffusion
from softmask.diffusion.schedule import corrupt, signal_level
from softmask.text.importance import bucket_by_rank

# The shares of the texts that get Gaussian noise, and soft masks by importance. The rest get soft masks at random.
GAUSSIAN, BY_IMPORTANCE = 0.5, 0.2
# In this share, the words before and after a gap are given.
_GAPS = 0.15


class Text(NamedTuple):
    """Where two sentences were `joined`, the mark between them is given: the model reads pairs, but starts none."""

    tokens: Sequence[str]
    joined: int | None = None


def mixed_loss(
    model: Diffusion, texts: Sequence[Text], generator: torch.Generator, rows: slice = slice(None)
) -> Tensor:
    """Cross-entropy in nats a token. With `rows`, it is those rows' part, by the random numbers of the whole batch."""
    count, length = len(texts), max(len(text.tokens) for text in texts)
    tokens, mine = sum(len(text.tokens) for text in texts), list(range(count))[rows]
    chosen = mine or [0]  # Every process must run its network.

    def random(*shape: int) -> Tensor:
        return torch.rand((count, *shape), generator=generator)[chosen]

    # A word of several pieces can't be written, so it is always given.
    texts, sentences = [texts[row] for row in chosen], []
    for (words, joined), (has_gap, *ends) in zip(texts, random(3).tolist(), strict=True):
        start, stop = (int(end * len(words)) for end in sorted(ends)) if has_gap < _GAPS else (0, len(words))
        free = [start <= at <= stop and at != joined and word in model.vocabulary for at, word in enumerate(words)]
        sentences.append([None if written else word for word, written in zip(words, free, strict=True)])
    prompt, spelled = model.denoiser.encode(sentences), (model.vocabulary.encode(text.tokens) for text in texts)
    ids = send(pad_sequence([*map(torch.tensor, spelled)], batch_first=True), model.device)
    width, device = ids.shape[1], ids.device

    # Soft masks have from three buckets to one for each word. Times are spread evenly, which steadies the gradient.
    kind, fineness, offset = send(random(3, 1), device).unbind(1)
    time = (send(torch.randperm(count, generator=generator)[chosen, None], device) + offset) / count
    buckets = torch.where(
        kind < GAUSSIAN, 1, 3 + fineness * (prompt.valid.sum(-1, keepdim=True) - 2).clamp_min(0)
    ).long()
    importance = model.ranker.order.priority(model.ranker.measure(ids, prompt.valid, None))
    priority = torch.where(kind > 1 - BY_IMPORTANCE, importance, send(random(length)[:, :width], device))
    signal = signal_level(buckets * time - bucket_by_rank(priority, prompt.valid, buckets)).masked_fill(prompt.given, 1)

    noise = torch.randn((count, length, model.denoiser.shape.latent), generator=generator)[chosen, :width]
    logits = model.denoiser(corrupt(model.embed(ids), signal, send(noise, device)), time[:, 0], signal, prompt).logits
    errors: Tensor = functional.cross_entropy(logits.flatten(0, 1), ids.flatten(), reduction="none")
    return (errors * (prompt.valid & ~prompt.given).flatten()).sum() * bool(mine) / tokens
