"""Running batches side by side, each on one CPU thread.

The networks are so small that threads which share one operation spend much of their time waiting for each other.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

import torch

from softmask.support.passes import current_watcher, watched_by

Result = TypeVar("Result")
# This is told how many runs took a step.
Stepped = Callable[[int], None]
# Held while a lane's thread count is also PyTorch's default for new threads.
_lock = threading.Lock()


class _Abandoned(Exception):
    """The error that ends a thread's work when nobody waits for its result any more."""


def threads() -> int:
    """Return how many threads PyTorch may use for work that is started on this one."""
    with _lock:
        return torch.get_num_threads()


def _narrow(default: int) -> None:
    """Make PyTorch compute on this thread alone, and keep its `default` number of threads for all later ones."""
    with _lock:
        torch.get_num_threads()  # A thread's first use would overwrite its count.
        torch.set_num_threads(1)
        # That call also changed the default, so another thread puts it back.
        restore = threading.Thread(target=torch.set_num_threads, args=(default,))
        restore.start()
        restore.join()


def side_by_side(works: Sequence[Callable[[Stepped], Result]], stepped: Stepped) -> list[Result]:
    """Run the works on one thread each, and return their results in order.

    `stepped` and the watcher of passes are called on this thread. An error here or in any lane stops them all.
    """
    news: SimpleQueue[Callable[[], None] | Future[Result]] = SimpleQueue()
    over = threading.Event()
    count = threads()
    watcher = current_watcher()

    def report(listener: Callable[[int], None], number: int) -> None:
        """Pass a number to a listener on the calling thread, or end this work if that thread has stopped."""
        if over.is_set():
            raise _Abandoned
        news.put(partial(listener, number))

    def in_lane(work: Callable[[Stepped], Result]) -> Result:
        with watched_by(partial(report, watcher)):
            return work(partial(report, stepped))

    pool = ThreadPoolExecutor(count, "lane", _narrow, (count,))
    try:
        futures = [pool.submit(in_lane, work) for work in works]
        for future in futures:
            future.add_done_callback(news.put)
        for _ in futures:
            while not isinstance(item := news.get(), Future):
                item()
            item.result()
        return [future.result() for future in futures]
    finally:
        over.set()
        pool.shutdown(cancel_futures=True)
