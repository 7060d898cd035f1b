"""The task `next` asks whether a model's next sentence follows from the one before it.

A context is worth the nats a token that the judge saves on a sentence after its own context, and not another's.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sentencex

from softmask.baselines.teacher import Teacher
from softmask.controls.blanks import BLANK, GAP
from softmask.runtime.systems.system import System
from softmask.study.intervals import with_interval
from softmask.study.row_stages import samples_for
from softmask.support.config import Json
from softmask.support.errors import InputError
from softmask.text.corpus.reader import Corpus

NEXT = "next"
_MOST_WORDS = 40
_RESAMPLES = 2000


class Pair(NamedTuple):
    """A text's first sentence, and the one that follows it. The second starts with its space."""

    context: str
    sequel: str


def first_pairs(corpus: Corpus) -> list[Pair]:
    """Return the first two sentences of each text of prose that has two, in a fixed random order."""
    pairs = []
    for number in np.random.default_rng(0).permutation(len(corpus.written)):
        text = corpus.written[number]
        sentences = [sentence.strip() for sentence in sentencex.segment("en", text)][:2]
        is_prose = "\n" not in text and not re.search(f"{GAP}|{BLANK}", text)
        are_whole = all(one.count('"') % 2 == 0 and len(one.split()) <= _MOST_WORDS for one in sentences)
        if len(sentences) == 2 and is_prose and are_whole:
            pairs.append(Pair(sentences[0], " " + sentences[1]))
    return pairs


def _nats(teacher: Teacher, contexts: Sequence[str], sequels: Sequence[str]) -> np.ndarray:
    """Return each sequel's nats after its context, and its number of pieces: (sequel, 2)."""
    both = teacher.score([[context + sequel] for context, sequel in zip(contexts, sequels, strict=True)], ends=False)
    alone = teacher.score([[context] for context in contexts], ends=False)
    return np.asarray(np.subtract(both, alone))


def _sums(teacher: Teacher, pairs: Sequence[Pair]) -> np.ndarray:
    """Return for each pair the nats that its context saves, its sequel's nats, and its pieces: (pair, 3)."""
    contexts, sequels = zip(*pairs, strict=True)
    own = _nats(teacher, contexts, sequels)
    other = _nats(teacher, contexts[1:] + contexts[:1], sequels)
    return np.column_stack([other[:, 0] - own[:, 0], own])


def _worth(sums: np.ndarray) -> float:
    """Return the nats a piece that the contexts save, from the total of `_sums`."""
    saved, _, pieces = sums
    return float(saved / pieces)


def _worth_ratio(totals: np.ndarray) -> float:
    """Return the model's worth over the human one, from their totals (2, 3)."""
    ours, theirs = totals
    return float(np.divide(_worth(ours), _worth(theirs)))


def _figures(sums: np.ndarray) -> Json:
    """Return what the contexts of some pairs are worth, and the perplexity of their sequels."""
    _, nats, pieces = sums.sum(0).tolist()
    return {"worth": round(_worth(sums.sum(0)), 3), "perplexity": round(float(np.exp(nats / pieces)), 2)}


def next_row(system: System, setting: Json, corpus: Corpus, teacher: Teacher) -> Json:
    """Continue some first sentences, at the length that the model chooses, and compare with the human sequels."""
    human = first_pairs(corpus)[: setting["targets"]]
    if len(human) < 2:
        raise InputError(f"The task {NEXT} needs texts of several sentences, and {corpus.name} has under two.")
    if setting["samples"] != 1:
        raise InputError(f"The task {NEXT} writes one sentence for each text. Leave out --samples.")
    written = samples_for(system, setting, [{"complete": f"{pair.context} ..."} for pair in human])
    own = [Pair(pair.context, one.text.removeprefix(pair.context)) for pair, one in zip(human, written, strict=True)]

    ours = _sums(teacher, own)
    theirs = _sums(teacher, human)
    ratio, *interval = with_interval(np.stack([ours, theirs], 1), _worth_ratio, _RESAMPLES)
    row = {"targets": len(human), "samples": len(own), **_figures(ours), "human": _figures(theirs)}
    return row | {"worth_ratio": round(ratio, 3), "worth_ratio_interval": np.round(interval, 3).tolist()}
