"""How often words occur: what Eq. 6 and Eq. 7 need to know of a corpus."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from softmask.text.tokens import lookup_form


class Occurrences(NamedTuple):
    """How often a word occurs, and how many texts hold it."""

    times: int
    texts: int


UNSEEN = Occurrences(times=1, texts=0)


class Statistics(Protocol):
    @property
    def texts(self) -> int: ...

    @property
    def tokens(self) -> int: ...

    def find(self, word: str) -> Occurrences | None:
        """A word's occurrences, or None if it was never seen."""


@dataclass(frozen=True)
class CorpusStatistics:
    """Exact counts. `words` is ordered from the most frequent; `lengths` counts texts by their tokens."""

    words: Mapping[str, Occurrences]
    lengths: Mapping[int, int]

    @classmethod
    def count(cls, texts: Iterable[Sequence[str]]) -> "CorpusStatistics":
        times: Counter[str] = Counter()
        holders: Counter[str] = Counter()
        lengths: Counter[int] = Counter()
        for text in texts:
            forms = [lookup_form(token) for token in text]
            times.update(forms)
            holders.update(set(forms))
            lengths[len(forms)] += 1
        words = {word: Occurrences(count, holders[word]) for word, count in times.most_common()}
        return cls(words, dict(sorted(lengths.items())))

    @property
    def texts(self) -> int:
        return sum(self.lengths.values())

    @property
    def tokens(self) -> int:
        return sum(length * count for length, count in self.lengths.items())

    def find(self, word: str) -> Occurrences | None:
        """A word that was seen only in other letter cases counts as the commonest of those."""
        return self.words.get(form := lookup_form(word)) or self._in_any_case.get(form.casefold())

    @cached_property
    def _in_any_case(self) -> dict[str, Occurrences]:
        return {word.casefold(): seen for word, seen in reversed(list(self.words.items()))}
