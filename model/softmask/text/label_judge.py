"""Judging a label, such as a sentiment, which a text has without saying it. The method is naive Bayes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from softmask.text.vocabulary import Vocabulary

_HELD_OUT_EVERY = 10


@dataclass(frozen=True)
class LabelJudge:
    """A naive Bayes classifier that tells a text's label from the set of its words. It favours no value beforehand."""

    values: Sequence[str]
    vocabulary: Vocabulary
    weights: np.ndarray  # (value, word): log p(word | value), less its mean over the values.
    accuracy: float  # The share of the held-out texts that it labels as the corpus does.

    @classmethod
    def fit(cls, values: Sequence[str], vocabulary: Vocabulary, texts: Sequence[tuple[Sequence[str], str]]) -> Self:
        """Train a judge on `texts`, which are pairs of tokens and their value. Every tenth is held out to test it."""
        rows = {value: row for row, value in enumerate(values)}
        counts = np.zeros((len(values), len(vocabulary)))
        for number, (tokens, value) in enumerate(texts):
            if number % _HELD_OUT_EVERY != 0:
                counts[rows[value], list(set(vocabulary.encode(tokens)))] += 1
        # Smoothing towards the corpus as a whole keeps a small class from claiming every rare word.
        overall = (counts.sum(0) + 1) / (counts.sum() + len(vocabulary))
        counts += overall * len(vocabulary)
        logs = np.log(counts / counts.sum(1, keepdims=True))
        judge = cls(values, vocabulary, logs - logs.mean(0), 0)
        right = [judge.read(tokens) == value for tokens, value in texts[::_HELD_OUT_EVERY]]
        return cls(values, vocabulary, judge.weights, float(np.mean(right or [False])))

    def read(self, tokens: Sequence[str]) -> str:
        """Return the likeliest value of a text."""
        words = list(set(self.vocabulary.encode(tokens)))
        scores = self.weights[:, words].sum(1)  # (value)
        return self.values[int(scores.argmax())]

    def telling(self, tokens: Sequence[str], value: str) -> list[int]:
        """Return the positions of the words that make `value` at least twice as likely as the average value."""
        weights = self.weights[self.values.index(value), self.vocabulary.encode(tokens)]
        return [int(position) for position in np.flatnonzero(weights > np.log(2))]
