"""Counting how often words occur, which is all that Eq. 6 and Eq. 7 need to know of a corpus."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from softmask.text.tokens import lookup_form


class Occurrences(NamedTuple):
    """How often a word occurs, and how many texts hold it."""

    times: int
    texts: int


UNSEEN = Occurrences(times=1, texts=0)
# A trained folder lists a word or a field's value only if this many texts hold it, so that it gives no text away.
LEAST_TEXTS = 2


def _commonest_first(words: Mapping[str, Occurrences]) -> dict[str, Occurrences]:
    """Return the words from the commonest down, with ties in alphabetical order.

    In the corpus's own order, the rare words would spell out its sentences.
    """
    return {word: words[word] for word in sorted(words, key=lambda word: (-words[word].times, word))}


class Statistics(Protocol):
    """The word counts of a corpus, which may be a real one or an imagined one."""

    @property
    def texts(self) -> int:
        """The number of its texts."""

    @property
    def tokens(self) -> int:
        """The number of tokens in all its texts."""

    def find(self, word: str) -> Occurrences | None:
        """Return a word's occurrences, or None if it was never seen."""


@dataclass(frozen=True)
class CorpusStatistics:
    """The exact counts of a real corpus."""

    words: Mapping[str, Occurrences]  # They are ordered from the most frequent.
    lengths: Mapping[int, int]  # How many texts have each number of tokens.

    @classmethod
    def count(cls, texts: Iterable[Sequence[str]]) -> "CorpusStatistics":
        """Count the words and the lengths of some tokenised texts."""
        times: Counter[str] = Counter()
        holders: Counter[str] = Counter()
        lengths: Counter[int] = Counter()
        for text in texts:
            forms = [lookup_form(token) for token in text]
            times.update(forms)
            holders.update(set(forms))
            lengths[len(forms)] += 1
        words = {word: Occurrences(count, holders[word]) for word, count in times.items()}
        return cls(_commonest_first(words), dict(sorted(lengths.items())))

    def shareable(self, keep: Container[str] = ()) -> "CorpusStatistics":
        """Return the counts without the words that only one text holds, unless they are in `keep`.

        The totals stay. A word that is left out counts as `UNSEEN`, and so is still rarer than every listed one.
        """
        words = {word: seen for word, seen in self.words.items() if seen.texts >= LEAST_TEXTS or word in keep}
        return CorpusStatistics(_commonest_first(words), self.lengths)

    @property
    def texts(self) -> int:
        """The number of the corpus's texts."""
        return sum(self.lengths.values())

    @property
    def tokens(self) -> int:
        """The number of tokens in all its texts."""
        return sum(length * count for length, count in self.lengths.items())

    def find(self, word: str) -> Occurrences | None:
        """Return a word's occurrences, or None. One seen only in other cases counts as the commonest of those."""
        return self.words.get(form := lookup_form(word)) or self._in_any_case.get(form.casefold())

    @cached_property
    def _in_any_case(self) -> dict[str, Occurrences]:
        """The occurrences of each word's commonest spelling, by the word without its case."""
        return {word.casefold(): seen for word, seen in reversed(list(self.words.items()))}
