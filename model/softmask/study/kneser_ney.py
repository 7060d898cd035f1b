"""An interpolated Kneser-Ney language model, the judge of fluency.

NLTK's takes about a second a sentence on a corpus of E2E's size.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

_START, _END = " start", " end"  # No token holds a space.


class KneserNey:
    """Lower-cased, with one discount for every order, and one unseen word in the vocabulary."""

    def __init__(self, texts: Iterable[Sequence[str]], order: int = 4, discount: float = 0.75) -> None:
        self._order, self._discount = order, discount
        self._following: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        grams = Counter(gram for text in texts for gram in self._grams(text))
        for _ in range(order):
            for gram, count in grams.items():
                self._following[gram[:-1]][gram[-1]] = count
            # A lower order counts the distinct words that come before, not the occurrences.
            grams = Counter(gram[1:] for gram in grams)
        self._totals = {context: words.total() for context, words in self._following.items()}

    def _grams(self, text: Sequence[str]) -> Iterator[tuple[str, ...]]:
        words = [_START] * (self._order - 1) + [word.lower() for word in text] + [_END]
        return (tuple(words[i : i + self._order]) for i in range(len(text) + 1))

    def probability(self, word: str, context: tuple[str, ...]) -> float:
        lower = self.probability(word, context[1:]) if context else 1 / (len(self._following[()]) + 1)
        if context not in self._totals:
            return lower
        words = self._following[context]
        spared = self._discount * len(words)
        return (max(words[word] - self._discount, 0) + spared * lower) / self._totals[context]

    def perplexity(self, texts: Iterable[Sequence[str]]) -> float:
        """Over all tokens of all texts, each text's end included."""
        logs = [math.log(self.probability(gram[-1], gram[:-1])) for text in texts for gram in self._grams(text)]
        return math.exp(-sum(logs) / len(logs))
