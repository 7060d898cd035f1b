"""How a diffusion model undoes the noise for one request: its own way, with whatever the request replaces."""

from dataclasses import dataclass, replace
from typing import Self

from softmask.base.errors import InputError, one_of
from softmask.diffusion.orders import SAMPLING_ORDERS
from softmask.diffusion.orders.order import Order
from softmask.diffusion.orders.own import own_order
from softmask.diffusion.samplers import SAMPLERS
from softmask.diffusion.samplers.run import Sampler
from softmask.diffusion.samplers.settings import PlainSettings, SamplerSettings
from softmask.diffusion.schedule import NOISES, Schedule
from softmask.systems.diffusion_folder import StoredModel
from softmask.systems.system import Request


def _order(asked: object, stored: StoredModel) -> Order:
    own = stored.diffusion.ranker.order
    if asked is None:
        return own
    if callable(asked):
        return own_order(asked)
    order = SAMPLING_ORDERS[one_of("The order", asked, SAMPLING_ORDERS)]
    if order.tagged and order is not own and not stored.diffusion.ranker.classes.any():
        raise InputError(f"The order {asked} needs the words' tags, which only a model with classifiers knows.")
    return own if order.priority is own.priority else order


@dataclass(frozen=True)
class Reversal:
    """`notes` tell the user what changes nothing, or makes a comparison unfair."""

    schedule: Schedule
    sampler: Sampler
    order: Order
    settings: SamplerSettings
    notes: tuple[str, ...]

    @classmethod
    def of(cls, stored: StoredModel, request: Request) -> Self:
        model = stored.diffusion
        schedule, settings = model.schedule, stored.sampler
        name = "fading" if stored.adapted else "clamping" if model.variant.rounds else "redrawing"
        if stored.gaussian and request.noise == "gaussian":
            schedule, settings, name = NOISES["gaussian"], stored.gaussian, "ancestral"
        name = name if request.sampler is None else one_of("The sampler", request.sampler, SAMPLERS)
        sampler, order, notes = SAMPLERS[name], _order(request.order, stored), []
        settings = PlainSettings() if request.plain else settings
        settings = replace(settings, steps=request.steps, temperature=request.temperature, **request.tuning)

        word_by_word = name in ("fading", "unmasking", "remasking")
        if order is not model.ranker.order and schedule.buckets == 1 and not word_by_word:
            notes.append("Gaussian noise leaves every word at once, so the order changes nothing.")
        elif not stored.adapted and (order is not model.ranker.order or word_by_word):
            notes.append(
                "This model was trained on its own order and noise alone, so a comparison with another is unfair. "
                "english was trained for any order."
            )
        if ignored := [setting for setting in request.tuning if setting in sampler.ignores]:
            notes.append(f"{sampler.label} has no use for {', '.join(ignored)}.")
        if request.tuning.get("looks") and not stored.adapted:
            notes.append("Only a model on a pretrained base, such as english, takes a second look.")
        return cls(schedule, sampler, order, settings, tuple(notes))
