"""Texts whose values were tampered with. A corpus has no half names, so a classifier would take "Bibimbap" alone for
"Bibimbap House", and steering would settle for that.
"""

from collections.abc import Sequence

import numpy as np

from softmask.controls.goal import Fields, Goal
from softmask.text.mentions import MentionFinder
from softmask.text.tokens import tokenize


class Tamperer:
    def __init__(self, fields: Fields, texts: Sequence[Sequence[str]]) -> None:
        self._fields, self._texts = fields, texts
        self._values = {field: [tokenize(value) for value in values] for field, values in fields.items()}
        self._every = [tokens for values in self._values.values() for tokens in values]

    def __call__(self, text: Sequence[str], truth: Goal, random: np.random.Generator) -> tuple[list[str], Goal]:
        """A text of the same length, and the content that it gives now. A label of the whole text stays."""
        tokens, reading = list(text), MentionFinder(text, self._fields)
        labels = {field: value for field, value in truth.content.items() if field not in self._fields}
        spoken = [(field, value) for field, value in truth.content.items() if field in self._fields]
        mentions = [(field, reading.mention(field, value).positions) for field, value in spoken]
        for field, place in sorted(mentions, key=lambda mention: -mention[1].start):
            value = tokens[place.start : place.stop]
            if random.random() < 0.5:  # Any value is as likely as any other, which helps the rare ones.
                value = list(self._values[field][random.integers(len(self._values[field]))])
            if random.random() < (0.35 if len(value) > 1 else 0.1):
                value[random.integers(len(value))] = self._word(random)
            tokens[place.start : place.stop] = value
        for _ in range(random.integers(3)):
            value = self._every[random.integers(len(self._every))]
            first, last = (0, len(value)) if random.random() < 0.4 else sorted(random.integers(len(value) + 1, size=2))
            start = random.integers(len(tokens))
            tokens[start : start + last - first] = value[first:last]
        for _ in range(random.integers(3)):
            tokens[random.integers(len(tokens))] = self._word(random)
        tokens = (tokens + [self._word(random) for _ in text[len(tokens) :]])[: len(text)]
        reading = MentionFinder(tokens, self._fields)
        pairs = ((field, value) for field, values in self._fields.items() for value in values)
        given = {field: value for field, value in pairs if not reading.mention(field, value).fault}
        return tokens, Goal(labels | given)

    def _word(self, random: np.random.Generator) -> str:
        pool = self._every if random.random() < 0.3 else self._texts
        tokens = pool[int(random.integers(len(pool)))]
        return tokens[int(random.integers(len(tokens)))]
