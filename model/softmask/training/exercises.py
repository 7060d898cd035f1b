"""What an adapter practises on: to write a whole text, a sentence or a stretch of it, and to tell a gap's length."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sentencex
import torch

from softmask.core.masked_lm import BLANK, GAP, LONGEST_GAP, ONE_PIECE, PADDING
from softmask.text.pieces import Pieces, Split
from softmask.training.mixed_noise import Exercises

# The share of each exercise, for a text of one sentence and for a longer one.
_KINDS = ("whole", "stretch", "gaps", "blanks")
_SHARES_ALONE = np.cumsum([0.62, 0.18, 0.14, 0.06])
_SHARES_LONGER = np.cumsum([0.15, 0.57, 0.18, 0.10])
# In an exercise with blanks, up to this share of the words is blanked.
_MOST_BLANKS = 0.25
# After each gap, another is added with this probability.
_MORE_GAPS = 0.25
# A stretch is in the last sentence with this probability, and otherwise in any.
_IN_LAST_SENTENCE = 0.5
# In a text of several sentences, it is a whole sentence with this probability.
_WHOLE_SENTENCE = 0.55
# Otherwise, a uniform number below these makes it the sentence's end, its beginning, or a few of its words.
_UP_TO_END = 0.45
_UP_TO_BEGINNING = 0.55
_UP_TO_FEW_WORDS = 0.75
_FEW_WORDS = 3
_NUMBERS_AT_ONCE = 4096
_MAY_HAVE_SENTENCES = re.compile(r"[^\w\s,]\s|[。！？]")


class Passage(NamedTuple):
    """A text, or its first sentences, as pieces."""

    ids: list[int]
    bounds: list[int]  # The piece at which each sentence starts, and then the number of pieces.


def _sentence_bounds(text: str, split: Split) -> list[int]:
    """Return the bounds of a text's sentences. A sentence doesn't end within a quotation."""
    bounds = {0, len(split.ids)}
    if _MAY_HAVE_SENTENCES.search(text):
        end = 0
        for sentence in filter(None, map(str.strip, sentencex.segment("en", text))):
            end = text.find(sentence, end) + len(sentence)
            if text.count('"', 0, end) % 2 == 0:
                bounds.add(bisect_right(split.ends, end))
    return sorted(bounds)


def passages_of(texts: Sequence[str], splits: Sequence[Split], most_pieces: int) -> list[Passage]:
    """Return every beginning of each text that ends with a sentence, so that the model learns to stop at any."""
    passages = []
    for text, split in zip(texts, splits, strict=True):
        bounds = _sentence_bounds(text, split)
        for count, end in enumerate(bounds[1:], start=2):
            if end <= most_pieces:
                passages.append(Passage(split.ids[:end], bounds[:count]))
    return passages


class _Dice:
    """A source of single random numbers. It draws many at once, since a call to numpy for each would be slow."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._ready: list[float] = []

    def uniform(self) -> float:
        """Return a number in [0, 1)."""
        if not self._ready:
            self._ready = self._random.random(_NUMBERS_AT_ONCE).tolist()
        return self._ready.pop()

    def below(self, count: int) -> int:
        """Return a whole number from 0 to `count` − 1."""
        return int(self.uniform() * count)


def _stretch(passage: Passage, word_starts: list[int], dice: _Dice) -> range:
    """Choose some words of one sentence: all of it, its end, its beginning, or any part."""
    sentences = len(passage.bounds) - 1
    number = sentences - 1 if dice.uniform() < _IN_LAST_SENTENCE else dice.below(sentences)
    start, stop = passage.bounds[number : number + 2]
    cuts = [start, *(at for at in word_starts if start < at < stop), stop]
    first = dice.below(len(cuts) - 1)
    last = first + 1 + dice.below(len(cuts) - 1 - first)

    shape = dice.uniform()
    if sentences > 1 and dice.uniform() < _WHOLE_SENTENCE:
        return range(start, stop)
    if shape < _UP_TO_END:
        return range(cuts[first], stop)
    if shape < _UP_TO_BEGINNING:
        return range(start, cuts[last])
    if shape < _UP_TO_FEW_WORDS:  # People often leave out only a word or two.
        last = min(last, first + 1 + dice.below(_FEW_WORDS))
    return range(cuts[first], cuts[last])


class Setter:
    """A setter turns each passage of a batch into an exercise, by choosing what the adapter must write or count."""

    def __init__(self, pieces: Pieces) -> None:
        self._pieces = pieces
        self._starts_with_letter = [spelling[:1].isalnum() or not spelling for spelling in pieces.spellings]
        self._ends_with_letter = [spelling[-1:].isalnum() or not spelling for spelling in pieces.spellings]
        self._negation = pieces.of("n't")[0]

    def _word_starts(self, ids: list[int]) -> list[int]:
        """Return the positions of the pieces that start a word."""

        def goes_on(before: int, piece: int) -> bool:
            return self._ends_with_letter[before] and (self._starts_with_letter[piece] or piece == self._negation)

        return [0, *(at for at in range(1, len(ids)) if not goes_on(ids[at - 1], ids[at]))]

    def _holes(self, kind: str, passage: Passage, starts: list[int], dice: _Dice) -> list[tuple[range, int]]:
        """Return the stretches to leave out, each with its marker. They don't overlap, and the last comes first."""
        if kind == "blanks":
            words = [*map(range, starts, [*starts[1:], len(passage.ids)])]
            count = 1 + dice.below(int(_MOST_BLANKS * len(words)))
            wanted = [(words[dice.below(len(words))], BLANK) for _ in range(count)]
        else:
            wanted = [(_stretch(passage, starts, dice), GAP)]
            while dice.uniform() < _MORE_GAPS:
                wanted.append((_stretch(passage, starts, dice), GAP))

        holes: list[tuple[range, int]] = []
        for hole, marker in wanted:
            apart = all(hole.stop <= other.start or other.stop <= hole.start for other, _ in holes)
            if apart and len(hole) <= LONGEST_GAP:
                holes.append((hole, marker))
        return sorted(holes, key=lambda hole: -hole[0].start)

    def __call__(self, passages: Sequence[Passage], seed: int) -> Exercises:
        """Return an exercise for each passage, with its pieces between the base's start and end tokens."""
        dice = _Dice(seed)
        shape = (len(passages), 2 + max(len(passage.ids) for passage in passages))
        pieces = np.full(shape, PADDING)
        free = np.zeros(shape, bool)
        opens_word = np.zeros(shape, np.int64)
        markers = np.full(shape, ONE_PIECE)
        sizes = np.ones(shape, np.int64)

        for row, passage in enumerate(passages):
            ids = list(passage.ids)
            starts = self._word_starts(ids)
            is_one_sentence = len(passage.bounds) == 2
            shares = _SHARES_ALONE if is_one_sentence else _SHARES_LONGER
            kind = _KINDS[bisect_right(shares[:-1], dice.uniform())]
            if kind in ("whole", "stretch"):
                # Some pieces are to be written. Column 0 has the start token, so each position moves up by 1.
                stretch = range(len(ids)) if kind == "whole" else _stretch(passage, starts, dice)
                free[row, 1 + stretch.start : 1 + stretch.stop] = True
                opens_word[row, [1 + at for at in (*starts, len(ids))]] = 1
            else:
                # Each hole becomes one mask, and its number of pieces is to be told.
                marks = [(ONE_PIECE, 1)] * len(ids)
                for hole, marker in self._holes(kind, passage, starts, dice):
                    ids[hole.start : hole.stop] = [self._pieces.mask]
                    marks[hole.start : hole.stop] = [(marker, len(hole))]
                markers[row, 1 : 1 + len(ids)] = [marker for marker, _ in marks]
                sizes[row, 1 : 1 + len(ids)] = [size for _, size in marks]
            pieces[row, : 2 + len(ids)] = [self._pieces.start, *ids, self._pieces.end]
        return Exercises(*map(torch.from_numpy, (pieces, free, opens_word.cumsum(1), markers, sizes)))
