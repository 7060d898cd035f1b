"""What a long job reports while it runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """The state after a step. `dev_loss` is the latest one, and `message` is news worth keeping.

    `samples` are sentences by the model as it is now. A report of 0 `steps` is only a message.

    While a diffusion model generates, `frames` has each `Frame` so far of its first sample's first candidate, and
    `given` marks the positions that a control fixed. `draft` is the newest frame as text, with ___ for each mask.
    `tokens` counts all that the networks have read for this request.
    """

    step: int
    steps: int
    seconds_left: float
    dev_loss: float | None
    message: str | None = None
    samples: tuple[str, ...] = ()
    draft: str = ""
    frames: tuple[Any, ...] = ()
    given: tuple[bool, ...] = ()
    tokens: int = 0


Report = Callable[[Progress], None]


def news(message: str | None, step: int = 0, steps: int = 0) -> Progress:
    return Progress(step, steps, math.nan, None, message)


def ignore(progress: object) -> None:
    """For a caller who wants no reports."""
