"""What a diffusion run starts from: pure noise, a text that was noised part of the way, or a frame of another run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from softmask.controls.avoid import folded
from softmask.controls.control import Outline
from softmask.core.samplers import State, pure_noise
from softmask.core.schedule import Schedule
from softmask.diffusion.alphabet import Blueprint
from softmask.diffusion.forward import buckets_of
from softmask.diffusion.model import Diffusion
from softmask.diffusion.recording import Recording
from softmask.diffusion.run import Reversal
from softmask.runtime.request import Request
from softmask.runtime.systems.system import Job
from softmask.samples.sample import Frame, Origin, Position
from softmask.support.threads import Stepped
from softmask.text.statistics import Statistics
from softmask.text.tokens import Slots

_NOISING_FRAMES = 12


@dataclass(frozen=True)
class Departure:
    """The start of a run that doesn't start from pure noise. Each of its lists has one entry for each word."""

    frame: Frame  # The run's first frame.
    slots: Slots  # The words that the run can't change, and None for the others.
    source: Sequence[str]  # The text whose spacing is kept.
    given: list[bool]  # Which words a sample marks as fixed by the user.
    t: int  # The time at which the steps begin.
    noising: tuple[Frame, ...] = ()  # A rewrite's way up to `frame`.
    skipped: int = 0  # The steps that a fork has already taken.
    origin: Origin | None = None  # Where a fork's random numbers come from.


class Draft(NamedTuple):
    """A job that is ready to run: its layout, the number of its steps, and its start unless that is pure noise."""

    job: Job
    plan: Blueprint
    steps: int
    departure: Departure | None = None


class Batch:
    """Some drafts that run together, with all that they share. Its methods report to whoever watches the request."""

    def __init__(self, drafts: Sequence[Draft], request: Request, how: Reversal, stepped: Stepped) -> None:
        self.drafts = drafts
        self.request = request
        self.how = replace(how, settings=replace(how.settings, steps=drafts[0].steps))
        self.outline = drafts[0].job.outline
        self.departure = drafts[0].departure
        self.skipped = self.departure.skipped if self.departure else 0
        self.steps = drafts[0].steps - self.skipped
        # The paper chooses among steered candidates by MBR, and by nothing else.
        self.by_mbr_alone = bool(self.outline.goal) and request.steering == "paper"
        self._stepped = stepped
        rows = (row for row, draft in enumerate(drafts) if draft.job.is_watched and request.framed)
        self.watched = next(rows, None)

    def report_step(self, number: int) -> None:
        """Say that step `number`, from 1, is done. A short run still counts up to the steps that were asked for."""
        asked = self.request.steps
        self._stepped(len(self.drafts) * (number * asked // self.steps - (number - 1) * asked // self.steps))

    def report_frames(self, row: int, recording: Recording, frames: slice) -> None:
        """Show some frames of a row, if that is the one that is watched."""
        if self.request.framed and row == self.watched:
            departure = self.drafts[row].departure
            for frame in recording[frames]:
                self.request.framed(frame, departure.given if departure else recording.given)


def noising_of(model: Diffusion, statistics: Statistics, outline: Outline, schedule: Schedule) -> tuple[Frame, ...]:
    """Return the first half of a rewrite: the forward process on the user's text, up to where sampling starts."""
    tokens = outline.source
    buckets = torch.tensor(buckets_of(model, statistics, tokens, np.random.default_rng(0)))
    times = torch.linspace(0, max(1, outline.strength * schedule.horizon), _NOISING_FRAMES).round().unique()
    signal = schedule.signal(times[:, None], buckets)  # (frame, position)

    # A locked word is never noised. One that is to be avoided has turned into noise by the end.
    signal[:, sorted(outline.locked)] = 1
    if outline.strength:
        avoided = [position for position, word in enumerate(tokens) if folded(word) in outline.avoided]
        signal[:, avoided] *= 1 - times[:, None] / times[-1]

    rows = (tuple(map(Position, tokens, levels, (buckets + 1).tolist())) for levels in signal.tolist())
    return tuple(map(Frame, times.int().tolist(), rows))


def first_state(model: Diffusion, drafts: Sequence[Draft]) -> State:
    """Return the state from which a batch starts. Its drafts all have a departure at one time, or all have none."""
    alphabet = model.alphabet
    texts = alphabet.texts([draft.plan for draft in drafts])
    if not (first := drafts[0].departure):
        return pure_noise(texts, model.schedule)

    ids = []
    levels = []
    for _, plan, _, departure in drafts:
        assert departure
        held = [departure.frame.positions[position.slot] for position in plan.positions]
        ids.append([alphabet.id_of(position.word or "") for position in held])
        levels.append([position.signal for position in held])
    signal = alphabet.padded(levels, dtype=torch.float).masked_fill(texts.given, 1.0)
    return State(first.t, texts.holding(alphabet.padded(ids)), signal)
