"""Turning samples into the figures of a row: §6.1's accuracy, fluency and variety, with their intervals."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from softmask.controls.control import Outline
from softmask.runtime.judging import judge
from softmask.samples.sample import Sample
from softmask.study.e2e_quality import QualityJudge, Text, variety
from softmask.study.intervals import with_interval
from softmask.syntax.analyser import Analyser

_RESAMPLES = 2000
_LENGTH_SLACK = 2
# Variety falls with the number of texts, so it is always taken on at most this many. So is the 4-gram ratio, whose
# human side uses no text twice.
_VARIETY_TEXTS = 200
_NGRAM_TEXTS = 1000


class Mark(NamedTuple):
    """How well one sample met its target."""

    right: float  # How many of the things that were asked for it got right.
    asked: int
    whole: bool  # Whether the app's verdict finds no fault, which is stricter.


def mark(tokens: list[str], outline: Outline, analyser: Analyser) -> Mark:
    """Return the mark of a text against its controls.

    Tags and values count one by one, and a tree by its F1. A length may be off by two. A lone value needs only its
    words, as in the paper, but the values of a record must also be in their roles.
    """
    if not outline.goal:
        off = abs(len(tokens) - (outline.length or 0))
        return Mark(float(off <= _LENGTH_SLACK), 1, not off)
    verdicts = judge(Sample("", tokens, [], 0, (), (), outline.goal), analyser)
    if len(outline.goal.content) == 1:
        return Mark(float(bool(verdicts[0].marked)), 1, verdicts[0].met)
    asked = len(outline.goal.tags) or len(verdicts)
    return Mark(asked * fmean(verdict.score for verdict in verdicts), asked, all(verdict.met for verdict in verdicts))


def ratio_with_interval(parts: Sequence[Sequence[float]], samples: int) -> np.ndarray:
    """Return Σ part[0] / Σ part[1] and the ends of its interval over the targets, which have `samples` parts each."""
    by_target = np.array([part[:2] for part in parts], float).reshape(-1, samples, 2).sum(1)
    return np.array(with_interval(by_target, lambda sums: sums[0] / sums[1], _RESAMPLES))


def _figure(name: str, values: np.ndarray) -> dict[str, Any]:
    """Return a figure and the ends of its interval under the keys that a row has for them."""
    value, *interval = values.round(4).tolist()
    return {name: value, f"{name}_interval": interval}


def accuracy(marks: Sequence[Sequence[float]], samples: int) -> dict[str, Any]:
    """Return the accuracy of some marks with its interval, and the share of them that are whole."""
    whole = fmean(is_whole for _, _, is_whole in marks)
    return _figure("accuracy", ratio_with_interval(marks, samples)) | {"whole": round(whole, 4)}


def text_figures(
    texts: Sequence[Text], nats: Sequence[Sequence[float]], samples: int, e2e: QualityJudge
) -> dict[str, Any]:
    """Return the fluency and the variety of some texts, of which each target has `samples`.

    Variety is measured on one sample for each target, so that samples which share a target don't count against it.
    """
    stride = math.ceil(len(texts) / _NGRAM_TEXTS)
    figures = {
        "variety": fmean(variety(texts[number::samples][:_VARIETY_TEXTS]) for number in range(samples)),
        "copies": e2e.copies(texts),
        "ngram_ratio": e2e.perplexity_ratio(texts[::stride]),
    }
    perplexity = _figure("perplexity", np.exp(ratio_with_interval(nats, samples)))
    return perplexity | {name: round(value, 4) for name, value in figures.items()}
