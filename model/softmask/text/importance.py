"""Looking up the tables that Eq. 6 and Eq. 7 need in a corpus's word counts."""

from collections.abc import Sequence

import torch
from torch import Tensor

from softmask.core.importance import ENTROPIES, inverse_document_frequency
from softmask.core.orders import Order, Ranker
from softmask.text.statistics import UNSEEN, Statistics


def _occurrences(words: Sequence[str], statistics: Statistics) -> Tensor:
    """Return how often each word occurs, and in how many texts: (2, words)."""
    seen = [statistics.find(word) or UNSEEN for word in words]
    return torch.tensor(seen, dtype=torch.float64).view(-1, 2).T


def surprisals_of(words: Sequence[str], statistics: Statistics) -> Tensor:
    """Return −ln p of each word, where p is its share of the corpus's tokens."""
    times, _ = _occurrences(words, statistics)
    return ENTROPIES["surprisal"](times / statistics.tokens).float()


def ranker_of(
    words: Sequence[str], statistics: Statistics, order: Order, entropy: str, dtype: torch.dtype = torch.float
) -> Ranker:
    """Return a ranker whose ids are indices into `words`. `entropy` is one of the `ENTROPIES`."""
    times, holders = _occurrences(words, statistics)
    idf = inverse_document_frequency(holders, statistics.texts)
    entropies = ENTROPIES[entropy](times / statistics.tokens)
    return Ranker(order, idf.to(dtype), entropies.to(dtype), words)
