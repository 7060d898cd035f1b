"""Making near misses for the classifier: texts whose values were tampered with.

A corpus has no half names. So a classifier would take "Bibimbap" alone for "Bibimbap House", and steering would settle
for that.
"""

from collections.abc import Sequence

import numpy as np

from softmask.controls.goal import Fields, Goal
from softmask.text.mentions import MentionFinder
from softmask.text.tokens import tokenize

# A mention gets any value of its field with this probability, which helps the rare values.
_OTHER_VALUE = 0.5
# One of its words is replaced with these probabilities, if it has several words and if it has one.
_SPOILT_PHRASE = 0.35
_SPOILT_WORD = 0.1
# Up to this many values, and as many single words, are strewn over the text.
_MOST_STREWN = 2
# A strewn value is whole with this probability, and otherwise it is any part of one.
_WHOLE_VALUE = 0.4
# A random word comes from a value with this probability, and otherwise from a text.
_WORD_OF_A_VALUE = 0.3


class Tamperer:
    """A maker of near misses, which takes its words from the values of `fields` and from the corpus's `texts`."""

    def __init__(self, fields: Fields, texts: Sequence[Sequence[str]]) -> None:
        self._fields = fields
        self._texts = texts
        self._values = {field: [tokenize(value) for value in values] for field, values in fields.items()}
        self._every_value = [tokens for values in self._values.values() for tokens in values]

    def __call__(self, text: Sequence[str], truth: Goal, random: np.random.Generator) -> tuple[list[str], Goal]:
        """Return a tampered text of the same length, and the content that it now gives. Its labels stay as they are."""
        tokens = self._with_changed_mentions(text, truth, random)

        # 1. Write values, or parts of them, and single words over random places.
        for _ in range(random.integers(_MOST_STREWN + 1)):
            value = self._every_value[random.integers(len(self._every_value))]
            if random.random() >= _WHOLE_VALUE:
                first, last = sorted(random.integers(len(value) + 1, size=2))
                value = value[first:last]
            start = random.integers(len(tokens))
            tokens[start : start + len(value)] = value
        for _ in range(random.integers(_MOST_STREWN + 1)):
            tokens[random.integers(len(tokens))] = self._word(random)

        # 2. Bring the text back to its length.
        while len(tokens) < len(text):
            tokens.append(self._word(random))
        tokens = tokens[: len(text)]

        # 3. See which values it gives now.
        finder = MentionFinder(tokens, self._fields)
        pairs = ((field, value) for field, values in self._fields.items() for value in values)
        given = {field: value for field, value in pairs if not finder.mention(field, value).fault}
        labels = {field: value for field, value in truth.content.items() if field not in self._fields}
        return tokens, Goal(labels | given)

    def _with_changed_mentions(self, text: Sequence[str], truth: Goal, random: np.random.Generator) -> list[str]:
        """Return a text in which some mentions have another value, or a wrong word."""
        finder = MentionFinder(text, self._fields)
        spoken = [(field, value) for field, value in truth.content.items() if field in self._fields]
        mentions = [(field, finder.mention(field, value).positions) for field, value in spoken]
        tokens = list(text)
        # The last mention comes first, so that a change of its length moves none that is still to come.
        for field, place in sorted(mentions, key=lambda mention: -mention[1].start):
            value = tokens[place.start : place.stop]
            if random.random() < _OTHER_VALUE:
                value = list(self._values[field][random.integers(len(self._values[field]))])
            if random.random() < (_SPOILT_PHRASE if len(value) > 1 else _SPOILT_WORD):
                value[random.integers(len(value))] = self._word(random)
            tokens[place.start : place.stop] = value
        return tokens

    def _word(self, random: np.random.Generator) -> str:
        """Return a random word of a value or of a text."""
        pool = self._every_value if random.random() < _WORD_OF_A_VALUE else self._texts
        tokens = pool[int(random.integers(len(pool)))]
        return tokens[int(random.integers(len(tokens)))]
