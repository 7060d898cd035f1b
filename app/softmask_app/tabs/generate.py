"""The Generate tab: how does a sentence come out of noise?"""

from collections.abc import Mapping
from typing import Any

import gradio as gr

from softmask import InputError, Model, Sample
from softmask_app.figures.heatmap import heatmap
from softmask_app.player import data, player, report
from softmask_app.summary import key_frames, masked_text
from softmask_app.tabs.editors import EDITORS
from softmask_app.tabs.wiring import Updates, at_most, listen
from softmask_app.worker import on_worker

MAX_SAMPLES, MAX_CANDIDATES = 8, 16
_SAMPLES, _OPENING_SEED, _NO_CONTROL = 1, 1, "none"


def _playback(sample: Sample, autoplay: bool) -> str:
    buckets = max(3, *(position.bucket or 0 for position in sample.trajectory[-1].positions))
    lane = data.lane(sample.trajectory, text=sample.text, given=sample.given)
    return data.playback(lane, buckets=buckets, autoplay=autoplay, pickable=True)


def _table(sample: Sample) -> str:
    rows = [(f"t = {frame.t}", masked_text(frame)) for frame in key_frames(sample.trajectory)]
    return data.blocks(data.table("The run in brief, as in the paper's Table 6", ("Time", "Sentence"), rows))


def _choices(samples: list[Sample]) -> list[tuple[str, int]]:
    return [(sample.text, index) for index, sample in enumerate(samples)]


class GenerateTab:
    def __init__(self, models: Mapping[str, Model]) -> None:
        """The first of `models` is the default."""
        self.models = models
        name, model = next(iter(models.items()))
        opening = on_worker(model.generate, _SAMPLES, seed=_OPENING_SEED)
        gr.Markdown(
            "Press **Play** and watch a sentence come out of noise: easy words such as *is* and *a* tend to "
            "appear first, and important ones such as names last."
        )
        with gr.Row():
            with gr.Column(scale=1, min_width=290):
                self._lay_out_settings(name, model)
            with gr.Column(scale=3, min_width=290):
                self.notices = report(None, "generate-notices")
                self.player = player(_playback(opening[0], autoplay=False), "generate-player")
                self.chosen = gr.Radio(
                    _choices(opening), value=0, label="Samples: choose one to play", elem_id="samples"
                )
                self.table = report(_table(opening[0]), "generate-table")
                self.heatmap = gr.Plot(heatmap(opening[0]), show_label=False, elem_id="heatmap")
        self.samples = gr.State(opening)
        self._wire()

    def _lay_out_settings(self, name: str, model: Model) -> None:
        kinds = [("None", _NO_CONTROL), *((editor.label, control) for control, editor in EDITORS.items())]
        self.control = gr.Radio(kinds, value=_NO_CONTROL, label="Control")
        self.panels, self.fields = {}, {}
        for control, editor in EDITORS.items():
            with gr.Column(visible=False) as self.panels[control]:
                self.fields[control] = editor.build()
        self.button = gr.Button("Generate", variant="primary", elem_id="generate")
        self.count = gr.Slider(1, MAX_SAMPLES, _SAMPLES, step=1, label="Samples", info="Ask for several, and compare.")
        self.seed = gr.Number(_OPENING_SEED, label="Seed", info="The same seed gives the same sentences.")
        self.fresh = gr.Checkbox(True, label="New seed each time")
        with gr.Accordion("Expert settings", open=False):
            self.model = gr.Radio(list(self.models), value=name, label="Model")
            self.steps = gr.Slider(
                1, 500, model.default_steps, step=1, label="Steps", info="Fewer are faster, and rougher."
            )
            self.temperature = gr.Slider(
                0,
                3,
                model.default_temperature,
                step=0.05,
                label="Temperature",
                info="Higher is more varied, and less fluent.",
            )
            self.candidates = gr.Slider(
                1,
                MAX_CANDIDATES,
                model.default_candidates,
                step=1,
                label="Candidates",
                info="Runs for each sample. A small proofreader keeps the one that reads best, unchanged.",
            )

    def _wire(self) -> None:
        expert = [self.steps, self.temperature, self.candidates]
        settings = {self.count, self.seed, self.fresh, self.model, *expert}
        views = [self.player, self.table, self.heatmap]
        results = [*views, self.chosen, self.samples, self.seed]
        listen(
            [self.button.click], self.generate, {self.control, *self.fields.values(), *settings}, results, self.notices
        )
        listen([self.player.remask], self.regenerate, {self.samples, self.chosen, *settings}, results, self.notices)
        listen([self.chosen.input], self.choose, {self.samples, self.chosen}, views, self.notices)
        listen([self.control.input], self.show_editor, self.control, list(self.panels.values()), self.notices)
        listen([self.model.input], self.use_defaults, {self.model}, expert, self.notices)
        self.seed.input(None, None, self.fresh, js="() => false", api_visibility="private")

    def show_editor(self, chosen: str) -> Updates:
        return {panel: gr.Column(visible=control == chosen) for control, panel in self.panels.items()}

    def use_defaults(self, values: Updates) -> Updates:
        model = self._model(values)
        return {
            self.steps: model.default_steps,
            self.temperature: model.default_temperature,
            self.candidates: model.default_candidates,
        }

    def generate(self, values: Updates) -> Updates:
        control = values[self.control]
        if control not in self.fields:
            return self._run(values, {})
        value = values[self.fields[control]]
        # To the library, None means that a control is not in use. Here it is an empty field.
        return self._run(values, {control: "" if value is None else value})

    def regenerate(self, values: Updates, event: gr.EventData) -> Updates:
        positions = getattr(event, "positions", None)
        if not isinstance(positions, list) or not positions:
            raise InputError("Pick at least one word to regenerate.")
        return self._run(values, {"template": self._sample(values).template(positions)})

    def choose(self, values: Updates) -> Updates:
        return self._show(self._sample(values))

    def _model(self, values: Updates) -> Model:
        if values[self.model] not in self.models:
            raise InputError(f"Choose a model: {', '.join(self.models)}.")
        return self.models[values[self.model]]

    def _sample(self, values: Updates) -> Sample:
        samples: list[Sample] = values[self.samples]
        if values[self.chosen] not in range(len(samples)):
            raise InputError("Choose one of the samples first.")
        return samples[int(values[self.chosen])]

    def _run(self, values: Updates, controls: dict[str, Any]) -> Updates:
        samples = on_worker(
            self._model(values).generate,
            at_most("Samples", values[self.count], MAX_SAMPLES),
            seed=None if values[self.fresh] else values[self.seed],
            steps=values[self.steps],
            temperature=values[self.temperature],
            candidates=at_most("Candidates", values[self.candidates], MAX_CANDIDATES),
            **controls,
        )
        listing = {self.samples: samples, self.chosen: gr.Radio(_choices(samples), value=0), self.seed: samples[0].seed}
        return self._show(samples[0]) | listing

    def _show(self, sample: Sample) -> Updates:
        return {
            self.notices: data.blocks(*map(data.message, sample.notes)),
            self.player: _playback(sample, autoplay=True),
            self.table: _table(sample),
            self.heatmap: heatmap(sample),
        }
