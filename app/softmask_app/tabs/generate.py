"""The Generate tab: how does a sentence with my constraint come out of noise, and did it meet the constraint?"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr

from softmask import CONTROLS, Analyser, InputError, Model, Sample, open_sample
from softmask_app import links
from softmask_app.figures.heatmap import heatmap
from softmask_app.limits import check_work
from softmask_app.player import data, views
from softmask_app.player.components import player, report, takeaway
from softmask_app.results import label_of
from softmask_app.tabs.controls import Controls
from softmask_app.tabs.editors import Models
from softmask_app.tabs.settings import OPENING_SEED, Settings
from softmask_app.tabs.wiring import Updates, listen, stop_button
from softmask_app.verdicts import rival_blocks, tally, verdict_blocks
from softmask_app.worker import checkpoint, on_worker

_EXPORTS = {"HTML player": "html", "SVG of this step": "svg", "GIF": "gif", "LaTeX": "tex", "JSON": "json"}
_LINKED = (*links.SETTINGS, "sample", "versus", "versus_search")
_ABOUT_MODELS = (
    "english writes everyday sentences, and reads any word. The others are small and quick, and know only "
    "restaurants: soft-mask, its twin gaussian, and two with less training."
)


class Shown(NamedTuple):
    """A sample, and what the system that it is compared with wrote, or why that one wrote nothing."""

    sample: Sample
    other: Sample | None = None
    refusal: str | None = None


def _lacks(model: Model) -> str:
    """A missing twin matters only to the Noise tab, which says so itself."""
    return data.blocks(*(data.message(text) for part, text in model.lacks.items() if part != "twin"))


def _choices(samples: list[Sample]) -> list[tuple[str, int]]:
    return [
        (f"{tally(sample.verdicts)} · {sample.text}" if sample.verdicts else sample.text, index)
        for index, sample in enumerate(samples)
    ]


def _takeaway(shown: Shown, file: data.Json | None = None) -> str:
    """A later target of a batch file has random numbers that no link can ask for."""
    return data.takeaway(
        None if shown.sample.request.get("target") else links.query_of(shown.sample, shown.other), _EXPORTS, file
    )


class GenerateTab:
    def __init__(
        self,
        page: gr.Blocks,
        models: Mapping[str, Model],
        label: str,
        baselines: Mapping[str, Model],
        analyser: Analyser,
        own: bool,
    ) -> None:
        """It opens on the model `label`. If that is the user's `own`, the examples come from it."""
        self.analyser, self.baselines = analyser, baselines
        choice = gr.Radio(list(models), value=label, label="Model", info=_ABOUT_MODELS, render=False)
        self.models = Models(models, choice, own)
        self.opening = opening = on_worker(self.models.opening.generate, seed=OPENING_SEED)[0]
        gr.Markdown(
            "Press **Play** and watch a sentence come out of noise: easy words such as *is* and *a* tend to "
            "appear first, and important ones such as nouns last. Then tick a control to steer it, or to give it "
            "words of your own."
        )
        lacks = report(_lacks(self.models.opening), "lacks")
        listen([choice.change], lambda name: {lacks: _lacks(self.models.named(name))}, choice, [choice], lacks)
        with gr.Row():
            with gr.Column(scale=2, min_width=290):
                choice.render()
                self.controls = Controls(self.models, analyser, opening.text if own else None)
                with gr.Row(elem_id="generate"):
                    self.button = gr.Button("Generate", variant="primary", scale=3, min_width=120)
                    stop_button()
                self.settings = Settings(self.models, list(baselines))
                self.opener = gr.UploadButton("Open a saved trajectory (JSON)", size="md", elem_id="open-saved")
            with gr.Column(scale=5, min_width=290, elem_id="results"):
                self.notices = report(None, "generate-notices")
                self.player = player(views.playback(opening, pickable=True), "generate-player")
                self.chosen = gr.Radio(
                    _choices([opening]), value=0, label="Samples: choose one to play", elem_id="samples"
                )
                self.verdicts = report(None, "verdicts")
                self.takeaway = takeaway(_takeaway(Shown(opening)), "generate-takeaway")
                self.rivals = report(rival_blocks(opening), "candidates")
                self.table = report(data.blocks(views.brief(opening)), "generate-table")
                self.heatmap = gr.Plot(heatmap(opening), show_label=False, elem_id="heatmap")
        self.results = gr.State([Shown(opening)])
        self._wire(page)

    def _wire(self, page: gr.Blocks) -> None:
        settings, shown = self.settings.inputs, {self.results, self.chosen}
        parts = [self.player, self.verdicts, self.takeaway, self.rivals, self.table, self.heatmap]
        outputs = [*parts, self.chosen, self.results]
        seeded = [*outputs, self.settings.seed]
        listen([self.button.click], self.generate_page, self.controls.inputs | settings, seeded, self.notices)
        listen([self.player.remask], self.regenerate, shown | settings, seeded, self.notices)
        listen([self.chosen.input], self.choose, shown, parts, self.notices)
        listen([self.takeaway.export], self.export, shown, [self.takeaway], self.notices)
        listen([self.opener.upload], self.open, self.opener, outputs, self.notices)
        listen([page.load], self.follow_link, None, [*outputs, *settings, *self.controls.outputs], self.notices)
        self.controls.wire(self.notices)
        self.settings.wire(self.notices)
        # Open editors push the button far below the player, where the result and any message appear.
        script = "() => document.querySelector('#results').firstElementChild.scrollIntoView({block: 'nearest'})"
        for trigger in (self.button.click, self.opener.upload):
            trigger(None, js=script, api_visibility="private")

    def generate_page(self, values: Updates) -> Updates:
        return self._run(values, self.controls.read(values))

    def regenerate(self, values: Updates, event: gr.EventData) -> Updates:
        positions = getattr(event, "positions", None)
        if not isinstance(positions, list) or not positions:
            raise InputError("Pick at least one word to regenerate.")
        sample = self._chosen(values).sample
        return self._run(values, {"template": sample.template(positions), **sample.goal.controls})

    def choose(self, values: Updates) -> Updates:
        return self._show(self._chosen(values))

    def export(self, values: Updates, event: gr.EventData) -> Updates:
        shown, kind, t = self._chosen(values), getattr(event, "kind", ""), getattr(event, "t", None)
        sample = shown.sample
        # Only a GIF is enough work to wait in line for.
        content = on_worker(sample.export, kind) if kind == "gif" else sample.export(kind, t if kind == "svg" else None)
        name = f"softmask-{sample.seed}{f'-t{t}' * (kind == 'svg')}.{kind}"
        return {self.takeaway: _takeaway(shown, data.file(name, content))}

    def open(self, file: str | None) -> Updates:
        if not file:
            raise InputError("Choose a JSON file that softmask saved.")
        sample = open_sample(file, Path(file).name)
        note = data.message(f"From {Path(file).name}. {views.origin(sample)}")
        return self._list([Shown(sample)]) | {self.notices: data.blocks(note, *map(data.message, sample.notes))}

    def follow_link(self, request: gr.Request) -> Updates:
        """Run what the page's address asks for, and set the inputs to it."""
        parameters = dict(request.query_params)
        keywords = links.read(parameters, (*_LINKED, *CONTROLS, "tokens")) if "tab" not in parameters else {}
        if not keywords:
            return {self.notices: gr.skip()}
        label, number = label_of(self.models.by_label, keywords.pop("model", None)), keywords.pop("sample", 1)
        versus, search = keywords.pop("versus", ""), keywords.pop("versus_search", keywords.get("search", "sample"))
        renamed = {"lambda": "lambda_", "tokens": "template"}
        keywords = {"compare": True} | {renamed.get(name, name): value for name, value in keywords.items()}
        samples = self._samples(self.models.named(label), keywords, versus, search)
        if number not in range(1, len(samples) + 1):
            raise InputError(f"The link asks for sample {number} of {len(samples)}. Ask for the whole link again.")
        asked = samples[0].sample.request
        compared = {
            self.settings.versus: versus,
            self.settings.search: (samples[0].other or samples[0].sample).request.get("search", "sample"),
        }
        return (
            self._list(samples, int(number) - 1)
            | compared
            | self.settings.show(label, asked)
            | self.controls.show(asked)
        )

    def _chosen(self, values: Updates) -> Shown:
        results: list[Shown] = values[self.results]
        if values[self.chosen] not in range(len(results)):
            raise InputError("Choose one of the samples first.")
        return results[int(values[self.chosen])]

    def _generate(self, model: Model, keywords: dict[str, Any]) -> list[Sample]:
        check_work(model, keywords)
        return on_worker(model.generate, judge=self.analyser, on_progress=checkpoint, **keywords)

    def _samples(self, model: Model, keywords: dict[str, Any], versus: object, search: object) -> list[Shown]:
        """The system `versus` gets the same controls and seed, and keeps its own settings."""
        if versus and (not isinstance(versus, str) or versus not in self.baselines):
            raise InputError(f"Compare with one of {', '.join(self.baselines)}, or with nothing.")
        samples = self._generate(model, keywords)
        if not versus:
            return [*map(Shown, samples)]
        shared = {name: value for name, value in samples[0].request.items() if name in (*CONTROLS, "n", "seed")}
        try:
            return [*map(Shown, samples, self._generate(self.baselines[str(versus)], shared | {"search": search}))]
        except InputError as error:
            return [Shown(sample, None, str(error)) for sample in samples]

    def _run(self, values: Updates, controls: dict[str, Any]) -> Updates:
        model, settings = self.models.named(values[self.models.choice]), self.settings
        results = self._samples(
            model, settings.read(values) | controls, values[settings.versus], values[settings.search]
        )
        return self._list(results) | {settings.seed: results[0].sample.seed}

    def _list(self, results: list[Shown], chosen: int = 0) -> Updates:
        choices = _choices([shown.sample for shown in results])
        return self._show(results[chosen]) | {self.results: results, self.chosen: gr.Radio(choices, value=chosen)}

    def _show(self, shown: Shown) -> Updates:
        sample, other, refusal = shown
        notes = [
            *sample.notes,
            *([f"{other.request['model']}: {note}" for note in other.notes] if other else []),
            refusal,
        ]
        return {
            self.notices: data.blocks(*map(data.message, filter(None, notes))),
            self.player: views.playback(sample, autoplay=True, pickable=True, other=other),
            self.verdicts: verdict_blocks(sample, other),
            self.takeaway: _takeaway(shown),
            self.rivals: rival_blocks(sample),
            self.table: data.blocks(views.brief(sample)),
            self.heatmap: heatmap(sample),
        }
