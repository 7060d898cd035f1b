"""Running the sampler on outlines, and keeping every step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import overload

import numpy as np
import torch

from softmask.base.devices import send, without_denormals
from softmask.diffusion.process import Diffusion
from softmask.diffusion.sampler import SamplerSettings, Steer, sample, times
from softmask.samples.sample import Candidate, Frame, Position
from softmask.text.vocabulary import Vocabulary

TOP = 5


@dataclass(frozen=True)
class Start:
    """One sentence to generate: its length, its given words by position, and its own random numbers."""

    length: int
    words: Mapping[int, str]
    random: np.random.Generator


@dataclass(frozen=True, eq=False)
class Recording(Sequence[Frame]):
    """The frames of one run, built from arrays of (step, position, ...) only when they are read."""

    times: list[int]
    vocabulary: Sequence[str] = field(repr=False)
    given: Mapping[int, str] = field(repr=False)
    arrays: Sequence[np.ndarray] = field(repr=False)

    @property
    def tokens(self) -> list[str]:
        """The finished sentence."""
        return [self.given.get(at) or self.vocabulary[word] for at, word in enumerate(self.arrays[0][-1].tolist())]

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

    def _frame(self, number: int) -> Frame:
        positions = []
        columns = zip(*(array[max(number - 1, 0)].tolist() for array in self.arrays), strict=True)
        for position, (word, signal, bucket, confidence, top_p, top_ids) in enumerate(columns):
            if position in self.given:
                positions.append(Position(self.given[position], 1.0, bucket + 1 if number else None))
            elif number == 0:
                positions.append(Position(None, 0.0))
            else:
                top = tuple(Candidate(self.vocabulary[i], p) for i, p in zip(top_ids, top_p, strict=True))
                positions.append(Position(self.vocabulary[word], signal, bucket + 1, confidence, top))
        return Frame(self.times[number], tuple(positions))


@without_denormals()
def record(
    model: Diffusion,
    vocabulary: Vocabulary,
    starts: Sequence[Start],
    settings: SamplerSettings,
    steer: Steer | None = None,
    stepped: Callable[[int], None] = lambda runs: None,
) -> list[Recording]:
    """Generate all of `starts` as one padded batch."""
    lengths = torch.tensor([start.length for start in starts])
    valid = torch.arange(int(lengths.max())) < lengths[:, None]
    ids, given = torch.zeros_like(valid, dtype=torch.long), torch.zeros_like(valid)
    for row, start in enumerate(starts):
        ids[row, list(start.words)] = torch.tensor(vocabulary.encode(start.words.values()), dtype=torch.long)
        given[row, list(start.words)] = True
    ids, given, valid = (send(part, model.device) for part in (ids, given, valid))

    steps = []
    # Inference mode makes each call cheaper, but steering takes gradients.
    with torch.no_grad() if steer else torch.inference_mode():
        for step in sample(model, ids, given, valid, settings, [start.random for start in starts], steer):
            confidence = step.probabilities.gather(-1, step.ids[..., None])[..., 0]
            top = step.probabilities.topk(min(TOP, len(vocabulary) - 1))
            steps.append((step.ids, step.signal, step.buckets, confidence, *top))
            stepped(len(starts))
    arrays = [torch.stack(column, 1).cpu().numpy() for column in zip(*steps, strict=True)]
    grid = times(model.schedule.horizon, settings)
    return [
        Recording(grid, vocabulary.words, start.words, [array[row, :, : start.length] for array in arrays])
        for row, start in enumerate(starts)
    ]
