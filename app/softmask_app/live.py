"""A run on its way to the browser, while it is still being computed.

The worker only notes its frames in a `Feed`. The browser asks for those that it lacks, and asks again when it has dealt
with them, so a slow one is never sent more than it can take.
"""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Literal

from softmask import Frame, Progress

# `dropped` means that no result will come: the request failed, was stopped, or gave way to a later one.
State = Literal["running", "answered", "dropped"]
# Seconds that a question stays open: before the first frame, and after it, when only the share that is done may change.
_IN_LINE_SECONDS = 10.0
_RUNNING_SECONDS = 0.3
# A browser may ask about its request before that has arrived. It is looked for this often, and this long.
_ARRIVAL_PAUSE = 0.01
_ARRIVAL_SECONDS = 5.0


@dataclass(frozen=True)
class Draft:
    """The frames so far of a request's first run, which is one of its `candidates` for the first of its `samples`.

    Pieces join into words as they become known, so each frame has its own number of positions, and its own `given`.
    """

    state: State = "running"
    frames: Sequence[Frame] = ()
    given: Sequence[Sequence[bool]] = ()
    done: float = 0
    candidates: int = 1
    samples: int = 1


def _given_in(frame: Frame, progress: Progress) -> Sequence[bool]:
    """Return which of a frame's positions are given. A report says so only for its newest frame."""
    if len(frame.positions) == len(progress.given):
        return progress.given
    return [position.word is not None and position.confidence is None for position in frame.positions]


class Feed:
    """The latest `draft` of the request that a browser made at the time `asked`, on its own clock."""

    def __init__(self, asked: float) -> None:
        self.asked = asked
        self.draft = Draft()
        self._grown: Future[None] = Future()

    def _wake(self) -> None:
        waking = self._grown
        self._grown = Future()
        waking.set_result(None)

    def note(self, progress: Progress, done: float, candidates: int, samples: int) -> None:
        """Keep a report of the worker's. That takes no time worth counting, since nothing is encoded here."""
        known = self.draft.frames
        new = progress.frames[len(known) :]
        same_run = not known or progress.frames[:1] == known[:1]  # The system to compare with may report too.
        if new and same_run:
            given = [*self.draft.given, *(_given_in(frame, progress) for frame in new)]
            self.draft = Draft("running", progress.frames, given, done, candidates, samples)
            self._wake()
        else:
            self.draft = replace(self.draft, done=done)

    def end(self, state: State) -> None:
        self.draft = Draft(state)
        self._wake()

    async def after(self, count: int) -> Draft:
        """Return the draft once it has more than `count` frames or has ended, or else after a while."""
        grown = self._grown  # Taken first, so that a frame which comes in between still wakes us.
        if self.draft.state == "running" and len(self.draft.frames) <= count:
            await asyncio.wait([asyncio.wrap_future(grown)], timeout=_RUNNING_SECONDS if count else _IN_LINE_SECONDS)
        return self.draft


# The feed of each session's latest request.
_feeds: dict[str | None, Feed] = {}


def open_feed(session: str | None, asked: float) -> Feed:
    feed = Feed(asked)
    if _feeds.setdefault(session, feed).asked <= asked:  # Two requests can arrive out of order.
        _feeds[session] = feed
    return feed


def forget(session: str | None) -> None:
    _feeds.pop(session, None)


async def draft_after(session: str | None, asked: float, count: int) -> Draft:
    """Wait for news of a session's request, of which the browser has `count` frames. The wait holds no thread."""
    deadline = time.monotonic() + _ARRIVAL_SECONDS
    while time.monotonic() < deadline:
        feed = _feeds.get(session)
        if feed and feed.asked == asked:
            return await feed.after(count)
        if feed and feed.asked > asked:
            break
        await asyncio.sleep(_ARRIVAL_PAUSE)
    return Draft("dropped")
