"""Keeping a run on pieces, as frames with one position for each word."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from softmask.core.second_look import Revision
from softmask.diffusion.blueprint import Blueprint
from softmask.diffusion.recording import TOP, Frames
from softmask.diffusion.samplers.run import Step
from softmask.diffusion.wording import Word, spelled, words_of
from softmask.samples.sample import CLEAR_SIGNAL, Candidate, Frame, Position, ranked
from softmask.text.pieces import Pieces
from softmask.text.retyping import as_typed

_OVERRULED = "The model first chose a word that is on its list of words unfit for a class, and a ban changed it."


class Moment(NamedTuple):
    """What a run holds at one time. The first axis of each part is the position."""

    ids: np.ndarray
    signal: np.ndarray
    confidence: np.ndarray
    top_probabilities: np.ndarray  # (position, top)
    top_ids: np.ndarray  # (position, top)
    overruled: np.ndarray  # Whether a ban changed the piece.


def _described(ids: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the probability of each of `ids`, and the likeliest pieces with theirs."""
    top = probabilities.topk(TOP)
    return probabilities.gather(-1, ids[..., None])[..., 0], top.values, top.indices


def moment_parts(step: Step, overruled: Tensor) -> tuple[Tensor, ...]:
    """Return the parts of a `Moment` for a whole batch. They stay on the device."""
    return step.ids, step.signal, *_described(step.ids, step.probabilities), overruled


def revised(before: Moment, revision: Revision) -> tuple[Moment, Moment]:
    """Return the moment at which a word is taken back, and the one at which it stands anew."""
    count = len(before.ids)
    holes = revision.taken_back[:count].cpu().numpy()
    ids = revision.ids[revision.taken_back]
    overruled = torch.full_like(ids, revision.banned, dtype=torch.bool)
    after = Moment(*(part.copy() for part in before))
    news = (ids, *_described(ids, revision.probabilities), overruled)
    for part, new in zip((after.ids, *after[2:]), news, strict=True):
        part[holes] = new.cpu().numpy()
    # Under the mask lies what the model is about to draw, as at any other step.
    return after._replace(signal=np.where(holes, 0, before.signal)), after


@dataclass(frozen=True, eq=False)
class PieceRecording(Frames):
    """The frames of one run. `moments` has one for each time but the first, and `notes` one for some frames.

    `buckets` ranks a text's words. Until the run is `finished`, a masked piece of a gap is shown as a word of its own.
    """

    times: list[int]
    moments: Sequence[Moment] = field(repr=False)
    pieces: Pieces = field(repr=False)
    plan: Blueprint = field(repr=False)
    buckets: Callable[[Sequence[str]], list[int]] = field(repr=False)
    notes: Mapping[int, str] = field(default_factory=dict)
    finished: bool = True
    # A rewrite doesn't start from pure noise.
    first: Frame | None = None
    # What was typed in the places of the written words: see `as_typed`.
    source: Sequence[str] = field(default=(), repr=False)
    breaks: Mapping[int, str] = field(default_factory=dict, repr=False)

    @cached_property
    def words(self) -> list[Word]:
        """The words at the last moment."""
        if not self.moments:
            count = len(self.plan.positions)
            return words_of(self.pieces, self.plan, [0] * count, [True] * count)
        last = self.moments[-1]
        hidden = None if self.finished else (last.signal < CLEAR_SIGNAL).tolist()
        return words_of(self.pieces, self.plan, last.ids.tolist(), hidden)

    @property
    def tokens(self) -> list[str]:
        """The finished text."""
        return self._as_typed([word.token for word in self.words])

    @property
    def given(self) -> list[bool]:
        """Which words a control fixed. A rewrite fixes none, though it needn't touch those that stay clean."""
        is_rewrite = bool(self.source) and bool(self.plan.positions)
        return [not (word.positions or is_rewrite) for word in self.words]

    def _as_typed(self, tokens: Sequence[str]) -> list[str]:
        starts = {word.slot: number for number, word in reversed(list(enumerate(self.words)))}
        breaks = {starts[slot]: space for slot, space in self.breaks.items() if slot in starts}
        return as_typed(tokens, self.source, breaks)

    def _held(self, word: Word, ids: list[int], last_ids: list[int]) -> str:
        """Return what a word's positions spell at some moment."""
        if all(ids[position] == last_ids[position] for position in word.positions):
            return word.token
        return spelled(self.pieces, ids, word.positions)

    def _position(self, word: Word, held: str, bucket: int, moment: Moment) -> Position:
        """A word has the weakest signal of its pieces, and the product of their probabilities."""
        if not word.positions:
            return Position(held, 1.0, bucket)
        own = list(word.positions)
        confidence = math.prod(moment.confidence[own].tolist())

        # The candidates are those for its first piece. The one that it holds stands for the whole word.
        first = own[0]
        candidates = [
            Candidate(str(held), confidence) if piece == moment.ids[first] else Candidate(self._shown(piece), chance)
            for piece, chance in zip(
                moment.top_ids[first].tolist(), moment.top_probabilities[first].tolist(), strict=True
            )
            if chance > 0
        ]
        note = _OVERRULED if moment.overruled[own].any() else ""
        return Position(held, float(moment.signal[own].min()), bucket, confidence, ranked(candidates), note)

    def _shown(self, piece: int) -> str:
        """Return a piece as a candidate. One that would go on with the word before it starts with a hyphen."""
        spelling = self.pieces.spellings[piece]
        return f"-{spelling}" if spelling[:1].islower() else spelled(self.pieces, [piece], [0])

    def frame(self, number: int) -> Frame:
        if number == 0:
            blank = Position(None, 0.0)
            tokens = self._as_typed([word.token for word in self.words])
            positions = (
                blank if word.positions else Position(token, 1.0)
                for word, token in zip(self.words, tokens, strict=True)
            )
            return self.first or Frame(self.times[0], tuple(positions))
        moment = self.moments[number - 1]
        ids = moment.ids.tolist()
        last_ids = self.moments[-1].ids.tolist()
        held = self._as_typed([self._held(word, ids, last_ids) for word in self.words])
        parts = zip(self.words, held, self.buckets(held), strict=True)
        positions = (self._position(word, token, bucket + 1, moment) for word, token, bucket in parts)
        return Frame(self.times[number], tuple(positions), note=self.notes.get(number, ""))
