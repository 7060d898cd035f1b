"""Turning the passes, steps and frames of a request into the reports that `on_progress` gets."""

import math
import time
from collections.abc import Sequence

from softmask.samples.sample import Frame
from softmask.support.progress import Progress, Report
from softmask.text.spacing import detokenize


class Reporter:
    """Keeps count of one request's work, which is `steps` steps in all, and reports each change."""

    def __init__(self, steps: int, on_progress: Report) -> None:
        self._steps = steps
        self._on_progress = on_progress
        self._began = time.perf_counter()
        self._done = 0
        self._tokens = 0
        self._frames: tuple[Frame, ...] = ()
        self._given: tuple[bool, ...] = ()
        self._draft = ""

    def passing(self, tokens: int) -> None:
        """Note that a network is about to read `tokens` tokens."""
        self._tokens += tokens
        self._report()

    def stepped(self, runs: int) -> None:
        """Note that `runs` runs each took a step."""
        self._done += runs
        self._report()

    def framed(self, frame: Frame, given: Sequence[bool]) -> None:
        """Note the newest frame of the first run. It goes out with the next report."""
        # A batch that ran out of memory starts again.
        self._frames = (*(earlier for earlier in self._frames if earlier.t > frame.t), frame)
        self._given = tuple(given)
        self._draft = detokenize([token or "___" for token in frame.tokens])

    def _report(self) -> None:
        seconds = time.perf_counter() - self._began
        seconds_left = seconds / self._done * (self._steps - self._done) if self._done else math.nan
        progress = Progress(
            step=self._done,
            steps=self._steps,
            seconds_left=seconds_left,
            dev_loss=None,
            draft=self._draft,
            frames=self._frames,
            given=self._given,
            tokens=self._tokens,
        )
        self._on_progress(progress)
