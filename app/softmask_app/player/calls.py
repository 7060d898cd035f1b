"""What a stage asks of the server by itself, outside Gradio's queue: an export, and the new frames of a live run."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gradio as gr
from anyio import from_thread

from softmask import InputError
from softmask_app import live
from softmask_app.export import latex, page, pictures
from softmask_app.export.timeline import words_by_time
from softmask_app.names import with_titles
from softmask_app.player import data
from softmask_app.player.held import readable
from softmask_app.reel import Lane, Reel
from softmask_app.tabs.wiring import serving_component, stop_requests
from softmask_app.worker import Stopped, in_line, in_line_if_heavy, reached

# Roughly the seconds that an export takes for each position of each frame. A GIF takes some for each frame too.
_SECONDS_A_CELL = 1e-5
_GIF_SECONDS_A_CELL = 1e-4
_GIF_SECONDS_A_FRAME = 0.01
# One answer about a live run holds about this many positions at most.
_LIVE_CELLS = 3000


def answering(function: Callable[[data.Json], data.Json]) -> Callable[..., data.Json]:
    """Make a server function that takes its turn as its visitor's, obeys Stop, and answers bad input with words."""

    def guarded(asked: Any, request: gr.Request) -> data.Json:
        try:
            with readable():
                session = from_thread.run(request.json)["session_hash"]  # Gradio doesn't pass it on by itself.
                with serving_component(session, float(asked["asked"])):
                    return function(asked)
        except InputError as error:
            return {"error": with_titles(str(error))}
        except Stopped:
            return {"error": "Stopped."}

    guarded.__name__ = function.__name__
    return guarded


async def stop(asked: Any, request: gr.Request) -> data.Json:
    """Do what the page's Stop button does, for the inspector's own."""
    try:
        with readable():
            stop_requests(str((await request.json())["session_hash"]), float(asked["asked"]))
    except InputError as error:
        return {"error": with_titles(str(error))}
    return {"stopped": True}


def cost_of_drawing(reel: Reel) -> float:
    return reel.cells * _SECONDS_A_CELL


def exported(reel: Reel, verdicts: Sequence[data.Json], kind: str, t: int, noising: bool) -> bytes:
    """Return a reel as a file of this `kind`. An SVG shows the moment that `t` and `noising` name."""
    if kind == "gif":
        cost = len(reel.moments) * _GIF_SECONDS_A_FRAME + reel.cells * _GIF_SECONDS_A_CELL
        return in_line(partial(pictures.animation, reel, reached), cost)
    writers: dict[str, Callable[[], bytes]] = {
        "html": partial(page.standalone, reel, verdicts),
        "svg": partial(pictures.step, reel, t, noising),
        "words.svg": partial(words_by_time, reel),
        "tex": partial(latex.table, reel),
    }
    return in_line_if_heavy(writers[kind], cost_of_drawing(reel))


def news_of(draft: live.Draft, count: int) -> data.Json:
    """Return a draft's frames after the first `count`. The first ones come as a whole playback."""
    width = len(draft.frames[-1].positions) if draft.frames else 1
    chosen = slice(count, count + 1 + _LIVE_CELLS // width)
    new = draft.frames[chosen]
    sent = data.live_frames(new, draft.given[chosen])
    news: data.Json = {"state": draft.state, "done": draft.done, "count": count + len(new)}
    if count or not new:
        return news | {"frames": sent}
    playback = data.playback(Reel([Lane(new[:1])]), autoplay=True)
    playback["lanes"][0]["frames"] = sent
    return news | {"playback": playback, "candidates": draft.candidates, "samples": draft.samples}


async def frames(asked: Any, request: gr.Request) -> data.Json:
    """Answer with the news of a live run, of which the browser has `count` frames."""
    try:
        with readable():
            session = str((await request.json())["session_hash"])
            time = float(asked["asked"])
            count = max(0, int(asked["count"]))
    except InputError as error:
        return {"error": with_titles(str(error))}

    return news_of(await live.draft_after(session, time, count), count)
