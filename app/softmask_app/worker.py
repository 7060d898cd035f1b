"""The one thread on which the app runs its models, and the line of visitors who wait for it.

Every thread that calls PyTorch gets its own team of OpenMP threads. With more of those than cores, even idle
ones, generation takes about half as long again. But two cores write two sentences side by side sooner than one after
the other. So when a crowd waits with requests that allow it, the worker hands each core a request of its own.

The line is a fair queue (Golestani, 1994). A request is due when it would end if each visitor had a worker of their
own, and the one due first goes first. So short requests pass long ones, visitors take turns, and nobody waits for ever.
"""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any, ParamSpec, TypeVar

from softmask import InputError, Progress, side_by_side, threads
from softmask_app.live import Feed

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
MAX_WAITING, MAX_EACH = 120, 6
# Seconds between two looks at a turn, and at least between two reports of a place in line.
_LOOK_SECONDS = 0.25
_PLACE_SECONDS = 1.0
# The cost of work that is always short.
_SMALL_COST = 0.2
_LOADING_COST = 5.0
# Seconds of work without a network that may be done outside the line.
_LIGHT_COST = 0.1


class Stopped(Exception):
    """The visitor asked for it, or left."""


@dataclass(frozen=True)
class Visitor:
    """`show` takes the share that is done, and words. An answer is `wanted` until they stop, ask anew or leave.

    A visitor who watches a run while it is computed has a `feed`.
    """

    session: str | None = None
    show: Callable[[float, str], object] = lambda share, words: None
    wanted: Callable[[], bool] = lambda: True
    feed: Feed | None = None


@dataclass(eq=False)
class _Turn:
    asker: Visitor
    work: Callable[[], Any]
    due: float
    one_core: bool
    answer: Future[Any] = field(default_factory=Future)
    done: float = 0


class _Line:
    """`_clock` is when the turn that began last was due."""

    def __init__(self) -> None:
        self._lock, self._clock = threading.Lock(), 0.0
        self._waiting: list[_Turn] = []
        self._running = 0

    def join(self, asker: Visitor, work: Callable[[], Any], cost: float, one_core: bool) -> _Turn:
        with self._lock:
            own = [turn.due for turn in self._waiting if asker.session and turn.asker.session == asker.session]
            if len(own) >= MAX_EACH:
                raise InputError(f"You have {MAX_EACH} requests waiting already. Let one end, or cancel it.")
            if len(self._waiting) >= MAX_WAITING:
                raise InputError(
                    f"The model is busy: {MAX_WAITING} requests are waiting already. Please try again in a minute. "
                    "The Importance tab needs no place in line."
                )
            turn = _Turn(asker, work, max([self._clock, *own]) + cost, one_core)
            self._waiting = sorted([*self._waiting, turn], key=attrgetter("due"))
            return turn

    def ahead_of(self, turn: _Turn) -> int:
        with self._lock:
            return self._waiting.index(turn) + self._running if turn in self._waiting else 0

    def leave(self, turn: _Turn) -> bool:
        """False if its work has begun."""
        with self._lock:
            if waits := turn in self._waiting:
                self._waiting.remove(turn)
            return waits

    def _serve(self, one_core: bool) -> bool:
        """Serve the first turn, and return whether there was one. On `one_core`, it must be a turn that allows it."""
        with self._lock:
            if not self._waiting or (one_core and not self._waiting[0].one_core):
                return False
            turn = self._waiting.pop(0)
            self._clock = turn.due
            self._running += 1
        _turn.set(turn)
        try:
            turn.answer.set_result(turn.work())
        except BaseException as error:
            turn.answer.set_exception(error)
        with self._lock:
            self._running -= 1
        return True

    def _serve_on_one_core(self, stepped: object) -> None:
        while self._serve(one_core=True):
            pass

    def serve_next(self) -> None:
        """Serve the first turn with all cores, or a crowd side by side."""
        cores = threads()
        with self._lock:
            is_crowd = 1 < cores == sum(turn.one_core for turn in self._waiting[:cores])
        if is_crowd:
            side_by_side([self._serve_on_one_core] * cores, lambda runs: None)
        else:
            self._serve(one_core=False)


# The turn that this thread is working on.
_turn: ContextVar[_Turn] = ContextVar("turn")
# The visitor whose request this thread is serving.
visitor: ContextVar[Visitor | None] = ContextVar("visitor", default=None)
_worker, _line = ThreadPoolExecutor(1, "models"), _Line()


def reached(done: float) -> None:
    """Note the share of the worker's work that is done, and stop the work if it is no longer wanted."""
    turn = _turn.get()
    turn.done = done
    if not turn.asker.wanted():
        raise Stopped


def checkpoint(progress: Progress, candidates: int = 1, samples: int = 1) -> None:
    """Take a model's report, on the worker. It may stop the work, and passes new frames on to a visitor who watches."""
    turn = _turn.get()
    reached(progress.step / progress.steps if progress.steps else turn.done)
    if feed := turn.asker.feed:
        feed.note(progress, turn.done, candidates, samples)


def in_line(work: Callable[[], Result], cost: float, one_core: bool = False, doing: str = "Working") -> Result:
    """Wait in line, and do `work` of about `cost` seconds. Meanwhile the visitor sees their place, then progress.

    Work that gives the same result on `one_core` as on all may run beside other such work.
    """
    asker = visitor.get() or Visitor()
    turn = _line.join(asker, work, cost, one_core)
    _worker.submit(_line.serve_next)
    told_at = -math.inf
    while not wait([turn.answer], _LOOK_SECONDS).done:
        if not asker.wanted() and _line.leave(turn):
            raise Stopped
        ahead = _line.ahead_of(turn)
        if not ahead:
            asker.show(turn.done, doing)
        elif time.monotonic() - told_at >= _PLACE_SECONDS:  # A whole class may wait, and every message costs time.
            asker.show(turn.done, f"Waiting, with {ahead} ahead of you")
            told_at = time.monotonic()
    if not asker.wanted():  # Work without a checkpoint runs to its end.
        raise Stopped
    result: Result = turn.answer.result()
    return result


def in_line_if_heavy(work: Callable[[], Result], cost: float) -> Result:
    """Do `work` that needs no network: at once if it is light, and otherwise in its turn."""
    return work() if cost <= _LIGHT_COST else in_line(work, cost)


def on_worker(work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """For work that is always short."""
    return in_line(partial(work, *args, **kwargs), _SMALL_COST)


def while_loading(work: Callable[[], Result]) -> Result:
    """Do `work` that loads a model, on the worker, so that no two visitors load it at once."""
    is_on_worker = _turn.get(None) is not None
    return work() if is_on_worker else in_line(work, _LOADING_COST, doing="Loading the model, which happens only once")
