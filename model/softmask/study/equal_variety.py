"""Comparing samplers where they are equally varied, since any sampler can buy fluency by giving up variety.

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
    """The fluency and the variety of a sampler at one temperature.

    Each array has the figure of all the texts, followed by the figures with each text left out in turn.
    """

    loss: np.ndarray  # The log of the perplexity.
    variety: np.ndarray  # The share of the words that are distinct.


def point_of(texts: Sequence[Text], nats: Sequence[Sequence[float]]) -> Point:
    """Return the point of some texts. `nats` has each text's surprisal and its number of pieces."""
    sums = np.sum(nats, 0) - np.array([(0, 0), *nats])  # (1 + text, 2)
    kept = [texts, *([*texts[:left], *texts[left + 1 :]] for left in range(len(texts)))]
    return Point(sums[:, 0] / sums[:, 1], np.array([*map(distinct_words, kept)]))


def relative(point: Point, humans: Sequence[Point]) -> Point:
    """Return a point as it stands to the mean of several sets of human texts."""
    loss, variety = np.mean(humans, 0)
    return Point(point.loss - loss, point.variety / variety)


def loss_at(curve: Sequence[Point], variety: float) -> np.ndarray | None:
    """Return a curve's loss at one `variety`, or None if the curve doesn't reach that.

    It is read off the straight line between the first two temperatures that enclose that variety.
    """
    for low, high in pairwise(curve):
        if low.variety[0] <= variety < high.variety[0]:
            share = (variety - low.variety) / (high.variety - low.variety)
            return np.asarray(low.loss + share * (high.loss - low.loss))
    return None


def ratio_and_interval(logs: np.ndarray) -> list[float]:
    """Return a ratio and the ends of its 95% interval, from its log followed by the logs of its jackknife."""
    count = len(logs) - 1
    margin = stats.t.ppf(0.975, count - 1) * np.sqrt((count - 1) * logs[1:].var())
    return list(np.exp(logs[0] + np.array([0, -margin, margin])).round(3).tolist())
