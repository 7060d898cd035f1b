"""Eq. 6 to 8 and the buckets, on batches. Training, sampling and the Importance tab all rank here."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from softmask.text.statistics import UNSEEN, Statistics

# Eq. 7 as printed grows with a word's frequency, against the paper's Figure 1; surprisal falls with it.
ENTROPIES: dict[str, Callable[[float], float]] = {
    "surprisal": lambda p: -math.log(p),
    "printed": lambda p: -p * math.log(p),
}


def shares(values: Tensor) -> Tensor:
    """Each value over the sum of its row (Eq. 8). A row that sums to 0 gives zeros."""
    return values / values.sum(-1, keepdim=True).clamp_min(torch.finfo(values.dtype).tiny)


def bucket_by_rank(scores: Tensor, valid: Tensor, buckets: int) -> Tensor:
    """b = ⌊r·m / l⌋, where r = 0 for the highest score and ties go by position. Bucket 0 is masked first."""
    order = scores.masked_fill(~valid, -math.inf).argsort(dim=-1, descending=True, stable=True)
    rank = order.argsort(dim=-1)
    return (rank * buckets // valid.sum(-1, keepdim=True)).clamp_max(buckets - 1)


class Ranker(nn.Module):
    """Scores sentences given as indices into `words`. Shapes: `ids` and `valid` are (batch, position)."""

    idf: Tensor
    entropy: Tensor

    def __init__(
        self,
        words: Sequence[str],
        statistics: Statistics,
        entropy: str = "surprisal",
        dtype: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        texts, tokens = statistics.texts, statistics.tokens
        seen = [statistics.find(word) or UNSEEN for word in words]
        # Eq. 6's logarithm is negative for a word that is in every text.
        idf = [max(0.0, math.log(texts / (1 + word.texts))) for word in seen]
        information = [ENTROPIES[entropy](word.times / tokens) for word in seen]
        self.register_buffer("idf", torch.tensor(idf, dtype=dtype), persistent=False)
        self.register_buffer("entropy", torch.tensor(information, dtype=dtype), persistent=False)

    def measures(self, ids: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """Each position's tf-idf (Eq. 6) and entropy (Eq. 7)."""
        repeats = ((ids[:, :, None] == ids[:, None, :]) & valid[:, None, :]).sum(-1)
        return repeats * self.idf[ids] * valid / valid.sum(-1, keepdim=True), self.entropy[ids] * valid

    def forward(self, ids: Tensor, valid: Tensor, buckets: int) -> Tensor:
        """Each position's bucket by Eq. 8, counted from 0."""
        tfidf, entropy = self.measures(ids, valid)
        return bucket_by_rank(shares(tfidf) + shares(entropy), valid, buckets)
