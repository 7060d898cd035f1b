"""Measuring the fluency, variety and settling times of any samples. GPT-2 as it comes judges their fluency."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import fmean

import numpy as np

from softmask.baselines.teacher import Teacher
from softmask.samples.sample import Sample
from softmask.study.e2e_quality import Text
from softmask.study.row_figures import ratio_with_interval
from softmask.study.settling import Settling, settling
from softmask.support.devices import choose_device, seeded
from softmask.support.errors import InputError, shown
from softmask.support.hub import GPT2
from softmask.text.tokens import is_function_word, sentence_tokens


@dataclass(frozen=True)
class Score:
    """The fluency and the variety of some texts.

    `words` and `pairs` both fall as texts are added, so compare equal counts of like lengths.
    """

    samples: int
    perplexity: float  # GPT-2's, for each piece.
    perplexity_interval: tuple[float, float]  # Its 95% interval.
    words: float  # The share of the words that are distinct.
    pairs: float  # The share of the pairs of neighbours that are distinct.
    repeats: float  # The share of the texts that have a content word twice.
    settling: Settling | None  # It is None if any text came as a string, and so has no trajectory.


def content_words(text: Text) -> list[str]:
    """Return the words of a text that are neither function words, numbers nor marks."""
    return [word for word in text if word.isalpha() and not is_function_word(word)]


def distinct_words(texts: Iterable[Text]) -> float:
    """Return the share of all the texts' words that are distinct, without letter case."""
    words = [word.lower() for text in texts for word in text]
    return len(set(words)) / len(words)


def distinct_pairs(texts: Iterable[Text]) -> float:
    """Return the share of all the texts' pairs of neighbours that are distinct, without letter case."""
    pairs = [pair for text in texts for pair in pairwise(map(str.lower, text))]
    return len(set(pairs)) / max(1, len(pairs))


def repeating(texts: Iterable[Text]) -> float:
    """Return the share of the texts that have a content word twice."""
    words = ([word.lower() for word in content_words(text)] for text in texts)
    return fmean(len(set(own)) < len(own) for own in words)


@cache
def fluency_judge(device: str = "auto") -> Teacher:
    """Load GPT-2 as the judge of fluency, once for each device."""
    with seeded(0):  # A new adapter changes nothing, but would use up the caller's random numbers.
        return Teacher(GPT2, 1, choose_device(device))


def score(samples: Iterable[Sample | str], device: str = "auto") -> Score:
    """Measure samples, or strings such as human texts to compare them with. GPT-2 (550 MB) is downloaded once."""
    given: Sequence[object] = list(samples) if isinstance(samples, Iterable) and not isinstance(samples, str) else []
    runs = [one for one in given if isinstance(one, Sample)]
    strings = [one for one in given if isinstance(one, str)]
    if not given or len(runs) + len(strings) < len(given):
        raise InputError(f"score takes a list of one or more samples or texts, not {shown(samples)}.")
    texts = [run.tokens for run in runs] + [*map(sentence_tokens, strings)]
    nats = fluency_judge(device).score(texts, ends=False)
    perplexity, low, high = np.exp(ratio_with_interval(nats, 1)).tolist()
    return Score(
        samples=len(texts),
        perplexity=perplexity,
        perplexity_interval=(low, high),
        words=distinct_words(texts),
        pairs=distinct_pairs(texts),
        repeats=repeating(texts),
        settling=None if strings else settling(runs),
    )
