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
from softmask_app import futures
from softmask_app.export.timeline import words_by_time
from softmask_app.player import data
from softmask_app.player.assets import read
from softmask_app.player.calls import answering, cost_of_drawing, exported, frames, stop
from softmask_app.player.components import component
from softmask_app.player.held import abridged, held_form, sample_in
from softmask_app.player.reaching import reaching_functions
from softmask_app.player.views import brief
from softmask_app.reel import Reel, reel_of, system_name, tally
from softmask_app.runs import Runner
from softmask_app.verdicts import rival_blocks, verdict_blocks
from softmask_app.worker import in_line_if_heavy, visitor

# Each file's label, its kind, and what it is for.
_FILES = (
    ("HTML player", "html", "A web page that plays this run offline"),
    ("SVG of this step", "svg", "A picture of what is on screen now"),
    ("Words by time", "words.svg", "The whole run in one picture"),
    ("GIF", "gif", "An animation, for slides"),
    ("LaTeX", "tex", "A table, for a paper"),
)
_SAVED_RUN = ("JSON", "json", "All of the run's data, to open here again")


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
        notes += [f"{system_name(other)}: {note}" for note in other.notes if note not in sample.notes]
    again = held_form(abridged(sample))
    reports = {"verdicts": verdict_blocks(sample), "candidates": rival_blocks(sample), "again": again}
    return _reel_view(reel_of(sample), notes, True) | reports


def _value(entries: list[data.Json], chosen: int, view: data.Json, remarks: Sequence[str], **more: object) -> str:
    """Its id makes the same result play again. It `answers` the request of that time, if that was watched."""
    asker = visitor.get()
    more["answers"] = asker.feed.asked if asker and asker.feed else 0
    parts = {"entries": entries, "chosen": chosen, "view": view, "remarks": [*map(data.message, remarks)]}
    return data.packed(parts | more | {"id": secrets.token_hex(4)})


def _entry(sample: Sample, query: str | None) -> data.Json:
    """Return one of the runs among which the visitor can choose."""
    earlier = futures.earlier_future(sample)
    change = futures.titles(sample, earlier)[0] if earlier else ""
    label = " · ".join(filter(None, [change, tally(sample.verdicts), sample.text]))
    return {"label": label, "held": held_form(sample), "query": query}


def _changed(sample: Sample, query: str | None) -> data.Json:
    """Return a run that the visitor changed. A fork plays `from` the time at which the two futures part."""
    fork = futures.last_fork(sample)
    return {"entry": _entry(sample, query), "view": _view(sample), "from": fork and sample.trajectory[fork.step].t}


def show_samples(
    samples: Sequence[Sample],
    queries: Sequence[str | None],
    chosen: int = 0,
    remarks: Sequence[str] = (),
    opening: bool = False,
) -> str:
    """The result that the page opens on is no reason to change its address."""
    entries = [_entry(sample, query) for sample, query in zip(samples, queries, strict=True)]
    files = [*_FILES, _SAVED_RUN]
    return _value(entries, chosen, _view(samples[chosen]), remarks, files=files, opening=opening)


def show_reel(reel: Reel, held: data.Json, query: str, notes: Sequence[str], autoplay: bool = False) -> str:
    """`held` is what the stage's `remake` takes to make the reel again."""
    entries = [{"held": json.dumps(held), "query": query}]
    return _value(entries, 0, _reel_view(reel, notes, autoplay), (), files=_FILES)


def stage(
    name: str, value: str | None = None, remake: Callable[..., Reel] | None = None, runner: Runner | None = None
) -> gr.HTML:
    """Shows `show_samples`, or `show_reel` if it can `remake` one.

    With a `runner` it is the Generate tab's stage. That plays a run while it is computed, lets the inspector reach
    into it, and fires `remask` when words were picked.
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

    functions: list[Callable[..., object]] = [view, export]
    if runner:
        functions += [frames, stop, *reaching_functions(runner, _changed)]
    remask = "(picked) => trigger('remask', picked)" if runner else "null"
    template = read("stage.html").replace("NAME", name)
    return component(f"mountStage(root, server, {remask})", template, value, f"{name}-stage", (), functions)
