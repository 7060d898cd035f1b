"""The Noise tab's evidence: when each bucket's words settle, over many samples."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

import gradio as gr

import softmask
from softmask import InputError, Settling, Timing
from softmask_app import links
from softmask_app.figures.settling import settling_curves
from softmask_app.names import NOISES, title_of
from softmask_app.player import data
from softmask_app.player.components import report, takeaway
from softmask_app.player.held import readable
from softmask_app.tabs.models import Models
from softmask_app.tabs.wiring import Updates, listen, result, stop_button
from softmask_app.worker import checkpoint, in_line

_MEASURES = {"shown": "Words in the player", "raw": "The network's top predictions"}
_FRESH_SAMPLES = 30


def _share(value: float | None) -> str:
    """Return a share in percent. It is None if a model wrote no word of a bucket, or no English function word."""
    return "no such words" if value is None else f"{value:.0%}"


def evidence_table(results: Mapping[str, Settling], caption: str) -> str:
    """Return the report with the mean time at which each bucket settles, under each noise."""
    rows = []
    for noise, found in results.items():
        for measure, label in _MEASURES.items():
            timing = getattr(found, measure)
            rows.append([NOISES[noise], label, *map(_share, [*map(timing.means.get, (3, 2, 1)), timing.lead])])
    head = ("Noise", "Measured on", "Bucket 3", "Bucket 2", "Bucket 1", "Function words lead by")
    return data.blocks(data.table(f"Mean time to settle, as a share of the run: {caption}", head, rows))


def _timing(saved: data.Json) -> Timing:
    """Read a `Timing` back from JSON, where the numbers of its buckets have become text."""
    means, curves = ({int(bucket): value for bucket, value in saved[part].items()} for part in ("means", "curves"))
    return Timing(means, curves, saved["lead"])


def _fresh_results(fresh: str, label: str) -> tuple[dict[str, Settling], int | None]:
    """Return what was last measured and its seed, if it was with this model."""
    with readable():
        saved = json.loads(fresh).get(label, {"results": {}, "seed": None})
        results = {
            noise: Settling(one["samples"], _timing(one["shown"]), _timing(one["raw"]))
            for noise, one in saved["results"].items()
        }
        return results, saved["seed"]


class EvidencePanel:
    def __init__(self, tab: gr.Tab, models: Models) -> None:
        self.models = models
        gr.Markdown(
            "A word has *settled* after its last change. The order in the player is partly the sampler's, which "
            "ranks the words at every step, and partly learned. The network's top predictions leave the masks out "
            "of the measure, though the network still reads what the sampler noised."
        )
        with gr.Row(elem_classes="asking"):
            choices = [(label, name) for name, label in _MEASURES.items()]
            measure = gr.Radio(choices, value="shown", label="Measured on", scale=3)
            button = gr.Button(f"Check with {_FRESH_SAMPLES} new samples each")
            stop_button()
        checking = report(None, "check-notices")
        with result("evidence") as self.notices:
            with gr.Row():
                self.curves = {
                    noise: gr.Plot(show_label=False, min_width=290, elem_id=f"settling-{noise}") for noise in NOISES
                }
            self.table, self.link = report(None, "evidence-table"), takeaway("evidence-takeaway")
        # A check fills this in and draws nothing, so that the curves follow whichever measure is chosen by its end.
        self.fresh = gr.Textbox("{}", elem_classes="unseen")
        self.linked_seed = gr.Number(None, visible=False)
        self.linked: dict[str, Any] = {"measure": measure, "model": models.choice, "seed": self.linked_seed}
        outputs = [self.table, *self.curves.values(), self.link, self.fresh, self.linked_seed]
        drawn = [tab.select, measure.input, self.fresh.change]
        listen(drawn, self.show_evidence, [*self.linked.values(), self.fresh], outputs, self.notices)
        checked = [self.curves["gaussian"], self.fresh, self.linked_seed]
        listen([button.click], self.measure_anew, [models.choice], checked, checking)

    def show_evidence(self, measure: str, label: str, linked_seed: int | None, fresh: str) -> Updates:
        """Draw the latest check, or else the shipped figures. A link to a check has its seed, and runs it again."""
        if measure not in _MEASURES:
            raise InputError("Choose what to measure on.")
        if linked_seed is not None:
            return self.measure_anew(label, linked_seed)
        pair, notes = self.models.pair(label)
        results, seed = _fresh_results(fresh, label)
        origin = f"generated just now with seed {seed}"
        if not results:
            if not pair["soft-mask"].shipped:  # Nothing is published of a user's own models.
                return self.measure_anew(label)
            other = {noise: None if noise == pair[noise].noise else noise for noise in NOISES}
            results = {noise: softmask.published_settling(pair[noise].name, other[noise]) for noise in NOISES}
            origin = "measured with the shipped weights"
        names = " and ".join(dict.fromkeys(f"“{title_of(pair[noise].name)}”" for noise in NOISES))
        counts = " and ".join(dict.fromkeys(f"{results[noise].samples:,}" for noise in NOISES))
        parameters = {"tab": "evidence", "measure": measure, "model": self.models.named(label).name}
        query = links.query(parameters if seed is None else parameters | {"seed": seed})
        return {
            **{
                self.curves[noise]: settling_curves(NOISES[noise], getattr(results[noise], measure)) for noise in NOISES
            },
            self.table: evidence_table(results, f"{counts} samples of each noise, {origin}, from {names}"),
            self.link: data.takeaway(query),
            self.notices: data.blocks(*map(data.message, notes)),
        }

    def measure_anew(self, label: str, seed: int | None = None) -> Updates:
        """Write new samples under each noise, and have the browser hold when their words settled."""
        pair, _ = self.models.pair(label)
        seed = secrets.randbelow(10**6) if seed is None else seed
        results = {}
        for noise in NOISES:
            how: dict[str, Any] = {"n": _FRESH_SAMPLES, "noise": noise, "candidates": 1, "seed": seed}
            samples = in_line(partial(pair[noise].generate, on_progress=checkpoint, **how), pair[noise].cost(**how))
            results[noise] = asdict(softmask.settling(samples))
        return {self.fresh: json.dumps({label: {"results": results, "seed": seed}}), self.linked_seed: None}
