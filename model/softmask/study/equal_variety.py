"""Fluency is bought with variety, so samplers are compared where they are equally varied.

A curve is a sampler's texts at several temperatures. Text n of every curve has one length and one seed, so a jackknife
that leaves out each n in turn gives intervals that cover the noise in fluency and in variety together.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import stats

from softmask.study.e2e_quality import Text
from softmask.study.scoring import distinct_words


class Point(NamedTuple):
    """Each has the figure of all the texts, and then those with each text left out. `loss` is the log perplexity."""

    loss: np.ndarray
    variety: np.ndarray


def point_of(texts: Sequence[Text], nats: Sequence[Sequence[float]]) -> Point:
    """`nats` has each text's surprisal, and its number of pieces."""
    sums = np.sum(nats, 0) - np.array([(0, 0), *nats])
    kept = [texts, *([*texts[:left], *texts[left + 1 :]] for left in range(len(texts)))]
    return Point(sums[:, 0] / sums[:, 1], np.array([*map(distinct_words, kept)]))


def relative(point: Point, humans: Sequence[Point]) -> Point:
    """Over the mean of several sets of human texts."""
    loss, variety = np.mean(humans, 0)
    return Point(point.loss - loss, point.variety / variety)


def loss_at(curve: Sequence[Point], variety: float) -> np.ndarray | None:
    """On the straight line between the first two temperatures that enclose `variety`. None if no two do."""
    for low, high in pairwise(curve):
        if low.variety[0] <= variety < high.variety[0]:
            share = (variety - low.variety) / (high.variety - low.variety)
            return np.asarray(low.loss + share * (high.loss - low.loss))
    return None


def ratio_and_interval(logs: np.ndarray) -> list[float]:
    """exp of a figure, and the ends of its 95% interval, from the figure and its jackknife."""
    count = len(logs) - 1
    margin = stats.t.ppf(0.975, count - 1) * np.sqrt((count - 1) * logs[1:].var())
    return list(np.exp(logs[0] + np.array([0, -margin, margin])).round(3).tolist())
