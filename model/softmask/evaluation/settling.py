"""When words settle: the evidence for easy-first generation."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from statistics import fmean

import numpy as np

from softmask.base.errors import one_of
from softmask.samples.sample import Sample
from softmask.systems.folders import shipped_models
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


def _timing(words: list[tuple[int, bool]], moments: list[float]) -> Timing:
    by_bucket, by_kind = defaultdict(list), defaultdict(list)
    for (bucket, is_function), moment in zip(words, moments, strict=True):
        by_bucket[bucket].append(moment)
        by_kind[is_function].append(moment)
    buckets = sorted(by_bucket.items())
    grid = np.arange(51)[:, None] / 50
    return Timing(
        {bucket: round(fmean(times), 3) for bucket, times in buckets},
        {bucket: (np.array(times) <= grid).mean(1).round(3).tolist() for bucket, times in buckets},
        round(fmean(by_kind[False]) - fmean(by_kind[True]), 3) if len(by_kind) == 2 else None,
    )


def settling(samples: Iterable[Sample]) -> Settling:
    """Measure when the generated words of `samples` settled. Given words don't count."""
    words, shown, raw, count = [], [], [], 0
    for sample in samples:
        count += 1
        histories = zip(*(frame.positions for frame in sample.trajectory), strict=True)
        for token, given, history in zip(sample.tokens, sample.given, histories, strict=True):
            if not given:
                words.append((history[-1].bucket, is_function_word(token)))
                shown.append(last_change([None if state.masked else state.word for state in history]))
                raw.append(last_change([state.candidates[0].word if state.candidates else None for state in history]))
    return Settling(count, _timing(words, shown), _timing(words, raw))


def published_settling(model: str) -> Settling:
    """The measurement that ships with a model, at its default settings."""
    name = one_of("The model", model, shipped_models())
    stored = json.loads((files("softmask_assets") / "results" / f"{name}.json").read_bytes())["settling"]

    def timing(kind: str) -> Timing:
        means, curves = ({int(key): value for key, value in stored[kind][part].items()} for part in ("means", "curves"))
        return Timing(means, curves, stored[kind]["lead"])

    return Settling(stored["samples"], timing("shown"), timing("raw"))
