"""The fluency, variety and settling times of any samples. The judge of fluency is GPT-2 as it comes."""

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
    """`perplexity` is a piece's, and has a 95% interval. `repeats` is the share of texts with a content word twice.

    `words` and `pairs` are the shares of words, and of neighbouring pairs, that are distinct. Both fall as texts are
    added, so compare equal counts of like lengths. Plain texts have no `settling`.
    """

    samples: int
    perplexity: float
    perplexity_interval: tuple[float, float]
    words: float
    pairs: float
    repeats: float
    settling: Settling | None


def content_words(text: Text) -> list[str]:
    return [word for word in text if word.isalpha() and not is_function_word(word)]


def distinct_words(texts: Iterable[Text]) -> float:
    words = [word.lower() for text in texts for word in text]
    return len(set(words)) / len(words)


def distinct_pairs(texts: Iterable[Text]) -> float:
    pairs = [pair for text in texts for pair in pairwise(map(str.lower, text))]
    return len(set(pairs)) / max(1, len(pairs))


def repeating(texts: Iterable[Text]) -> float:
    words = ([word.lower() for word in content_words(text)] for text in texts)
    return fmean(len(set(own)) < len(own) for own in words)


@cache
def fluency_judge(device: str = "auto") -> Teacher:
    with seeded(0):  # A new adapter changes nothing, but would use up the caller's random numbers.
        return Teacher(GPT2, 1, choose_device(device))


def score(samples: Iterable[Sample | str], device: str = "auto") -> Score:
    """Measure samples, or plain texts such as human ones to compare them with. GPT-2 (550 MB) is downloaded once."""
    given: Sequence[object] = list(samples) if isinstance(samples, Iterable) and not isinstance(samples, str) else []
    runs, plain = [one for one in given if isinstance(one, Sample)], [one for one in given if isinstance(one, str)]
    if not given or len(runs) + len(plain) < len(given):
        raise InputError(f"score takes a list of one or more samples or texts, not {shown(samples)}.")
    texts = [run.tokens for run in runs] + [*map(sentence_tokens, plain)]
    nats = fluency_judge(device).score(texts, ends=False)
    perplexity, low, high = np.exp(ratio_with_interval(nats, 1)).tolist()
    variety = distinct_words(texts), distinct_pairs(texts), repeating(texts)
    return Score(len(texts), perplexity, (low, high), *variety, None if plain else settling(runs))
