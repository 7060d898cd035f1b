"""An order together with a corpus's counts. Training, sampling and the Importance tab all rank here."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from softmask.diffusion.orders.order import Order, Words
from softmask.text.importance import entropy_of, idf_of, tfidf
from softmask.text.statistics import Statistics


class Ranker(nn.Module):
    """`ids` index `words`. A tagged order's `classes` has each word's usual one, and is stored with the weights.

    An order sees the words as they are `spelled`, where that differs from the form in which they were counted.
    """

    def __init__(
        self,
        words: Sequence[str],
        statistics: Statistics,
        order: Order,
        entropy: str,
        dtype: torch.dtype = torch.float,
        spelled: Sequence[str] | None = None,
    ) -> None:
        super().__init__()
        self.order = order
        self._words = spelled or words
        self.idf = nn.Buffer(torch.tensor(idf_of(words, statistics), dtype=dtype), persistent=False)
        self.entropy = nn.Buffer(torch.tensor(entropy_of(words, statistics, entropy), dtype=dtype), persistent=False)
        self.classes = nn.Buffer(torch.zeros(len(words), dtype=torch.long), persistent=order.tagged)

    def measure(self, ids: Tensor, valid: Tensor, uniform: Tensor | None, probabilities: Tensor | None = None) -> Words:
        relevance, entropy = tfidf(ids, valid, self.idf), self.entropy[ids] * valid
        uniform = torch.zeros_like(entropy) if uniform is None else uniform
        return Words(ids, valid, relevance, entropy, self.classes[ids], uniform, probabilities, self._words)

    def expected(self, ids: Tensor, valid: Tensor, uniform: Tensor | None, probabilities: Tensor) -> Words:
        """The measures of what each position is likely to hold, and not of the word that was drawn there."""
        words, tables = self.measure(ids, valid, uniform, probabilities), (self.idf, self.entropy, self.classes.float())
        idf, entropy, classes = ((probabilities @ table) * valid for table in tables)
        return words._replace(tfidf=idf / valid.sum(-1, keepdim=True), entropy=entropy, classes=classes)

    def forward(
        self,
        ids: Tensor,
        valid: Tensor,
        count: int,
        uniform: Tensor | None = None,
        probabilities: Tensor | None = None,
        order: Order | None = None,
    ) -> Tensor:
        """Each position's bucket among `count`, from 0, by its own order or another."""
        order = order or self.order
        return order.buckets(order.priority(self.measure(ids, valid, uniform, probabilities)), valid, count)
