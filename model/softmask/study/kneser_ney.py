"""An interpolated Kneser-Ney language model, which judges fluency on E2E.

We have our own, because NLTK's takes about a second a sentence on a corpus of that size.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

# No token holds a space, so none can be mistaken for these.
_START = " start"
_END = " end"


class KneserNey:
    """An n-gram model of some `texts` in lower case. It has one discount for all orders, and one unseen word."""

    def __init__(self, texts: Iterable[Sequence[str]], order: int = 4, discount: float = 0.75) -> None:
        self._order = order
        self._discount = discount
        self._following: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        grams = Counter(gram for text in texts for gram in self._grams(text))
        for _ in range(order):
            for gram, count in grams.items():
                self._following[gram[:-1]][gram[-1]] = count
            # A lower order counts the distinct words that come before, not the occurrences.
            grams = Counter(gram[1:] for gram in grams)
        self._totals = {context: words.total() for context, words in self._following.items()}

    def _grams(self, text: Sequence[str]) -> Iterator[tuple[str, ...]]:
        """Yield the n-gram that ends at each word of a text, and the one that ends at its end."""
        words = [_START] * (self._order - 1) + [word.lower() for word in text] + [_END]
        return (tuple(words[i : i + self._order]) for i in range(len(text) + 1))

    def probability(self, word: str, context: tuple[str, ...]) -> float:
        """Return p(word | context), which is the discounted count plus a share of the probability with less context."""
        lower = self.probability(word, context[1:]) if context else 1 / (len(self._following[()]) + 1)
        if context not in self._totals:
            return lower
        words = self._following[context]
        spared = self._discount * len(words)
        return (max(words[word] - self._discount, 0) + spared * lower) / self._totals[context]

    def perplexity(self, texts: Iterable[Sequence[str]]) -> float:
        """Return the perplexity over all the tokens of all the texts, with the end of each text counted as one."""
        logs = [math.log(self.probability(gram[-1], gram[:-1])) for text in texts for gram in self._grams(text)]
        return math.exp(-sum(logs) / len(logs))
