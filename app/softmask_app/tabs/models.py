"""The models on offer, and the choice among them, which every tab follows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gradio as gr

from softmask import InputError, Model
from softmask_app.catalogue import RESTAURANT_MODEL, is_untrained
from softmask_app.names import NOISES, title_of
from softmask_app.tabs.wiring import examples, shown

# What a model can write about, which decides the examples that it gets.
EVERYDAY = "everyday"
RESTAURANTS = "restaurants"
OWN = "own"
# Examples in words that the restaurant models know.
RESTAURANT_SENTENCE = "The Mill is an Indian restaurant."
RESTAURANT_GAP = "The Mill ... in the city centre."


@dataclass(frozen=True)
class Models:
    """The page opens on the first model, which may be the user's `own`."""

    by_label: Mapping[str, Model]
    choice: gr.Radio
    own: bool
    bases: Mapping[str, Model] = field(default_factory=dict)  # See `Catalogue`.
    # The boxes and the panels of examples that follow the choice, each with its text or its visibility by model.
    _boxes: dict[gr.Textbox, dict[str, str]] = field(default_factory=dict, init=False)
    _panels: dict[gr.Column, dict[str, object]] = field(default_factory=dict, init=False)

    @property
    def first(self) -> Model:
        return next(iter(self.by_label.values()))

    @property
    def opening(self) -> Model:
        """The model that is chosen when the page opens."""
        return self.by_label[self.choice.value]

    @property
    def everyday(self) -> bool:
        """Whether the page opens on a model that writes everyday sentences."""
        return self.subject(self.choice.value) == EVERYDAY

    @property
    def steerable(self) -> Model:
        """A model that checks tags, trees and spans, which read the same in every model that takes them."""
        return self.by_label[RESTAURANT_MODEL]

    def named(self, label: object) -> Model:
        if not isinstance(label, str) or label not in self.by_label:
            raise InputError(f"Choose a model: {', '.join(map(title_of, self.by_label))}.")
        return self.by_label[label]

    def subject(self, label: str) -> str:
        """Return what a model can write about. A masked LM with no training of the user's writes everyday text."""
        model = self.named(label)
        if model.shipped:
            return EVERYDAY if model.base else RESTAURANTS
        return EVERYDAY if is_untrained(model) else OWN

    def _example_keys(self, by_subject: Mapping[str, object]) -> dict[str, str]:
        """Return each model's key in `by_subject`. A user's model with no examples of its own gets everyday ones."""
        subjects = {label: self.subject(label) for label in self.by_label}
        return {label: subject if subject in by_subject else EVERYDAY for label, subject in subjects.items()}

    def example(self, by_subject: Mapping[str, str]) -> str:
        """Return the text that suits the model on which the page opens."""
        return by_subject[self._example_keys(by_subject)[self.choice.value]]

    def follow(self, box: gr.Textbox, by_subject: Mapping[str, str]) -> None:
        """Keep a `box` at the example that suits the chosen model, until the visitor or a link fills it in."""
        self._boxes[box] = {label: by_subject[key] for label, key in self._example_keys(by_subject).items()}

    def examples(self, fields: Any, by_subject: Mapping[str, Sequence[str] | Mapping[str, Any]]) -> list[Any]:
        """Lay out the example buttons that suit the chosen model, and return the events that follow a click."""
        keys = self._example_keys(by_subject)
        events = []
        for key in dict.fromkeys(keys.values()):
            with gr.Column(visible=key == keys[self.choice.value], elem_classes="own-examples") as panel:
                events += examples(fields, by_subject[key])
            self._panels[panel] = {label: shown(key == own) for label, own in keys.items()}
        return events

    def wire(self) -> None:
        """Let every tab's examples follow the choice. One listener changes them all, so no click comes in between."""
        boxes = (
            f"{json.dumps([*self._boxes.values()])}.map((texts, at) => softmask.exampleFor(texts, label, typed[at]))"
        )
        panels = f"{json.dumps([*self._panels.values()])}.map(updates => updates[label])"
        script = f"(label, ...typed) => [...{boxes}, ...{panels}]"
        outputs = [*self._boxes, *self._panels]
        self.choice.change(None, [self.choice, *self._boxes], outputs, js=script, api_visibility="private")

    def diffusing(self, label: object) -> tuple[Model, list[str]]:
        """Return the chosen model, or one that stands in for a left-to-right system, with a note that says so."""
        if (chosen := self.named(label)).system == "diffusion":
            return chosen, []
        note = f"{title_of(chosen.name)} writes from the left, so the restaurant model stands in."
        return self.by_label[RESTAURANT_MODEL], [note]

    def pair(self, label: object) -> tuple[dict[str, Model], list[str]]:
        """Return a model for each noise: the chosen one or its twin, or else the shipped twins, with a note."""
        chosen = self.named(label)
        if len(chosen.noises) > 1:
            return dict.fromkeys(NOISES, chosen), []
        for model in self.by_label.values():
            if model.twin and chosen in (model, model.twin):
                return {model.noise: model, model.twin.noise: model.twin}, []
        shipped = {noise: self.by_label[noise] for noise in NOISES}
        note = f"{title_of(chosen.name)} has no twin with the other noise, so these are the shipped restaurant models."
        advice = "" if chosen.shipped else chosen.lacks.get("twin", "")
        return shipped, [] if chosen in shipped.values() else [f"{note} {advice}".strip()]
