"""The reverse process, which the paper leaves open.

At each step: predict every word, draw a sentence from that prediction, rank its words by Eq. 8, and
noise it to the next time. No word is ever locked.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.diffusion.choosing import choose
from softmask.diffusion.denoiser import Prediction, time_cues
from softmask.diffusion.process import Diffusion
from softmask.diffusion.schedule import Schedule, corrupt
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
    """How a sentence is drawn from the network's logits. Bonuses and margins are in nats."""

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
    horizon, size = model.schedule.horizon, model.denoiser.shape.latent
    lengths = valid.sum(-1).tolist()

    def rows(arrays: list[np.ndarray]) -> Tensor:
        return pad_sequence([torch.from_numpy(array) for array in arrays], batch_first=True).to(model.device)

    sources = list(zip(randoms, lengths, strict=True))
    fresh = rows([random.standard_normal((n, settings.steps, size), np.float32) for random, n in sources])
    uniform = rows([random.random((n, settings.steps), np.float32) for random, n in sources])

    grid = times(horizon, settings)
    t = torch.tensor(grid, dtype=torch.float32, device=model.device)
    # Gaussian noise has one bucket, but its words are still labelled by importance, for comparison.
    count = model.schedule.buckets if model.schedule.buckets > 1 else Schedule().buckets
    levels = model.schedule.signal(t[:, None], torch.arange(count).clamp_max(model.schedule.buckets - 1).to(t))
    read, clock, embeddings = model.denoiser.prepare(given, valid), time_cues(t / horizon), model.denoiser.embeddings()
    bonus = settings.rarity * model.ranker.entropy.clamp_max(_MAX_SURPRISAL)
    margin = settings.margin * settings.temperature
    signal, noise = given.float(), fresh[:, :, 0]
    for step in range(settings.steps):
        if step:
            noise = (settings.persistence * noise).add_(fresh[:, :, step], alpha=(1 - settings.persistence**2) ** 0.5)
        prediction = read(corrupt(functional.embedding(ids, embeddings), signal, noise), clock[step])
        logits = steer(prediction, given, valid) if steer else prediction.logits
        logits[..., UNKNOWN] = -torch.inf
        probabilities = logits.softmax(-1)
        temperature = settings.temperature * (settings.cooling + (1 - settings.cooling) * grid[step] / horizon)
        if temperature < 1e-3 or step == settings.steps - 1:
            proposed = logits.argmax(-1)
        else:
            readable = signal > _READABLE
            discourage(logits, ids, readable, settings)
            proposed = choose(logits, ~readable, bonus, margin, temperature, uniform[:, :, step])
        ids = take_turns(ids, torch.where(given, ids, proposed), probabilities, valid & (signal > _AUDIBLE))
        buckets = model.ranker(ids, valid, count)
        signal = levels[step + 1][buckets].masked_fill_(given, 1.0)
        yield Step(grid[step + 1], ids, signal, buckets, probabilities)
