"""How important a word is (Eq. 6 to 8), and the buckets that follow. Shapes are (batch, position) unless stated."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from softmask.text.statistics import UNSEEN, Statistics

# Eq. 7 as printed grows with a word's frequency, against the paper's Figure 1; surprisal falls with it.
ENTROPIES: dict[str, Callable[[float], float]] = {
    "surprisal": lambda p: -math.log(p),
    "printed": lambda p: -p * math.log(p),
}


def idf_of(words: Sequence[str], statistics: Statistics) -> list[float]:
    """ln(N / (1 + texts that hold the word)), but never negative."""
    texts = statistics.texts
    return [max(0.0, math.log(texts / (1 + (statistics.find(word) or UNSEEN).texts))) for word in words]


def entropy_of(words: Sequence[str], statistics: Statistics, form: str = "surprisal") -> list[float]:
    """Eq. 7, from each word's share of the corpus's tokens."""
    tokens = statistics.tokens
    return [ENTROPIES[form]((statistics.find(word) or UNSEEN).times / tokens) for word in words]


def tfidf(ids: Tensor, valid: Tensor, idf: Tensor) -> Tensor:
    """Eq. 6: a word's share of its sentence, times its entry in `idf` (words)."""
    repeats = ((ids[:, :, None] == ids[:, None, :]) & valid[:, None, :]).sum(-1)
    return repeats * idf[ids] * valid / valid.sum(-1, keepdim=True)


def shares(values: Tensor) -> Tensor:
    """Each value over the sum of its row: a term of Eq. 8. A row that sums to 0 gives zeros."""
    return values / values.sum(-1, keepdim=True).clamp_min(torch.finfo(values.dtype).tiny)


def ranks(scores: Tensor, valid: Tensor) -> Tensor:
    """0 for the highest score. Ties go by position, and what isn't `valid` comes last."""
    return scores.masked_fill(~valid, -math.inf).argsort(dim=-1, descending=True, stable=True).argsort(dim=-1)


def bucket_by_rank(scores: Tensor, valid: Tensor, buckets: int | Tensor) -> Tensor:
    """b = ⌊r·m / l⌋ for the rank r among l words. Bucket 0 is masked first."""
    return (ranks(scores, valid) * buckets // valid.sum(-1, keepdim=True)).clamp_max(buckets - 1)
