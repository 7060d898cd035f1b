"""The Generate tab: how does a sentence with my words come out of noise, and did it meet my constraints?"""

import json
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

import gradio as gr

from softmask import CONTROLS, Analyser, InputError, Model, Sample
from softmask_app import links
from softmask_app.asking import hint_for
from softmask_app.catalogue import Catalogue
from softmask_app.names import title_of
from softmask_app.player import data
from softmask_app.player.components import report
from softmask_app.player.held import readable, sample_from, sample_in
from softmask_app.player.stage import show_samples, stage
from softmask_app.reel import reel_of
from softmask_app.runs import Run, Runner
from softmask_app.tabs.controls import Controls
from softmask_app.tabs.models import Models
from softmask_app.tabs.opening import Opening
from softmask_app.tabs.own_words import OwnWords
from softmask_app.tabs.settings import Settings
from softmask_app.tabs.wiring import Updates, address, listen, look_up, result, reveal, stop_button
from softmask_app.uploads import uploaded


def _lacks(model: Model) -> str:
    """Return notes on what a model lacks. A missing twin matters only to the Noise tab, which says so itself."""
    return data.blocks(*(data.message(text) for part, text in model.lacks.items() if part != "twin"))


class GenerateTab:
    def __init__(self, page: gr.Blocks, catalogue: Catalogue, analyser: Analyser) -> None:
        models = catalogue.offered
        titles = [(title_of(label), label) for label in models]
        choice = gr.Radio(titles, value=titles[0][1], label="Model", container=False, render=False, elem_id="model")
        self.page = page
        self.models = Models(models, choice, catalogue.own, catalogue.bases)
        self.runner = Runner(models, catalogue.baselines, analyser)
        self.opening = Opening(self.models)
        self.sentence = self.opening.sample.text

        self.words = OwnWords(self.models, self.sentence)
        lacks = report(_lacks(self.models.opening), "lacks")
        with gr.Row(elem_id="generate-row"):
            with result("generate", scale=5) as notices:
                self.stage = stage("generate", self.opening.value, runner=self.runner)
            with gr.Column(scale=2, min_width=290, elem_id="settings"):
                with gr.Row(elem_id="generate-again"):
                    again = gr.Button("Generate with these", size="md", min_width=120)
                    stop_button()
                    close = gr.Button("Close", size="md", scale=0, min_width=70, elem_id="settings-close")
                self.controls = Controls(self.models, analyser, self.sentence)
                self.settings = Settings(self.models, catalogue.baselines)
                opener = gr.UploadButton("Open a saved run (JSON)", size="md", elem_id="open-saved")

        asked = [*self.words.asked, again.click]
        inputs = self.words.inputs | self.settings.inputs
        watch = partial(listen, notices=notices, watched=True)
        watch(asked, self.generate_page, inputs | self.controls.inputs, [self.stage, self.settings.seed])
        watch([self.stage.remask], self.regenerate, [], [self.stage], event=True)
        watch([opener.upload], self.open, [opener], [self.stage])
        watch([page.load], self.follow_link, [self.opening.is_stand_in], [self.stage, *inputs, *self.controls.outputs])
        reveal([*asked, opener.upload], "generate")
        look_up(choice.change, choice, [lacks], {name: [_lacks(model)] for name, model in models.items()})
        self.controls.wire()
        self.settings.wire()
        self._wire_panel(close)

    def _wire_panel(self, close: gr.Button) -> None:
        """Let two buttons open and close the settings. The first also names the controls that are on."""
        toggle = self.words.toggle
        for button in (toggle, close):
            button.click(None, js="() => softmask.toggleSettings()", api_visibility="private")
        labels = json.dumps({name: control.label for name, control in CONTROLS.items()})
        script = f"ticked => ['Settings', ...ticked.map(name => ({labels})[name])].join(' · ')"
        self.controls.chosen.change(None, self.controls.chosen, toggle, js=script, api_visibility="private")

    def generate_page(self, values: Updates) -> Updates:
        label = values[self.models.choice]
        settings = self.settings
        keywords = settings.read(values) | self.words.read(values) | self.controls.read(values)
        samples, remarks = self.runner.samples(Run(label, keywords, values[settings.versus], values[settings.search]))
        if hint := hint_for(str(keywords.get("complete", ""))):
            remarks.insert(0, hint)
        return self._show(samples, remarks) | {settings.seed: samples[0].seed}

    def regenerate(self, picked: gr.EventData) -> Updates:
        """Write the picked words anew with the shown result's model and settings, whatever the inputs say by now."""
        with readable():
            shown = sample_in(picked.held)
            template = shown.template(picked.positions)
        dropped = {*CONTROLS, "seed", "sample"} - {"avoid"}
        settings = {name: value for name, value in shown.request.items() if name not in dropped}
        run = self.runner.linked(dict(parse_qsl(links.query_of(shown, settings | shown.goal.controls))))
        if not run:
            raise InputError("That file doesn't say which model wrote it, so its words can't be regenerated.")
        samples, remarks = self.runner.samples(replace(run, keywords={**run.keywords, "template": template}))
        if samples[0].tokens == shown.tokens:
            remarks.append("The model chose the same words again. Pick more of them, to give it more room.")
        return self._show(samples, remarks)

    def open(self, file: Any) -> Updates:
        path = uploaded(file and file["path"])
        sample = sample_from(path)
        remarks = [f"From {path.name}. {reel_of(sample).origin}"]
        query = self.runner.link_to(sample)
        if not query:
            remarks.append("This page can't make that run again, so it has no link.")
        return {self.stage: show_samples([sample], [query], remarks=remarks)}

    def follow_link(self, is_stand_in: bool) -> Updates:
        """Run what the page's address asks for, and set the inputs to it."""
        if not (run := self.runner.linked(address())):
            return {self.stage: self.opening.replace_stand_in(self.page, self.stage)} if is_stand_in else {}
        samples, remarks = self.runner.samples(run)
        if run.chosen not in range(1, len(samples) + 1):
            raise InputError(f"The link asks for sample {run.chosen} of {len(samples)}. Ask for the whole link again.")
        asked = samples[0].request
        search = (samples[0].versus or samples[0]).request.get("search", "sample")
        inputs = self.words.show(asked) | self.controls.show(asked) | self.settings.show(run.label, asked)
        inputs |= {self.settings.versus: run.versus, self.settings.search: search}
        return inputs | self._show(samples, remarks, int(run.chosen) - 1)

    def _show(self, samples: list[Sample], remarks: list[str], chosen: int = 0) -> Updates:
        return {self.stage: show_samples(samples, [*map(links.query_of, samples)], chosen, remarks)}
