"""The first half of a rewrite: the forward process on the user's sentence, up to the time where sampling starts."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import send
from softmask.diffusion.forward import buckets_of
from softmask.diffusion.process import Diffusion
from softmask.diffusion.samplers.run import Start
from softmask.diffusion.schedule import Schedule
from softmask.samples.sample import Frame, Position
from softmask.text.statistics import Statistics
from softmask.text.tokens import Slots

_FRAMES = 12


class Rewrite(NamedTuple):
    """`frames` lead from t = 0 to the start of sampling. `slots` keeps the words that show but couldn't be written."""

    tokens: Sequence[str]
    buckets: list[int]
    frames: tuple[Frame, ...]
    slots: Slots

    @classmethod
    def of(
        cls, model: Diffusion, statistics: Statistics, tokens: Sequence[str], strength: float, schedule: Schedule
    ) -> Self:
        buckets = buckets_of(model, statistics, tokens, np.random.default_rng(0))
        times = torch.linspace(0, max(1, strength * schedule.horizon), _FRAMES).round().unique()
        levels = schedule.signal(times[:, None], torch.tensor(buckets)).tolist()
        rows = (tuple(map(Position, tokens, row, (bucket + 1 for bucket in buckets))) for row in levels)
        frames = tuple(map(Frame, times.int().tolist(), rows))
        writable = set(model.vocabulary.encode(tokens)) - set(model.barred.tolist())
        shown = zip(frames[-1].tokens, model.vocabulary.encode(tokens), strict=True)
        return cls(tokens, buckets, frames, [None if number in writable else word for word, number in shown])


def start_of(model: Diffusion, rewrites: Sequence[Rewrite]) -> Start:
    """For rewrites of one strength."""
    ids = model.denoiser.encode([rewrite.tokens for rewrite in rewrites]).ids
    buckets = pad_sequence([torch.tensor(rewrite.buckets) for rewrite in rewrites], batch_first=True)
    return Start(ids, send(buckets, model.device), rewrites[0].frames[-1].t)
