"""The Generate tab: how does a sentence with my constraint come out of noise, and did it meet the constraint?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gradio as gr

from softmask import Analyser, InputError, Model, Sample, Verdict, judge
from softmask_app.figures.heatmap import heatmap
from softmask_app.player import data, player, report
from softmask_app.summary import key_frames, masked_text
from softmask_app.tabs.controls import Controls
from softmask_app.tabs.editors import Models
from softmask_app.tabs.settings import OPENING_SEED, Settings
from softmask_app.tabs.wiring import Updates, listen
from softmask_app.verdicts import NAMES, rival_blocks, tally, verdict_blocks
from softmask_app.worker import on_worker


@dataclass(frozen=True)
class _Result:
    """A sample with its verdicts, and those of its unsteered run."""

    sample: Sample
    verdicts: list[Verdict]
    unsteered_verdicts: list[Verdict]


def _lane(sample: Sample, title: str, verdicts: list[Verdict]) -> data.Json:
    confidence = {NAMES[name]: [round(value, 3) for value in course] for name, course in sample.confidence.items()}
    title = f"{title}: {tally(verdicts)}" if verdicts else ""
    return data.lane(sample.trajectory, title, text=sample.text, given=sample.given, confidence=confidence or None)


def _playback(result: _Result, autoplay: bool) -> str:
    sample = result.sample
    buckets = max(3, *(position.bucket or 0 for position in sample.trajectory[-1].positions))
    lanes = [_lane(sample, "Steered", result.verdicts)]
    if sample.unsteered:
        lanes.append(_lane(sample.unsteered, "Same noise, not steered", result.unsteered_verdicts))
    return data.playback(*lanes, buckets=buckets, autoplay=autoplay, pickable=True)


def _table(sample: Sample) -> str:
    rows = [(f"t = {frame.t}", masked_text(frame)) for frame in key_frames(sample.trajectory)]
    return data.blocks(data.table("The run in brief, as in the paper's Table 6", ("Time", "Sentence"), rows))


def _lacks(model: Model) -> str:
    """A missing twin matters only to the Noise tab, which says so itself."""
    return data.blocks(*(data.message(text) for part, text in model.lacks.items() if part != "twin"))


def _choices(results: list[_Result]) -> list[tuple[str, int]]:
    return [
        (f"{tally(result.verdicts)} · {result.sample.text}" if result.verdicts else result.sample.text, index)
        for index, result in enumerate(results)
    ]


class GenerateTab:
    def __init__(self, models: Mapping[str, Model], analyser: Analyser, own: bool) -> None:
        """The first of `models` is the default. If it is the user's `own`, the examples come from it."""
        self.analyser = analyser
        choice = gr.Radio(list(models), value=next(iter(models)), label="Model", render=False)
        self.models = Models(models, choice, own)
        opening = on_worker(self._judged, self.models.first, {"seed": OPENING_SEED})
        self.opening = opening[0].sample
        gr.Markdown(
            "Press **Play** and watch a sentence come out of noise: easy words such as *is* and *a* tend to "
            "appear first, and important ones such as names last. Then tick a control to steer it."
        )
        lacks = report(_lacks(self.models.first), "lacks")
        listen([choice.input], lambda name: {lacks: _lacks(self.models.named(name))}, choice, [choice], lacks)
        with gr.Row():
            with gr.Column(scale=2, min_width=290):
                self.controls = Controls(self.models, analyser, self.opening.text if own else None)
                self.button = gr.Button("Generate", variant="primary", elem_id="generate")
                self.settings = Settings(self.models)
            with gr.Column(scale=5, min_width=290, elem_id="results"):
                self.notices = report(None, "generate-notices")
                self.player = player(_playback(opening[0], autoplay=False), "generate-player")
                self.chosen = gr.Radio(
                    _choices(opening), value=0, label="Samples: choose one to play", elem_id="samples"
                )
                self.verdicts = report(None, "verdicts")
                self.rivals = report(rival_blocks(opening[0].sample), "candidates")
                self.table = report(_table(opening[0].sample), "generate-table")
                self.heatmap = gr.Plot(heatmap(opening[0].sample), show_label=False, elem_id="heatmap")
        self.results = gr.State(opening)
        self._wire()

    def _wire(self) -> None:
        settings, shown = self.settings.inputs, {self.results, self.chosen}
        views = [self.player, self.verdicts, self.rivals, self.table, self.heatmap]
        outputs = [*views, self.chosen, self.results, self.settings.seed]
        listen([self.button.click], self.generate, self.controls.inputs | settings, outputs, self.notices)
        listen([self.player.remask], self.regenerate, shown | settings, outputs, self.notices)
        listen([self.chosen.input], self.choose, shown, views, self.notices)
        self.controls.wire(self.notices)
        self.settings.wire(self.notices)
        # Open editors push the button far below the player, where the result and any message appear.
        script = "() => document.querySelector('#results').firstElementChild.scrollIntoView({block: 'nearest'})"
        self.button.click(None, js=script, api_visibility="private")

    def generate(self, values: Updates) -> Updates:
        return self._run(values, self.controls.read(values))

    def regenerate(self, values: Updates, event: gr.EventData) -> Updates:
        positions = getattr(event, "positions", None)
        if not isinstance(positions, list) or not positions:
            raise InputError("Pick at least one word to regenerate.")
        sample = self._result(values).sample
        return self._run(values, {"template": sample.template(positions), **sample.goal.controls})

    def choose(self, values: Updates) -> Updates:
        return self._show(self._result(values))

    def _result(self, values: Updates) -> _Result:
        results: list[_Result] = values[self.results]
        if values[self.chosen] not in range(len(results)):
            raise InputError("Choose one of the samples first.")
        return results[int(values[self.chosen])]

    def _judged(self, model: Model, keywords: dict[str, Any]) -> list[_Result]:
        return [
            _Result(
                sample, judge(sample, self.analyser), judge(sample.unsteered, self.analyser) if sample.unsteered else []
            )
            for sample in model.generate(**keywords)
        ]

    def _run(self, values: Updates, controls: dict[str, Any]) -> Updates:
        model = self.models.named(values[self.models.choice])
        results = on_worker(self._judged, model, self.settings.read(values) | controls)
        listing = {self.results: results, self.chosen: gr.Radio(_choices(results), value=0)}
        return self._show(results[0]) | listing | {self.settings.seed: results[0].sample.seed}

    def _show(self, result: _Result) -> Updates:
        sample = result.sample
        return {
            self.notices: data.blocks(*map(data.message, sample.notes)),
            self.player: _playback(result, autoplay=True),
            self.verdicts: verdict_blocks(sample, result.verdicts),
            self.rivals: rival_blocks(sample),
            self.table: _table(sample),
            self.heatmap: heatmap(sample),
        }
