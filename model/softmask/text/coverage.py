"""Choosing a corpus's vocabulary, and telling how much of its text that covers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from softmask.support.errors import shown, whole_number
from softmask.text.statistics import LEAST_TEXTS, CorpusStatistics

DEFAULT_MAX_WORDS = 8000
_MOST_WORDS = 100_000
_HIGHEST_COUNT = 10**9
# These least counts are tried in turn, until no more than the tolerated share of the tokens is unknown.
_MIN_COUNTS = (5, 4, 3, 2)
_TOLERATED = 0.05
# An unknown share above this gets a warning.
_MANY = 0.3
# In a script without spaces, a token of more characters than this is a phrase.
_LONGEST_WORD = 6
# Four or more characters in a row of Thai, Lao, Tibetan, Burmese, Khmer, Japanese or Chinese.
_UNSPACED = re.compile(r"[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{4,}")


@dataclass(frozen=True)
class Coverage:
    """A vocabulary, and how well it covers its corpus."""

    words: list[str]  # Each was seen at least `min_count` times, and in more than one text.
    min_count: int
    unknown_rate: float  # The share of the corpus's tokens that are none of the words.
    warnings: list[str]

    def summary(self) -> list[str]:
        """Return sentences that describe the vocabulary, followed by the warnings."""
        vocabulary = (
            f"Vocabulary: {len(self.words):,} words, each seen at least {self.min_count} times, in more than one text."
        )
        rate = f"Unknown-word rate: {self.unknown_rate:.1%} of the tokens."
        return [f"{vocabulary} {rate}", *(f"Warning: {warning}" for warning in self.warnings)]


def unspaced_notes(typed: Iterable[str | None]) -> tuple[str, ...]:
    """Return a warning if a typed token looks like a whole phrase of a language without spaces."""
    phrase = next((token for token in typed if token and _UNSPACED.search(token)), None)
    note = f"{shown(phrase)} counts as one word. In Chinese, Japanese or Thai, put spaces between the words."
    return (note,) if phrase else ()


def _unspaced(statistics: CorpusStatistics) -> bool:
    """Tell whether most of a corpus's characters stand in long runs of a script without spaces."""
    sizes = [(len(word) * seen.times, word) for word, seen in statistics.words.items()]
    long = sum(size for size, word in sizes if len(word) > _LONGEST_WORD and _UNSPACED.search(word))
    return long > sum(size for size, _ in sizes) / 2


def _warnings(statistics: CorpusStatistics, unknown_rate: float, full: bool) -> list[str]:
    """Return warnings about a vocabulary that covers little. It is `full` if it has the most words allowed."""
    warnings = []
    if _unspaced(statistics):
        warnings.append(
            "The text has no spaces between its words, as in unsegmented Chinese, Japanese or Thai. So each phrase "
            "counts as one word, and nearly all would be unknown. Put spaces between the words with a segmenter first."
        )
    elif unknown_rate > _MANY:
        cause = (
            "it has more words than a model may have (--max-words, in training)" if full else "few of its words repeat"
        )
        warnings.append(
            f"{unknown_rate:.0%} of the text is words that a model wouldn't know: {cause}. Check that "
            "--column holds sentences with spaces between their words, or give it more text of one kind."
        )
    return warnings


def coverage(
    statistics: CorpusStatistics,
    min_count: int | None = None,
    max_words: int | None = None,
    least_texts: int = LEAST_TEXTS,
) -> Coverage:
    """Choose a vocabulary of at most `max_words` words, each seen `min_count` times and in `least_texts` texts.

    By default a word must be seen five times, or as few as two where over 5% of the text would be unknown.
    """
    max_words = whole_number("The most words", DEFAULT_MAX_WORDS if max_words is None else max_words, 2, _MOST_WORDS)
    counts = _MIN_COUNTS if min_count is None else [whole_number("The least count", min_count, 1, _HIGHEST_COUNT)]
    listable = ((word, seen.times) for word, seen in statistics.words.items() if seen.texts >= least_texts)
    commonest = list(islice(listable, max_words))
    for least in counts:
        kept = {word: times for word, times in commonest if times >= least}
        unknown_rate = 1 - sum(kept.values()) / statistics.tokens
        if unknown_rate <= _TOLERATED or len(kept) == max_words:
            break
    full = len(kept) == max_words
    warnings = _warnings(statistics, unknown_rate, full)
    return Coverage(list(kept), min(kept.values()) if full else max(least, least_texts), unknown_rate, warnings)
