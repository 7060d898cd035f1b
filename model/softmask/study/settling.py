"""When words settle: the evidence for easy-first generation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from softmask.samples.sample import Sample
from softmask.text.tokens import is_function_word


@dataclass(frozen=True)
class Timing:
    """Times are shares of the run, from 0 at t = T to 1 at t = 0.

    `means` and `curves` have an entry a bucket; a curve is the share of its words that have settled at
    each of 51 even times. `lead` is how much earlier function words settle than content words.
    """

    means: dict[int, float]
    curves: dict[int, list[float]]
    lead: float | None


@dataclass(frozen=True)
class Settling:
    """`shown` follows the trajectory's masks and words; `raw` follows the network's top prediction."""

    samples: int
    shown: Timing
    raw: Timing


def last_change(history: Sequence[str | None]) -> float:
    """The share of the run after which a position never changes again."""
    changes = [step for step in range(1, len(history)) if history[step] != history[step - 1]]
    return max(changes, default=0) / (len(history) - 1)


class Settled(NamedTuple):
    """When one generated word settled, by each measure."""

    bucket: int | None
    is_function: bool
    shown: float
    raw: float


def settled_words(sample: Sample) -> Iterator[Settled]:
    histories = zip(*(frame.positions for frame in sample.trajectory), strict=True)
    for token, given, history in zip(sample.tokens, sample.given, histories, strict=True):
        if not given:
            shown = last_change([None if state.masked else state.word for state in history])
            raw = last_change([state.candidates[0].word if state.candidates else None for state in history])
            yield Settled(history[-1].bucket, is_function_word(token), shown, raw)


def _timing(words: Sequence[Settled], measure: str) -> Timing:
    by_bucket, by_kind = defaultdict(list), defaultdict(list)
    for word in words:
        by_bucket[word.bucket or 0].append(getattr(word, measure))
        by_kind[word.is_function].append(getattr(word, measure))
    buckets, grid = sorted(by_bucket.items()), np.arange(51)[:, None] / 50
    return Timing(
        {bucket: round(fmean(times), 3) for bucket, times in buckets},
        {bucket: (np.array(times) <= grid).mean(1).round(3).tolist() for bucket, times in buckets},
        round(fmean(by_kind[False]) - fmean(by_kind[True]), 3) if len(by_kind) == 2 else None,
    )


def settling_of(samples: Sequence[Sequence[Settled]]) -> Settling:
    words = [Settled(*word) for sample in samples for word in sample]
    return Settling(len(samples), _timing(words, "shown"), _timing(words, "raw"))


def settling(samples: Iterable[Sample]) -> Settling:
    """Measure when the generated words of `samples` settled. Given words don't count."""
    return settling_of([list(settled_words(sample)) for sample in samples])
