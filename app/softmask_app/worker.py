"""The one thread on which the app runs its models, and the bounded line of visitors who wait for it.

Every thread that calls PyTorch gets its own team of OpenMP threads. With more of those than cores, even idle
ones, generation takes about half as long again.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from softmask import InputError, Progress

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
MAX_WAITING = 40
_SECONDS_A_REPORT = 0.4


class Stopped(Exception):
    """The visitor asked for it, or left."""


@dataclass(frozen=True)
class Visitor:
    """`show` takes the share that is done, and words. An answer is no longer `wanted` once they have asked anew."""

    session: str | None = None
    show: Callable[[float, str], object] = lambda share, words: None
    wanted: Callable[[], bool] = lambda: True


@dataclass(eq=False)
class _Turn:
    asker: Visitor
    done: float = 0
    told_to_stop: bool = False

    @property
    def stopped(self) -> bool:
        return self.told_to_stop or not self.asker.wanted()


# The visitor whose request this thread is serving.
visitor: ContextVar[Visitor | None] = ContextVar("visitor", default=None)
_worker = ThreadPoolExecutor(1, "models")
_line: list[_Turn] = []
_lock = threading.Lock()
_running: ContextVar[_Turn] = ContextVar("running")


def checkpoint(progress: Progress) -> None:
    """For work on the worker to call often. It notes how far the work is, and stops it if that was asked."""
    turn = _running.get()
    turn.done = progress.step / progress.steps
    if turn.stopped:
        raise Stopped


def stop(session: str | None) -> None:
    with _lock:
        for turn in _line:
            turn.told_to_stop |= session is not None and turn.asker.session == session


def on_worker(work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """Wait in line, and do `work`. Meanwhile the visitor sees their place, and then the progress."""
    asker = visitor.get() or Visitor()
    turn = _Turn(asker)

    def take_turn() -> Result:
        _running.set(turn)
        return work(*args, **kwargs)

    with _lock:
        if len(_line) >= MAX_WAITING:
            raise InputError(
                f"The model is busy: {MAX_WAITING} requests are waiting already. Please try again in a minute. "
                "The Importance tab needs no place in line."
            )
        future = _worker.submit(take_turn)
        _line.append(turn)
    try:
        while not wait([future], _SECONDS_A_REPORT).done:
            if turn.stopped and future.cancel():
                raise Stopped
            with _lock:
                ahead = _line.index(turn)
            asker.show(turn.done, f"Waiting, with {ahead} ahead of you" if ahead else "Working")
        if turn.stopped:  # Work without a checkpoint runs to its end.
            raise Stopped
        return future.result()
    finally:
        with _lock:
            _line.remove(turn)
