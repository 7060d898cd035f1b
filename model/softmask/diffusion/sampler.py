"""The reverse process, which the paper leaves open.

At each step: predict every word, draw a sentence from that prediction, rank its words by Eq. 8, and
noise it to the next time. No word is ever locked. A model that rounds takes the nearest words instead of drawing,
and a posterior step from their embeddings: Diffusion-LM's clamping.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import send
from softmask.diffusion.choosing import choose
from softmask.diffusion.denoiser import Prediction, time_cues
from softmask.diffusion.process import Diffusion
from softmask.diffusion.schedule import Schedule, corrupt, posterior_step
from softmask.text.vocabulary import UNKNOWN

# Below this signal level the network can't tell what a neighbour holds, so taking turns gains nothing.
_AUDIBLE = 0.1
# From this signal level on, it can read the word.
_READABLE = 0.3
# Words rarer than about 1 in 2,000 all get the same bonus: many of the rarest are misspellings.
_MAX_SURPRISAL = 7.5

# From the denoiser's prediction, `given` and `valid` to the logits that take its place.
Steer = Callable[[Prediction, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class SamplerSettings:
    """How a sentence is drawn from the network's logits. Bonuses and margins are in nats.

    A model that rounds uses only `steps`, `pace` and `temperature`, which scales the new noise of its steps.
    """

    steps: int = 55
    # Above 1, the steps crowd towards t = 0, where the important words are decided.
    pace: float = 1.25
    # The temperature falls in a straight line to `cooling` times its first value. The last step is greedy.
    temperature: float = 1.0
    cooling: float = 0.6
    # Only words within `margin` × `temperature` of the likeliest can be drawn.
    margin: float = 2.9
    # Redrawing at every step drifts towards the commonest phrases. So under a mask, each word gets this
    # share of its surprisal as a bonus.
    rarity: float = 0.63
    # A word that shows has this taken from its logit, so that one which fits badly gives way.
    revision: float = 1.2
    # A word that a neighbour shows has this taken from its logit.
    echo: float = 5.0
    # The correlation of one step's noise with the next one's.
    persistence: float = 0.7


def settings_for(model: Diffusion) -> SamplerSettings:
    """Each was tuned on E2E's dev set, for the cleanest text at about human variety."""
    if model.variant.rounds:
        return SamplerSettings(pace=1.0)
    if model.schedule.buckets == 1:
        return SamplerSettings(pace=1.0, margin=2.3, rarity=0.8, revision=2.2, persistence=0.4)
    return SamplerSettings()


@dataclass(frozen=True)
class Step:
    """What the sampler holds at time `t`. `probabilities` is the untempered prediction behind `ids`."""

    t: int
    ids: Tensor
    signal: Tensor
    buckets: Tensor
    probabilities: Tensor


def times(horizon: int, settings: SamplerSettings) -> list[int]:
    """The `steps` + 1 distinct times of a run, from T down to 0."""
    steps = settings.steps
    return [left + round((horizon - steps) * (left / steps) ** settings.pace) for left in range(steps, -1, -1)]


def discourage(logits: Tensor, held: Tensor, readable: Tensor, settings: SamplerSettings) -> None:
    """Lower the logits, in place, of the words `held` at a position and beside it, if their latents are `readable`."""
    # For each position: its left neighbour, itself, and its right neighbour.
    words, shows = (functional.pad(row, (1, 1)).unfold(-1, 3, 1).split(1, -1) for row in (held, readable.float()))
    for word, showing, penalty in zip(words, shows, (settings.echo, settings.revision, settings.echo), strict=True):
        logits.scatter_add_(-1, word, showing * -penalty)


def take_turns(held: Tensor, proposed: Tensor, probabilities: Tensor, audible: Tensor) -> Tensor:
    """Where audible neighbours both want to change, only the one whose word is less likely does.

    Both words of "Rice Curry" would otherwise give way at once, and leave "Golden Boat".
    """
    doubt = 2 - probabilities.gather(-1, held[..., None])[..., 0]
    doubt = doubt * (audible & (proposed != held))
    around = functional.pad(doubt, (1, 1))
    waits = audible & ((doubt <= around[:, :-2]) | (doubt < around[:, 2:]))
    return torch.where(waits, held, proposed)


class _Chance:
    """A run's random numbers, as padded (batch, position, ...). An encoder's noise is too large to draw in advance."""

    def __init__(
        self, model: Diffusion, randoms: Sequence[np.random.Generator], lengths: list[int], steps: int
    ) -> None:
        self._sources, self._device = list(zip(randoms, lengths, strict=True)), model.device
        self._size, normal, uniform = (
            model.denoiser.shape.latent,
            np.random.Generator.standard_normal,
            np.random.Generator.random,
        )
        self._noise = None if model.variant.encoder else self._rows(normal, steps, self._size)
        self.uniform = self._rows(uniform, steps)
        self.lots = model.ranker.lots(lambda: self._rows(uniform))

    def _rows(self, draw: Callable[..., np.ndarray], *shape: int) -> Tensor:
        rows = [torch.from_numpy(draw(random, (length, *shape), np.float32)) for random, length in self._sources]
        return send(pad_sequence(rows, batch_first=True), self._device)

    def noise(self, step: int) -> Tensor:
        if self._noise is None:
            return self._rows(np.random.Generator.standard_normal, self._size)
        return self._noise[:, :, step]


def sample(
    model: Diffusion,
    ids: Tensor,
    given: Tensor,
    valid: Tensor,
    settings: SamplerSettings,
    randoms: Sequence[np.random.Generator],
    steer: Steer | None = None,
) -> Iterator[Step]:
    """Yield each step after t = T. `ids` counts only where `given`; all three are (batch, position).

    Each row takes its random numbers from its own generator, on the CPU, so it depends neither on the
    other rows nor on anything else that is running.
    """
    horizon, rounds = model.schedule.horizon, model.variant.rounds
    chance = _Chance(model, randoms, valid.sum(-1).tolist(), settings.steps)
    grid = times(horizon, settings)
    t = send(torch.tensor(grid, dtype=torch.float32), model.device)
    # Gaussian noise has one bucket, but its words are still labelled by importance, for comparison.
    count = model.schedule.buckets if model.schedule.buckets > 1 else Schedule().buckets
    levels = model.schedule.signal(t[:, None], torch.arange(count, device=model.device))
    read, clock, embeddings = model.denoiser.prepare(given, valid), time_cues(t / horizon), model.denoiser.embeddings()
    bonus = settings.rarity * model.surprisal.clamp_max(_MAX_SURPRISAL)
    margin = settings.margin * settings.temperature
    signal, noise = given.float(), chance.noise(0)
    latents = corrupt(functional.embedding(ids, embeddings), signal, noise)
    for step in range(settings.steps):
        prediction, last = read(latents, clock[step]), step == settings.steps - 1
        logits = steer(prediction, given, valid) if steer else prediction.logits
        logits[..., UNKNOWN].fill_(-torch.inf)
        probabilities = logits.softmax(-1)
        temperature = settings.temperature * (settings.cooling + (1 - settings.cooling) * grid[step] / horizon)
        if rounds or temperature < 1e-3 or last:
            proposed = logits.argmax(-1)
        else:
            readable = signal > _READABLE
            discourage(logits, ids, readable, settings)
            proposed = choose(logits, ~readable, bonus, margin, temperature, chance.uniform[:, :, step])
        proposed = torch.where(given, ids, proposed)
        ids = proposed if rounds else take_turns(ids, proposed, probabilities, valid & (signal > _AUDIBLE))
        buckets = model.ranker(ids, valid, count, chance.lots)
        before, signal = signal, levels[step + 1][buckets].masked_fill_(given, 1.0)
        yield Step(grid[step + 1], ids, signal, buckets, probabilities)
        if last:
            return
        clean, fresh = functional.embedding(ids, embeddings), chance.noise(step + 1)
        if rounds:
            latents = posterior_step(latents, clean, before, signal, settings.temperature * fresh)
        else:
            noise = (settings.persistence * noise).add_(fresh, alpha=(1 - settings.persistence**2) ** 0.5)
            latents = corrupt(clean, signal, noise)
