"""One batch on its way from noise to text: a sampler of the core, set up with all that a request asks for."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor

from softmask.core.orders import ORDERS, Order
from softmask.core.samplers import Randomness, State
from softmask.core.schedule import Schedule
from softmask.diffusion.chance import RandomNumbers, correlated
from softmask.diffusion.corrections import Corrections
from softmask.diffusion.functions import FunctionError
from softmask.diffusion.guided import Guided, Rules
from softmask.diffusion.model import Diffusion
from softmask.diffusion.recording import ADDED, Moment, described
from softmask.diffusion.samplers import Sampler
from softmask.diffusion.settings import SamplerSettings


@dataclass(frozen=True)
class Reversal:
    """A way to undo the noise. `notes` tell the user what of it changes nothing, or makes a comparison unfair."""

    schedule: Schedule
    sampler: Sampler
    order: Order
    settings: SamplerSettings
    notes: tuple[str, ...] = ()


def run(
    model: Diffusion,
    how: Reversal,
    start: State,
    random: RandomNumbers,
    rules: Rules,
    skipped: int = 0,
    keep_arrays: bool = False,
) -> Iterator[Moment[Tensor]]:
    """Take the steps from `start` down to t = 0, and yield what the whole batch holds after each.

    A fork has already taken some of those steps, which are `skipped`. Its `start` holds the words that it has reached,
    with the time at which the whole run began.
    """
    settings = how.settings
    sampler = how.sampler
    all_times = settings.exact_times(int(start.t)) if sampler.exact_times else settings.times(int(start.t))
    start = start._replace(t=all_times[skipped])

    # 1. Draw the random numbers.
    noises = random.noises(settings.steps, model.denoiser.shape.latent, in_advance=not model.variant.encoder)
    if "persistence" not in sampler.ignores:
        noises = correlated(noises, settings.persistence)
    uniforms = random.uniform(settings.steps).unbind(-1)
    randomness = islice(map(Randomness, noises, uniforms), skipped, None)
    ranker = model.ranker.using(how.order, random.uniform() if how.order.random else None)

    # 2. Set the sampler up.
    denoiser = Guided(model, rules, settings.temperature, iter(uniforms[skipped:]))
    corrections = Corrections(settings, model, last=all_times[-2])
    draw = sampler.draw(corrections)
    times = all_times[skipped + 1 :]
    states = sampler.sample(denoiser, how.schedule, ranker, start, times, randomness, draw, **sampler.options(settings))

    # 3. Run it. Under another order than the model's own, the buckets that people see still show what is important.
    has_own_order = how.order is model.ranker.order
    labeller = ranker if has_own_order else model.ranker.using(ORDERS["importance"])
    step = skipped + 1
    try:
        for state in states:
            ids = state.texts.ids
            buckets = state.buckets
            if buckets is None or not has_own_order:
                buckets = labeller.buckets(ids, state.texts.valid)
            added = denoiser.added(ids) | corrections.added
            nothing = torch.zeros_like(state.signal)
            assert state.probabilities is not None
            yield Moment(
                ids=ids,
                signal=state.signal,
                buckets=buckets,
                overruled=denoiser.overruled.expand_as(ids),
                added=torch.stack([added.get(name, nothing) for name in ADDED], -1),
                **described(ids, state.probabilities),
                probabilities=state.probabilities if keep_arrays else None,
                latents=state.latents if keep_arrays else None,
            )
            step += 1
    except FunctionError as error:
        raise error.during(f"at step {step}") from error.__cause__
