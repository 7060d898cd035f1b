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
_MORE_GAPS = 0.25
_MAY_HAVE_SENTENCES = re.compile(r"[^\w\s,]\s|[。！？]")


class Passage(NamedTuple):
    """A text's pieces. `bounds` has the piece at which each sentence starts, and then the number of pieces."""

    ids: list[int]
    bounds: list[int]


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
    """Random numbers for many small choices, which Python's own arithmetic makes faster than numpy's calls."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._ready: list[float] = []

    def uniform(self) -> float:
        if not self._ready:
            self._ready = self._random.random(4096).tolist()
        return self._ready.pop()

    def below(self, count: int) -> int:
        return int(self.uniform() * count)


def _stretch(passage: Passage, word_starts: list[int], dice: _Dice) -> range:
    """Choose some words of one sentence: all of it, its end, its beginning, or any part."""
    sentences = len(passage.bounds) - 1
    number = sentences - 1 if dice.uniform() < 0.5 else dice.below(sentences)
    start, stop = passage.bounds[number : number + 2]
    cuts = [start, *(at for at in word_starts if start < at < stop), stop]
    first = dice.below(len(cuts) - 1)
    last = first + 1 + dice.below(len(cuts) - 1 - first)

    shape = dice.uniform()
    if sentences > 1 and dice.uniform() < 0.55:
        return range(start, stop)
    if shape < 0.45:
        return range(cuts[first], stop)
    if shape < 0.55:
        return range(start, cuts[last])
    if shape < 0.75:  # People often leave out only a word or two.
        last = min(last, first + 1 + dice.below(3))
    return range(cuts[first], cuts[last])


class Setter:
    """Sets an exercise on each passage of a batch."""

    def __init__(self, pieces: Pieces) -> None:
        self._pieces = pieces
        self._starts_with_letter = [spelling[:1].isalnum() or not spelling for spelling in pieces.spellings]
        self._ends_with_letter = [spelling[-1:].isalnum() or not spelling for spelling in pieces.spellings]
        self._negation = pieces.of("n't")[0]

    def _word_starts(self, ids: list[int]) -> list[int]:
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
        """Return the exercises, each between the base's start and end tokens."""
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
            shares = _SHARES_ALONE if len(passage.bounds) == 2 else _SHARES_LONGER
            kind = _KINDS[bisect_right(shares[:-1], dice.uniform())]
            if kind in ("whole", "stretch"):
                stretch = range(len(ids)) if kind == "whole" else _stretch(passage, starts, dice)
                free[row, 1 + stretch.start : 1 + stretch.stop] = True
                opens_word[row, [1 + at for at in (*starts, len(ids))]] = 1
            else:
                marks = [(ONE_PIECE, 1)] * len(ids)
                for hole, marker in self._holes(kind, passage, starts, dice):
                    ids[hole.start : hole.stop] = [self._pieces.mask]
                    marks[hole.start : hole.stop] = [(marker, len(hole))]
                markers[row, 1 : 1 + len(ids)], sizes[row, 1 : 1 + len(ids)] = zip(*marks, strict=True)
            pieces[row, : 2 + len(ids)] = [self._pieces.start, *ids, self._pieces.end]
        return Exercises(*map(torch.from_numpy, (pieces, free, opens_word.cumsum(1), markers, sizes)))
