"""Keeping every step of a run, as the frames that the player shows and as arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar, overload

import numpy as np
import torch
from torch import Tensor

from softmask.diffusion.alphabet import Alphabet, Blueprint
from softmask.diffusion.corrections import at
from softmask.samples.arrays import Arrays
from softmask.samples.sample import Candidate, Frame, Position
from softmask.text.retyping import as_typed

# A position lists this many candidates.
TOP = 5
# These may add to a word's score while it is drawn.
ADDED = ("steering", "guidance", "rarity", "echo", "revision")
Array = TypeVar("Array", Tensor, np.ndarray)


class Moment(NamedTuple, Generic[Array]):
    """What a run holds after a step. Each part is a tensor (batch, position, ...), or one row's array."""

    ids: Array
    signal: Array
    buckets: Array
    overruled: Array  # Whether a ban changed the word.
    added: Array  # (..., ADDED), in nats.
    confidence: Array  # The probability of the word in `ids`.
    entropy: Array
    top_probabilities: Array  # (..., TOP)
    top_ids: Array  # (..., TOP)
    probabilities: Array | None = None  # (..., vocabulary), only on request.
    latents: Array | None = None  # (..., latent), only on request.


def described(ids: Tensor, probabilities: Tensor) -> dict[str, Any]:
    """Return the parts of a `Moment` that sum up the `probabilities` (..., vocabulary) from which `ids` were drawn."""
    top = probabilities.topk(min(TOP, probabilities.shape[-1] - 1))
    logs = probabilities.clamp_min(torch.finfo(probabilities.dtype).tiny).log()
    return {
        "confidence": at(probabilities, ids),
        "entropy": -(probabilities * logs).sum(-1),
        "top_probabilities": top.values,
        "top_ids": top.indices,
    }


def by_row(moments: Sequence[Moment[Tensor]], widths: Mapping[int, int]) -> list[list[Moment[np.ndarray]]]:
    """Read a batch's moments back from the device. Return those of some rows, each cut to its number of positions."""
    parts = [torch.stack(part, 1).cpu().numpy() for part in zip(*moments, strict=True) if part[0] is not None]
    return [[*map(Moment, *(part[row, :, :width] for part in parts))] for row, width in widths.items()]


class Word(NamedTuple):
    """A token, its first slot, and the run's positions that spell it. A given word has no such positions."""

    token: str
    slot: int
    positions: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Recording(Sequence[Frame]):
    """The frames of one run, one for each of its `times`. Each is built only when it is read."""

    times: list[int]
    moments: Sequence[Moment[np.ndarray]] = field(repr=False)  # One for each time but the first.
    alphabet: Alphabet = field(repr=False)
    plan: Blueprint = field(repr=False)
    first: Frame | None = None  # The first frame, unless that is pure noise.
    # What was typed in the places of the written words: see `as_typed`.
    source: Sequence[str] = field(default=(), repr=False)
    breaks: Mapping[int, str] = field(default_factory=dict, repr=False)
    banned: str = ""  # What a banned word is called in a note.
    notes: Mapping[int, str] = field(default_factory=dict)  # For some frames, by their numbers.
    finished: bool = True

    def __len__(self) -> int:
        return len(self.times)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    @overload
    def __getitem__(self, index: int) -> Frame: ...

    @overload
    def __getitem__(self, index: slice) -> list[Frame]: ...

    def __getitem__(self, index: int | slice) -> Frame | list[Frame]:
        chosen = range(len(self))[index]
        return self._frame(chosen) if isinstance(chosen, int) else [self._frame(number) for number in chosen]

    @cached_property
    def words(self) -> list[Word]:
        """The words at the last moment."""
        ids = self.moments[-1].ids.tolist() if self.moments else self.plan.ids
        spelled = self.alphabet.vocabulary.words
        return [
            Word(given, slot) if given else Word(spelled[ids[slot]], slot, (slot,))
            for slot, given in enumerate(self.plan.slots)
        ]

    @property
    def tokens(self) -> list[str]:
        """The finished text."""
        return self._as_typed([word.token for word in self.words])

    @property
    def given(self) -> list[bool]:
        """Which words the run could not change."""
        return [not word.positions for word in self.words]

    def arrays(self) -> Arrays:
        """Return the run's numbers, with a row for each frame but the first."""
        stacked = Moment(*(np.stack(part) for part in zip(*self.moments, strict=True) if part[0] is not None))
        token_of = np.zeros(len(self.plan.positions), np.int64)
        given_at = {position.slot: number for number, position in enumerate(self.plan.positions)}
        for number, word in enumerate(self.words):
            own = word.positions or ([given_at[word.slot]] if word.slot in given_at else [])
            token_of[list(own)] = number
        return Arrays(
            times=np.array(self.times[1:]),
            ids=stacked.ids,
            signal=stacked.signal,
            entropy=stacked.entropy,
            token_of=token_of,
            vocabulary=self.alphabet.vocabulary.words,
            probabilities=stacked.probabilities,
            latents=stacked.latents,
        )

    def _as_typed(self, tokens: Sequence[str]) -> list[str]:
        """Return one token for each of the `words`, with the spacing that was typed."""
        starts = {word.slot: number for number, word in reversed(list(enumerate(self.words)))}
        breaks = {starts[slot]: space for slot, space in self.breaks.items() if slot in starts}
        return as_typed(tokens, self.source, breaks)

    def _held(self, word: Word, ids: list[int]) -> str:
        """Return what a word's positions spell while they hold `ids`."""
        return self.alphabet.vocabulary.words[ids[word.slot]] if word.positions else word.token

    def _buckets(self, held: Sequence[str], moment: Moment[np.ndarray]) -> list[int]:
        """Return the bucket of each word, from 0."""
        return list(moment.buckets.tolist())

    def _candidates(self, held: Candidate, position: int, moment: Moment[np.ndarray]) -> tuple[Candidate, ...]:
        """Return the likeliest words at a position."""
        words = (self.alphabet.vocabulary.words[word] for word in moment.top_ids[position].tolist())
        return tuple(map(Candidate, words, moment.top_probabilities[position].tolist()))

    def _added(self, positions: tuple[int, ...], number: int) -> tuple[tuple[str, float], ...]:
        """Return what was added to a word's score, if frame `number` is the first in a row to show that word."""
        moment = self.moments[number - 1]
        if number > 1:
            before = self.moments[number - 2]
            is_same = all(before.ids[own] == moment.ids[own] for own in positions)
            if is_same and not _bare(positions, before).masked:
                return ()
        sums = moment.added[list(positions)].sum(0).tolist()
        return tuple((name, nats) for name, nats in zip(ADDED, sums, strict=True) if nats)

    def _position(self, word: Word, held: str, bucket: int, number: int) -> Position:
        """Return one word of frame `number`."""
        if not word.positions:
            return Position(held, 1.0, bucket + 1)
        moment = self.moments[number - 1]
        bare = _bare(word.positions, moment)
        candidates = self._candidates(Candidate(str(held), bare.confidence or 0), word.positions[0], moment)
        was_overruled = any(moment.overruled[own] for own in word.positions)
        note = f"The model first chose {self.banned}, and a ban changed it." if was_overruled else ""
        added = () if bare.masked else self._added(word.positions, number)
        return Position(held, bare.signal, bucket + 1, bare.confidence, candidates, note, added)

    def _frame(self, number: int) -> Frame:
        if number == 0:
            pairs = zip(self.words, self.tokens if self.moments else (word.token for word in self.words), strict=True)
            positions = (Position(None, 0.0) if word.positions else Position(token, 1.0) for word, token in pairs)
            return self.first or Frame(self.times[0], tuple(positions))
        moment = self.moments[number - 1]
        ids = moment.ids.tolist()
        held = self._as_typed([self._held(word, ids) for word in self.words])
        parts = zip(self.words, held, self._buckets(held, moment), strict=True)
        positions = (self._position(word, token, bucket, number) for word, token, bucket in parts)
        return Frame(self.times[number], tuple(positions), note=self.notes.get(number, ""))


def _bare(positions: tuple[int, ...], moment: Moment[np.ndarray]) -> Position:
    """Return a word's signal, which is the weakest of its positions', and its confidence, which is their product."""
    signal = min(moment.signal.item(own) for own in positions)
    return Position(None, signal, confidence=math.prod(moment.confidence.item(own) for own in positions))
