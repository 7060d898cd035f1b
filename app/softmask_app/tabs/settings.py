"""The Generate tab's settings."""

import json
from collections.abc import Mapping
from typing import Any

import gradio as gr

from softmask import CONTROLS, SAMPLER_SETTINGS, SAMPLERS, Model
from softmask_app.limits import MAX_CANDIDATES, MAX_SAMPLES, MAX_STEPS
from softmask_app.names import NOISES, orders, title_of
from softmask_app.player import data
from softmask_app.player.components import report
from softmask_app.tabs.models import Models
from softmask_app.tabs.wiring import Updates, look_up

# The seed of the run that the page opens on.
OPENING_SEED = 1
_MODES = [("Default", "default"), ("The paper's way", "paper"), ("None", "none")]
_SEARCHES = [("Sample", "sample"), ("Greedy", "greedy"), ("Beam", "beam")]


def _slider(label: str, info: str, low: float, high: float, value: float, step: float = 1) -> gr.Slider:
    return gr.Slider(low, high, value, step=step, label=label, info=info)


def _number(typed: Any) -> object:
    """Return a typed number, or None for an empty box. Other text is passed on, for the library to refuse."""
    try:
        return float(text.replace(",", ".")) if (text := str(typed or "").strip()) else None
    except ValueError:
        return typed


def _takes(system: Model) -> str:
    parts = {name: control.label for name, control in CONTROLS.items() if not control.part_of}
    refused = ", ".join(label for control, label in parts.items() if control not in system.controls)
    return data.blocks(data.message(f"It knows only restaurants. It can't take these controls: {refused}."))


class Settings:
    def __init__(self, models: Models, baselines: Mapping[str, Model]) -> None:
        self.models = models
        model = models.opening
        info = "A system that writes from left to right. It gets the same request."
        self.versus = gr.Dropdown(
            [("Nothing", ""), *((title_of(name), name) for name in baselines)],
            value="",
            label="Compare with",
            info=info,
            filterable=False,
        )
        rows = {name: [_takes(system)] for name, system in baselines.items()} | {"": [data.blocks()]}
        look_up(self.versus.change, self.versus, [report(None, "versus-takes")], rows)
        with gr.Column(visible=model.system != "diffusion") as self._searches:
            self.search = gr.Radio(_SEARCHES, value="sample", label="Left-to-right search")
        self.count = _slider("Samples", "Ask for several, and compare.", 1, MAX_SAMPLES, 1)
        self.seed = gr.Number(OPENING_SEED, label="Seed", info="The same seed gives the same sentences.")
        self.fresh = gr.Checkbox(True, label="New seed each time")
        with gr.Accordion("Expert settings", open=False):
            info = "The paper follows a classifier's gradient. The default adds a learned prior on words."
            self.steering = gr.Radio(_MODES, value="default", label="Steering", info=info)
            info = "Lower steers harder. It is λ in the paper's Eq. 13."
            self.fluency = gr.Number(1, label="Weight of fluency", info=info, step=0.1)
            self.compare = gr.Checkbox(True, label="Show the same noise without steering")
            samplers = [("The model's own", ""), *((sampler.label, name) for name, sampler in SAMPLERS.items())]
            info = " ".join(f"{sampler.label} {sampler.help}." for sampler in SAMPLERS.values())
            self.sampler = gr.Radio(samplers, value="", label="Sampler", info=info)
            noises = [("The model's own", ""), *((label, name) for name, label in NOISES.items())]
            self.noise = gr.Radio(noises, value="", label="Noise", info="Everyday English was trained for both.")
            choices = [("The model's own", ""), *((label, name) for name, label in orders().items())]
            info = "Which words appear first. Everyday English was trained for any order."
            self.order = gr.Radio(choices, value="", label="Order of words", info=info)
            self.steps = _slider("Steps", "Fewer are faster, and rougher.", 1, MAX_STEPS, model.default_steps)
            info = "Higher is more varied, and less fluent."
            self.temperature = _slider("Temperature", info, 0, 3, model.default_temperature, 0.01)
            info = "Runs for each sample. The one that scores best is kept, unchanged."
            self.candidates = _slider("Candidates", info, 1, MAX_CANDIDATES, model.default_candidates)
            with gr.Accordion("The sampler's corrections, and the second look", open=False):
                self.plain = gr.Checkbox(label="Plain loop", info="Turn off all but those that are filled in below.")
                self.tuning = {
                    name: gr.Textbox(
                        label=name.title(), info=f"{setting.help.capitalize()}.", placeholder="The model's own"
                    )
                    for name, setting in SAMPLER_SETTINGS.items()
                }
        self.defaulted = [self.steps, self.temperature, self.candidates, self.noise]
        self._by_keyword = {
            "n": self.count,
            "seed": self.seed,
            "steps": self.steps,
            "temperature": self.temperature,
            "candidates": self.candidates,
            "steering": self.steering,
            "lambda_": self.fluency,
            "compare": self.compare,
        }
        self.inputs = {
            self.fresh,
            models.choice,
            self.versus,
            self.search,
            self.sampler,
            self.noise,
            self.order,
            self.plain,
            *self.tuning.values(),
            *self._by_keyword.values(),
        }

    def wire(self) -> None:
        choice = self.models.choice
        by_label = self.models.by_label
        look_up(choice.input, choice, self.defaulted, {name: [*self.defaults(name).values()] for name in by_label})
        searching = json.dumps([name for name, model in by_label.items() if model.system != "diffusion"])
        script = f"(name, versus) => ({{__type__: 'update', visible: Boolean(versus) || {searching}.includes(name)}})"
        for trigger in (self.versus.change, choice.change):
            trigger(None, [choice, self.versus], self._searches, js=script, api_visibility="private")
        self.seed.input(None, None, self.fresh, js="() => false", api_visibility="private")

    def read(self, values: Updates) -> dict[str, Any]:
        """Return the keywords of `generate` that the settings ask for."""
        keywords = {keyword: values[field] for keyword, field in self._by_keyword.items()}
        if self.models.named(values[self.models.choice]).system != "diffusion":
            keywords["search"] = values[self.search]
        keywords |= {"sampler": values[self.sampler] or None, "noise": values[self.noise] or None}
        keywords |= {"order": values[self.order] or None, "plain": values[self.plain]}
        keywords |= {name: _number(values[field]) for name, field in self.tuning.items()}
        keywords["steering"] = values[self.steering] or "default"
        if values[self.fresh]:
            keywords["seed"] = None
        return keywords

    def show(self, label: str, request: Mapping[str, Any]) -> Updates:
        """Set the inputs to a sample's `request`."""
        fields: Updates = {field: request[keyword] for keyword, field in self._by_keyword.items()}
        fields |= {self.sampler: request.get("sampler", ""), self.noise: request.get("noise", "")}
        order = request.get("order", "")
        fields |= {self.order: order, self.plain: request.get("plain", False)}
        fields |= {field: str(request.get(name, "")) for name, field in self.tuning.items()}
        return fields | {self.models.choice: label, self.fresh: False}

    def defaults(self, name: str) -> Updates:
        model = self.models.named(name)
        values = [model.default_steps, model.default_temperature, model.default_candidates, ""]
        return dict(zip(self.defaulted, values, strict=True))
