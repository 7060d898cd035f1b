"""A whole result in one component: its player, samples, verdicts, link and exports.

The browser holds all of it, and sends a run back to have it drawn or exported. The server remembers nothing, so what is
taken away is what is on screen, even after a restart.
"""

import json
import secrets
from collections.abc import Callable, Sequence
from functools import partial

import gradio as gr

from softmask import Sample
from softmask_app.export.timeline import words_by_time
from softmask_app.player import data
from softmask_app.player.assets import read
from softmask_app.player.calls import answering, cost_of_drawing, exported, frames
from softmask_app.player.components import component
from softmask_app.player.held import abridged, held_form, sample_in
from softmask_app.player.views import brief
from softmask_app.reel import Reel, reel_of, tally
from softmask_app.verdicts import rival_blocks, verdict_blocks
from softmask_app.worker import in_line_if_heavy, visitor

_FILES = {"HTML player": "html", "SVG of this step": "svg", "Words by time": "words.svg", "GIF": "gif", "LaTeX": "tex"}


def _reel_view(reel: Reel, notes: Sequence[str], autoplay: bool) -> data.Json:
    figure = data.picture(words_by_time(reel), "The words that show at each of several times")
    return {
        "playback": data.playback(reel, autoplay),
        "notes": [*map(data.message, notes)],
        "table": [data.fold("The whole run in one figure", figure), data.fold("The run as a table", *brief(reel))],
    }


def _view(sample: Sample) -> data.Json:
    """`again` is what the browser sends back to have some of its words written anew."""
    notes = [*sample.notes]
    if other := sample.versus:
        notes += [f"{other.request.get('model')}: {note}" for note in other.notes if note not in sample.notes]
    again = held_form(abridged(sample))
    reports = {"verdicts": verdict_blocks(sample), "candidates": rival_blocks(sample), "again": again}
    return _reel_view(reel_of(sample), notes, True) | reports


def _value(entries: list[data.Json], chosen: int, view: data.Json, remarks: Sequence[str], **more: object) -> str:
    """Its id makes the same result play again. It `answers` the request of that time, if that was watched."""
    asker = visitor.get()
    more["answers"] = asker.feed.asked if asker and asker.feed else 0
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


def stage(
    name: str, value: str | None = None, remake: Callable[..., Reel] | None = None, pick: bool = False
) -> gr.HTML:
    """Shows `show_samples`, or `show_reel` if it can `remake` one. If words can be picked, it fires `remask`.

    That stage is the Generate tab's, which also plays a run while it is computed.
    """

    @answering
    def view(asked: data.Json) -> data.Json:
        sample = sample_in(asked["held"])
        return in_line_if_heavy(partial(_view, sample), cost_of_drawing(reel_of(sample)))

    @answering
    def export(asked: data.Json) -> data.Json:
        kind = asked["kind"]
        t = int(asked["t"])
        noising = bool(asked.get("noising"))
        moment = f"-noising-t{t}" if noising else f"-t{t}"
        ending = f"{moment}.svg" if kind == "svg" else f".{kind}"
        if remake:
            reel = remake(**json.loads(asked["held"]))
            return data.file(f"softmask-{name}{ending}", exported(reel, (), kind, t, noising))
        sample = sample_in(asked["held"])
        reel = reel_of(sample)
        if kind == "json":
            content = in_line_if_heavy(partial(sample.export, kind), cost_of_drawing(reel))
        else:
            content = exported(reel, verdict_blocks(sample), kind, t, noising)
        return data.file(f"softmask-{sample.seed}{ending}", content)

    functions: list[Callable[..., object]] = [view, export, frames] if pick else [view, export]
    remask = "(picked) => trigger('remask', picked)" if pick else "null"
    template = read("stage.html").replace("NAME", name)
    return component(f"mountStage(root, server, {remask})", template, value, f"{name}-stage", (), functions)
