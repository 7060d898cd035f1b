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
# The orders of the paper's Table 4, from a word's two shares of Eq. 8 and a random number.
ORDERS: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "both": lambda tfidf, entropy, chance: tfidf + entropy,
    "relevance": lambda tfidf, entropy, chance: tfidf,
    "entropy": lambda tfidf, entropy, chance: entropy,
    "random": lambda tfidf, entropy, chance: chance,
}
# Its remaining order needs a tagger: nouns first, then verbs, then the rest. These are their classes.
BY_TAG, TAG_CLASSES = "pos", {"NOUN": 2, "PROPN": 2, "VERB": 1, "AUX": 1}
ORDER_NAMES = (*ORDERS, BY_TAG)


def shares(values: Tensor) -> Tensor:
    """Each value over the sum of its row (Eq. 8). A row that sums to 0 gives zeros."""
    return values / values.sum(-1, keepdim=True).clamp_min(torch.finfo(values.dtype).tiny)


def bucket_by_rank(scores: Tensor, valid: Tensor, buckets: int) -> Tensor:
    """b = ⌊r·m / l⌋, where r = 0 for the highest score and ties go by position. Bucket 0 is masked first."""
    order = scores.masked_fill(~valid, -math.inf).argsort(dim=-1, descending=True, stable=True)
    rank = order.argsort(dim=-1)
    return (rank * buckets // valid.sum(-1, keepdim=True)).clamp_max(buckets - 1)


def bucket_by_class(classes: Tensor, buckets: int) -> Tensor:
    """The three `TAG_CLASSES` stay whole, however unequal: they are the first, middle and last bucket."""
    return (2 - classes) * (buckets - 1) // 2


class Ranker(nn.Module):
    """Scores sentences given as indices into `words`. Shapes: `ids` and `valid` are (batch, position).

    The order by tags reads each word's usual class from `classes`, which is stored with the weights.
    """

    idf: Tensor
    entropy: Tensor
    classes: Tensor

    def __init__(
        self,
        words: Sequence[str],
        statistics: Statistics,
        entropy: str = "surprisal",
        dtype: torch.dtype = torch.float32,
        order: str = "both",
    ) -> None:
        super().__init__()
        self.order = order
        self.register_buffer("classes", torch.zeros(len(words), dtype=torch.long), persistent=order == BY_TAG)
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

    def lots(self, uniform: Callable[[], Tensor]) -> Tensor | None:
        """A number for each position, if the order is random. No other order uses up random numbers."""
        return uniform() if self.order == "random" else None

    def forward(self, ids: Tensor, valid: Tensor, buckets: int, lots: Tensor | None = None) -> Tensor:
        """Each position's bucket, counted from 0."""
        if self.order == BY_TAG:
            return bucket_by_class(self.classes[ids], buckets)
        tfidf, entropy = map(shares, self.measures(ids, valid))
        return bucket_by_rank(ORDERS[self.order](tfidf, entropy, tfidf if lots is None else lots), valid, buckets)
