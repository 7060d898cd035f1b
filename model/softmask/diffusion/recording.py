"""Keeping every step of a run, as the frames that the player shows."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import overload

import numpy as np
import torch

from softmask.diffusion.samplers.run import Run, Step
from softmask.samples.sample import Candidate, Frame, Position
from softmask.text.retyping import as_typed
from softmask.text.tokens import Slots

TOP = 5


class Frames(Sequence[Frame]):
    """A run's frames, one for each of its `times`. Each is built only when it is read."""

    times: list[int]

    @abstractmethod
    def frame(self, number: int) -> Frame: ...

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
        return self.frame(chosen) if isinstance(chosen, int) else [self.frame(number) for number in chosen]


@dataclass(frozen=True, eq=False)
class Recording(Frames):
    """The frames of one run on whole words, from arrays of (step, position, ...)."""

    times: list[int]
    vocabulary: Sequence[str] = field(repr=False)
    slots: Slots = field(repr=False)
    arrays: Sequence[np.ndarray] = field(repr=False)
    # A rewrite doesn't start from pure noise.
    first: Frame | None = None
    # What was typed in the places of the written words: see `as_typed`.
    source: Sequence[str] = field(default=(), repr=False)
    breaks: Mapping[int, str] = field(default_factory=dict, repr=False)

    @property
    def tokens(self) -> list[str]:
        """The finished sentence."""
        return self._words(-1)

    def _words(self, step: int) -> list[str]:
        held = zip(self.slots, self.arrays[0][step], strict=True)
        return as_typed([given or self.vocabulary[word] for given, word in held], self.source, self.breaks)

    def frame(self, number: int) -> Frame:
        if self.first and number == 0:
            return self.first
        positions = []
        step = max(number - 1, 0)
        columns = zip(self._words(step), *(array[step].tolist() for array in self.arrays[1:]), strict=True)
        for given, (word, signal, bucket, confidence, top_p, top_ids) in zip(self.slots, columns, strict=True):
            if given:
                positions.append(Position(word, 1.0, bucket + 1 if number else None))
            elif number == 0:
                positions.append(Position(None, 0.0))
            else:
                top = tuple(Candidate(self.vocabulary[i], p) for i, p in zip(top_ids, top_p, strict=True))
                positions.append(Position(word, signal, bucket + 1, confidence, top))
        return Frame(self.times[number], tuple(positions))


def record(run: Run, steps: Iterable[Step], sentences: Sequence[Slots]) -> list[Recording]:
    """A recording for each of the run's `sentences`. Nothing is read back from the device until the last step."""
    words, kept = run.model.vocabulary.words, []
    for step in steps:
        ids, signal, _, probabilities = step
        confidence = probabilities.gather(-1, ids[..., None])[..., 0]
        kept.append((ids, signal, run.labels(step), confidence, *probabilities.topk(min(TOP, len(words) - 1))))
    arrays = [torch.stack(column, 1).cpu().numpy() for column in zip(*kept, strict=True)]
    return [
        Recording(run.times, words, slots, [array[row, :, : len(slots)] for array in arrays])
        for row, slots in enumerate(sentences)
    ]
