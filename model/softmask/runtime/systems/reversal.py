"""How a diffusion model undoes the noise for one request: its own way, with whatever the request replaces."""

from dataclasses import replace

from softmask.core.orders import ORDERS, Order
from softmask.core.schedule import NOISES
from softmask.diffusion.functions import own_order
from softmask.diffusion.model import Diffusion
from softmask.diffusion.run import Reversal
from softmask.diffusion.samplers import SAMPLERS
from softmask.diffusion.settings import PlainSettings, Writing
from softmask.runtime.request import Request
from softmask.support.errors import InputError, one_of, shown


def _order(asked: object, model: Diffusion) -> Order:
    """Return the order that a request names, or that is its own function. None is the model's own."""
    if asked is None:
        return model.ranker.order
    if callable(asked):
        return own_order(asked)
    order = ORDERS[one_of("The order", asked, ORDERS)]
    if order.tagged and order is not model.ranker.order and not model.ranker.classes.any():
        raise InputError(f"The order {asked} needs the words' tags, which only a model with classifiers knows.")
    return order


def reversal_for(request: Request, model: Diffusion, writing: Writing) -> Reversal:
    """Return the schedule, the sampler, the order and the settings of a request."""
    noise = request.noise or writing.noise
    schedule = model.schedule if noise == writing.noise else NOISES[noise]
    own = writing.samplers[noise]
    name = one_of("The sampler", own.name if request.sampler is None else request.sampler, SAMPLERS)
    sampler = SAMPLERS[name]
    order = _order(request.order, model)
    settings = PlainSettings() if request.plain else own
    settings = replace(settings, name=name, steps=request.steps, temperature=request.temperature)
    settings = replace(settings, **request.tuning)  # type: ignore[arg-type]

    notes = []
    trained_on = model.variant.importance
    has_other_order = order is not model.ranker.order or bool(model.own_importance and not trained_on)
    if trained_on and not model.own_importance:
        notes.append(
            f"This model was trained on the importance {shown(trained_on, 80)}, and a folder holds no code. Each "
            "word's mean score stands in for it. To use the function itself, give it to load as importance=."
        )
    if has_other_order and schedule.buckets == 1 and not sampler.word_by_word:
        notes.append("Gaussian noise leaves every word at once, so the order changes nothing.")
    elif not writing.any_order and (has_other_order or sampler.word_by_word):
        notes.append(
            "This model was trained on its own order and noise alone, so a comparison with another is unfair. "
            "The model of everyday English was trained for any order."
        )
    if ignored := [setting for setting in request.tuning if setting in sampler.ignores]:
        notes.append(f"{sampler.label} has no use for {', '.join(ignored)}.")
    if settings.looks and writing.selection != "denoiser":
        notes.append("Only a model on a pretrained base takes a second look.")
    return Reversal(schedule, sampler, order, settings, tuple(notes))
