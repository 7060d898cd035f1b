"""The one place that every pass of a network goes through, so that a request's work can be counted and stopped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")
# A watcher is told how many tokens the next pass reads. It stops the work by raising.
Watcher = Callable[[int], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def current_watcher() -> Watcher:
    """Return this thread's watcher, or one that does nothing."""
    return _watcher.get() or (lambda tokens: None)


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    """Tell `watcher` of every pass that this thread makes within the block."""
    previous = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(previous)


def one_pass(network: Callable[..., Result], *inputs: Any, tokens: int) -> Result:
    """Run `network` on `inputs`, which hold `tokens` tokens, unless the watcher stops it."""
    current_watcher()(tokens)
    return network(*inputs)
