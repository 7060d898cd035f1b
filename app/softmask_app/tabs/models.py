"""The models on offer, and the choice among them, which every tab follows."""

from collections.abc import Mapping
from dataclasses import dataclass

import gradio as gr

from softmask import InputError, Model
from softmask_app.names import NOISES

# Examples in words that the restaurant models know.
RESTAURANT_SENTENCE, RESTAURANT_GAP = "The Mill is an Indian restaurant.", "The Mill ... in the city centre."


@dataclass(frozen=True)
class Models:
    """The default model comes first, and may be the user's `own`."""

    by_label: Mapping[str, Model]
    choice: gr.Radio
    own: bool

    @property
    def first(self) -> Model:
        return next(iter(self.by_label.values()))

    @property
    def opening(self) -> Model:
        """The one that is chosen when the page opens."""
        return self.by_label[self.choice.value]

    @property
    def everyday(self) -> bool:
        """Whether the examples need not be about restaurants."""
        return bool(self.choice.value == "english")

    def named(self, label: object) -> Model:
        if not isinstance(label, str) or label not in self.by_label:
            raise InputError(f"Choose a model: {', '.join(self.by_label)}.")
        return self.by_label[label]

    def diffusing(self, label: object) -> tuple[Model, list[str]]:
        """The chosen model, or one that stands in for a left-to-right system, with a note that says so."""
        if (chosen := self.named(label)).system == "diffusion":
            return chosen, []
        return self.by_label["soft-mask"], [f"{chosen.name} writes from the left, so the shipped soft-mask stands in."]

    def pair(self, label: object) -> tuple[dict[str, Model], list[str]]:
        """A model for each noise: the chosen one or its twin, or else the shipped twins, with a note."""
        chosen = self.named(label)
        if len(chosen.noises) > 1:
            return dict.fromkeys(NOISES, chosen), []
        for model in self.by_label.values():
            if model.twin and chosen in (model, model.twin):
                return {model.noise: model, model.twin.noise: model.twin}, []
        shipped = {noise: self.by_label[noise] for noise in NOISES}
        note = f"{chosen.name} has no twin with the other noise, so these are the shipped restaurant models."
        advice = "" if chosen.shipped else chosen.lacks.get("twin", "")
        return shipped, [] if chosen in shipped.values() else [f"{note} {advice}".strip()]

    @property
    def steerable(self) -> Model:
        """Tags, trees and spans read the same in every model that takes them."""
        return next((model for model in self.by_label.values() if model.steerable), self.first)
