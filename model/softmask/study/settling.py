"""Measuring when words settle, which is the evidence that easy words are generated first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from softmask.samples.sample import Sample
from softmask.text.tokens import is_function_word

# A curve has a point at the start, and one after each of this many equal parts of the run.
_PARTS = 50


@dataclass(frozen=True)
class Timing:
    """When the words of some samples settled. Times are shares of the run, from 0 at t = T to 1 at t = 0."""

    means: dict[int, float]  # The mean time of each bucket's words.
    curves: dict[int, list[float]]  # For each bucket, the share of its words that have settled at 51 even times.
    lead: float | None  # How much earlier function words settle than content words.


@dataclass(frozen=True)
class Settling:
    """When the words of some samples settled, by two measures."""

    samples: int
    shown: Timing  # By the masks and the words that the trajectory shows.
    raw: Timing  # By the network's top prediction.


def last_change(history: Sequence[str | None]) -> float:
    """Return the share of the run after which a position with this `history` never changes again."""
    changes = [step for step in range(1, len(history)) if history[step] != history[step - 1]]
    return max(changes, default=0) / (len(history) - 1)


class Settled(NamedTuple):
    """When one generated word settled, by each of the two measures of a `Settling`."""

    bucket: int | None
    is_function: bool
    shown: float
    raw: float


def settled_words(sample: Sample) -> Iterator[Settled]:
    """Yield when each generated word of a sample settled."""
    histories = zip(*(frame.positions for frame in sample.trajectory), strict=True)
    for token, given, history in zip(sample.tokens, sample.given, histories, strict=True):
        if not given:
            shown = last_change([None if state.masked else state.word for state in history])
            raw = last_change([state.candidates[0].word if state.candidates else None for state in history])
            yield Settled(history[-1].bucket, is_function_word(token), shown, raw)


def _timing(words: Sequence[Settled], measure: str) -> Timing:
    """Return the timing of some words by the `measure` "shown" or "raw"."""
    by_bucket = defaultdict(list)
    by_kind = defaultdict(list)
    for word in words:
        by_bucket[word.bucket or 0].append(getattr(word, measure))
        by_kind[word.is_function].append(getattr(word, measure))
    buckets = sorted(by_bucket.items())
    grid = np.arange(_PARTS + 1)[:, None] / _PARTS
    return Timing(
        {bucket: round(fmean(times), 3) for bucket, times in buckets},
        {bucket: (np.array(times) <= grid).mean(1).round(3).tolist() for bucket, times in buckets},
        round(fmean(by_kind[False]) - fmean(by_kind[True]), 3) if len(by_kind) == 2 else None,
    )


def settling_of(samples: Sequence[Sequence[Settled]]) -> Settling:
    """Sum up when the words of some samples settled. A word may be a list, as it is when read from JSON."""
    words = [Settled(*word) for sample in samples for word in sample]
    return Settling(len(samples), _timing(words, "shown"), _timing(words, "raw"))


def settling(samples: Iterable[Sample]) -> Settling:
    """Measure when the generated words of `samples` settled. Given words don't count."""
    return settling_of([list(settled_words(sample)) for sample in samples])
