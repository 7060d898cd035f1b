"""From samples to the figures of a row: §6.1's accuracy, fluency, variety, and intervals over the targets."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from softmask.api.judging import judge
from softmask.controls.control import Outline
from softmask.evaluation.quality import Judge, Text, variety
from softmask.samples.sample import Sample
from softmask.syntax.analyser import Analyser
from softmask.text.tokens import detokenize

_RESAMPLES, _LENGTH_SLACK = 2000, 2
# Variety falls with the number of texts, so it is always taken on at most this many. So is the 4-gram ratio, whose
# human side uses no text twice.
_VARIETY_TEXTS, _NGRAM_TEXTS = 200, 1000


class Mark(NamedTuple):
    """A sample got `right` of `asked`. It is `whole` if the app's verdict finds no fault, which asks for more."""

    right: float
    asked: int
    whole: bool


def mark(tokens: list[str], outline: Outline, analyser: Analyser) -> Mark:
    """Tags count one by one, and a tree by its F1. A value needs only its words, and a length may be off by two."""
    if not outline.goal:
        off = abs(len(tokens) - (outline.length or 0))
        return Mark(float(off <= _LENGTH_SLACK), 1, not off)
    (verdict,) = judge(Sample("", tokens, [], 0, (), (), outline.goal), analyser)
    asked = len(verdict.tags) or 1
    return Mark(
        float(bool(verdict.marked)) if verdict.control == "content" else verdict.score * asked, asked, verdict.met
    )


def ratio_with_interval(parts: Sequence[Sequence[float]], samples: int) -> np.ndarray:
    """Σ part[0] / Σ part[1], and its 95% bootstrap interval. Each target has `samples` parts, and is drawn whole."""
    by_target = np.array([part[:2] for part in parts], float).reshape(-1, samples, 2).sum(1)
    drawn = by_target[np.random.default_rng(0).integers(len(by_target), size=(_RESAMPLES, len(by_target)))].sum(1)
    return np.array([np.divide(*by_target.sum(0)), *np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])])


def _figure(name: str, values: np.ndarray) -> dict[str, Any]:
    value, *interval = values.round(4).tolist()
    return {name: value, f"{name}_interval": interval}


def accuracy(marks: Sequence[Sequence[float]], samples: int) -> dict[str, Any]:
    return _figure("accuracy", ratio_with_interval(marks, samples)) | {"whole": round(fmean(m[2] for m in marks), 4)}


def text_figures(texts: Sequence[Text], nats: Sequence[Sequence[float]], samples: int, e2e: Judge) -> dict[str, Any]:
    """Variety is of one sample for each target, so that samples which share a target don't count against it."""
    figures = {
        "variety": fmean(variety(texts[number::samples][:_VARIETY_TEXTS]) for number in range(samples)),
        "copies": e2e.copies(texts),
        "ngram_ratio": e2e.perplexity_ratio(texts[:: -(-len(texts) // _NGRAM_TEXTS)]),
    }
    return _figure("perplexity", np.exp(ratio_with_interval(nats, samples))) | {
        k: round(v, 4) for k, v in figures.items()
    }


def examples(
    targets: Sequence[object], texts: Sequence[Text], marks: Sequence[Sequence[float]], samples: int
) -> list[dict[str, Any]]:
    """The first sample of each of the first five targets, whatever it is like."""
    return [
        {"target": target, "text": detokenize(text), "score": round(one[0] / one[1], 3)}
        for target, text, one in zip(targets[:5], texts[::samples], marks[::samples], strict=False)
    ]
