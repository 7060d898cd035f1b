"""How far each page's requests are.

Gradio would send every change to the browser, and a slow one freezes under them. Here the server only notes a change.
The browser asks, and asks again when it has drawn the answer.
"""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

# While work runs, a question stays open this long, or until a request begins or ends. It is looked at this often.
_OPEN_SECONDS = 0.5
_LOOK_SECONDS = 0.05
# A page is told of the arrival of this many of its latest requests.
_REMEMBERED = 32


@dataclass
class Status:
    """What the page says about one request, beside the element with the id `place`."""

    place: str | None
    share: float = 0
    words: str = "Working"

    def show(self, share: float, words: str) -> None:
        self.share = share
        self.words = words


@dataclass
class _Page:
    running: dict[object, Status] = field(default_factory=dict)
    # The times of its latest requests, on the browser's clock. They may arrive in any order.
    arrived: deque[float] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))


_pages: dict[str | None, _Page] = {}


@contextmanager
def reported(session: str | None, asked: float, place: str | None) -> Iterator[Status]:
    """Keep the status of the request that a browser made at the time `asked`, for as long as the request runs."""
    page = _pages.setdefault(session, _Page())
    key = object()
    page.running[key] = Status(place)
    page.arrived.append(asked)
    try:
        yield page.running[key]
    finally:
        del page.running[key]


def forget(session: str | None) -> None:
    _pages.pop(session, None)


async def news(session: str | None) -> dict[str, Any]:
    """Return the statuses of a session's requests, after a short wait if any is running. The wait holds no thread."""
    page = _pages.get(session, _Page())
    before = list(page.running)
    deadline = time.monotonic() + _OPEN_SECONDS
    while before and before == list(page.running) and time.monotonic() < deadline:
        await asyncio.sleep(_LOOK_SECONDS)
    arrived = list(page.arrived)  # Taken first, so that a request which arrives in between is asked about again.
    return {"running": [asdict(status) for status in list(page.running.values())], "arrived": arrived}
