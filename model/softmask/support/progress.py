"""The reports that training and generation give while they run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    """A report of how far some work has come. One with 0 `steps` is only a message."""

    step: int
    steps: int
    seconds_left: float
    dev_loss: float | None  # The latest one that was measured.
    message: str | None = None  # News that is worth keeping.
    samples: tuple[str, ...] = ()  # Some sentences by the model that is being trained, as it now is.
    # The next three follow the first candidate of the first sample, while a diffusion model generates.
    draft: str = ""  # Its newest frame as text, with ___ for each mask.
    frames: tuple[Any, ...] = ()  # Each of its `Frame`s so far.
    given: tuple[bool, ...] = ()  # Which of its positions a control fixed.
    tokens: int = 0  # How many tokens the networks have read for this request.


Report = Callable[[Progress], None]


def news(message: str | None, step: int = 0, steps: int = 0) -> Progress:
    """Return a report that carries a message, and no estimate of the time left."""
    return Progress(step, steps, math.nan, None, message)


def ignore(progress: object) -> None:
    """Do nothing with a report. This is the default for a caller who wants none."""
