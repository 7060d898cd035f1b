"""A whole result in one component: its player, samples, verdicts, link and exports.

The browser holds all of it, and sends a run back to have it drawn or exported. The server remembers nothing, so what is
taken away is what is on screen, even after a restart.
"""

import base64
import json
import secrets
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any

import gradio as gr

from softmask import CONTROLS, InputError, Sample, open_sample
from softmask_app import links
from softmask_app.export import latex, page, pictures
from softmask_app.export.timeline import words_by_time
from softmask_app.player import data
from softmask_app.player.assets import read
from softmask_app.player.components import component
from softmask_app.player.views import brief
from softmask_app.reel import Reel, reel_of, tally
from softmask_app.verdicts import rival_blocks, verdict_blocks
from softmask_app.worker import on_worker

_FILES = {"HTML player": "html", "SVG of this step": "svg", "Words by time": "words.svg", "GIF": "gif", "LaTeX": "tex"}
_MAX_HELD_BYTES = 30 * 10**6


def held_form(sample: Sample) -> str:
    return base64.b64encode(zlib.compress(sample.export("json"), 1)).decode()


def sample_in(held: str) -> Sample:
    return open_sample(zlib.decompressobj().decompress(base64.b64decode(held), _MAX_HELD_BYTES))


def _reel_view(reel: Reel, notes: Sequence[str], autoplay: bool) -> data.Json:
    figure = data.picture(words_by_time(reel), "The words that show at each of several times")
    return {
        "playback": data.playback(reel, autoplay),
        "notes": [*map(data.message, notes)],
        "table": [data.fold("The whole run in one figure", figure), data.fold("The run as a table", *brief(reel))],
    }


def _view(sample: Sample) -> data.Json:
    """`again` is the query that writes some of its words anew, once it has their template."""
    notes = [*sample.notes]
    if other := sample.versus:
        notes += [f"{other.request.get('model')}: {note}" for note in other.notes if note not in sample.notes]
    settings = {name: value for name, value in sample.request.items() if name not in (*CONTROLS, "seed", "sample")}
    again = {"query": links.query_of(sample, settings | sample.goal.controls), "tokens": sample.tokens}
    reports = {"verdicts": verdict_blocks(sample), "candidates": rival_blocks(sample), "again": again}
    return _reel_view(reel_of(sample), notes, True) | reports


def _value(entries: list[data.Json], chosen: int, view: data.Json, remarks: Sequence[str], **more: object) -> str:
    """Its id makes the same result play again."""
    parts = {"entries": entries, "chosen": chosen, "view": view, "remarks": [*map(data.message, remarks)]}
    return data.packed(parts | more | {"id": secrets.token_hex(4)})


def show_samples(
    samples: Sequence[Sample],
    queries: Sequence[str | None],
    chosen: int = 0,
    remarks: Sequence[str] = (),
    opening: bool = False,
) -> str:
    """The result that the page opens on is no reason to change its address."""
    labels = (" · ".join(filter(None, [tally(sample.verdicts), sample.text])) for sample in samples)
    entries = [
        {"label": label, "held": held_form(sample), "query": query}
        for label, sample, query in zip(labels, samples, queries, strict=True)
    ]
    files = [*_FILES.items(), ("JSON", "json")]
    return _value(entries, chosen, _view(samples[chosen]), remarks, files=files, opening=opening)


def show_reel(reel: Reel, held: data.Json, query: str, notes: Sequence[str], autoplay: bool = False) -> str:
    """`held` is what the stage's `remake` takes to make the reel again."""
    entries = [{"held": json.dumps(held), "query": query}]
    return _value(entries, 0, _reel_view(reel, notes, autoplay), (), files=[*_FILES.items()])


def _exported(reel: Reel, verdicts: Sequence[data.Json], kind: str, t: int) -> bytes:
    writers: dict[str, Callable[[], bytes]] = {
        "html": lambda: page.standalone(reel, verdicts),
        "svg": lambda: pictures.step(reel, t),
        "words.svg": lambda: words_by_time(reel),
        "gif": lambda: on_worker(pictures.animation, reel),  # Only this is enough work to wait in line for.
        "tex": lambda: latex.table(reel),
    }
    return writers[kind]()


@contextmanager
def readable() -> Iterator[None]:
    """Around the reading of what the browser has held for us."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, zlib.error) as error:
        raise InputError("The page sent something that the server can't read. Reload it.") from error


def _answering(function: Callable[[Any], data.Json]) -> Callable[[Any], data.Json]:
    @wraps(function)
    def guarded(asked: Any) -> data.Json:
        try:
            with readable():
                return function(asked)
        except InputError as error:
            return {"error": str(error)}

    return guarded


def stage(
    name: str, value: str | None = None, remake: Callable[..., Reel] | None = None, pick: bool = False
) -> gr.HTML:
    """Shows `show_samples`, or `show_reel` if it can `remake` one. If words can be picked, it fires `remask`."""

    @_answering
    def view(held: str) -> data.Json:
        return _view(sample_in(held))

    @_answering
    def export(asked: data.Json) -> data.Json:
        held, kind, t = asked["held"], asked["kind"], int(asked["t"])
        ending = f"{f'-t{t}' * (kind == 'svg')}.{kind}"
        if remake:
            return data.file(f"softmask-{name}{ending}", _exported(remake(**json.loads(held)), (), kind, t))
        sample = sample_in(held)
        content = sample.export(kind) if kind == "json" else _exported(reel_of(sample), verdict_blocks(sample), kind, t)
        return data.file(f"softmask-{sample.seed}{ending}", content)

    remask = "(picked) => trigger('remask', picked)" if pick else "null"
    template = read("stage.html").replace("NAME", name)
    return component(f"mountStage(root, server, {remask})", template, value, f"{name}-stage", (), [view, export])
