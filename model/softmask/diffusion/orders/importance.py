"""The paper's order (Eq. 8), and each of its two terms alone (Table 4)."""

from torch import Tensor

from softmask.diffusion.orders.order import Order, Words
from softmask.text.importance import shares


def importance(words: Words) -> Tensor:
    return shares(words.tfidf) + shares(words.entropy)


IMPORTANCE = Order("Importance", "the paper's measure, so that easy words come first", importance)
BOTH = Order("Both", "the sum of both shares (Eq. 8)", importance)
RELEVANCE = Order("Relevance", "the tf-idf share", lambda words: shares(words.tfidf))
ENTROPY = Order("Entropy", "the entropy share", lambda words: shares(words.entropy))
