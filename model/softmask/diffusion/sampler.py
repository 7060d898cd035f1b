"""The reverse process, which the paper leaves open.

At each step: predict every word, draw a sentence from that prediction, rank its words by Eq. 8, and
noise it afresh to the next time. No word is ever locked.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.diffusion.process import Diffusion, draw
from softmask.text.vocabulary import UNKNOWN

# Below this signal level the network can't tell what a neighbour holds, so taking turns gains nothing.
_AUDIBLE = 0.1


@dataclass(frozen=True)
class SamplerSettings:
    """The temperature falls in a straight line to `cooling` times its first value. The last step is greedy."""

    steps: int = 55
    temperature: float = 1.0
    cooling: float = 0.5


@dataclass(frozen=True)
class Step:
    """What the sampler holds at time `t`. `probabilities` is the untempered prediction behind `ids`."""

    t: int
    ids: Tensor
    signal: Tensor
    probabilities: Tensor


def times(horizon: int, steps: int) -> list[int]:
    """The `steps` + 1 times of a run, from T down to 0."""
    return [round(horizon * (1 - step / steps)) for step in range(steps + 1)]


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
    noise = rows([random.standard_normal((n, settings.steps, size), np.float32) for random, n in sources])
    uniform = rows([random.random((n, settings.steps), np.float32) for random, n in sources])

    grid = times(horizon, settings.steps)
    clock = torch.tensor(grid, dtype=torch.float32, device=model.device)[:, None].expand(-1, len(ids))
    signal = given.float()
    for step in range(settings.steps):
        logits = model(model.latents(ids, signal, noise[:, :, step]), clock[step], given, valid)
        logits[..., UNKNOWN] = -torch.inf
        probabilities = logits.softmax(-1)
        temperature = settings.temperature * (settings.cooling + (1 - settings.cooling) * grid[step] / horizon)
        if temperature < 1e-3 or step == settings.steps - 1:
            proposed = logits.argmax(-1)
        else:
            proposed = draw((logits / temperature).softmax(-1), uniform[:, :, step])
        ids = take_turns(ids, torch.where(given, ids, proposed), probabilities, valid & (signal > _AUDIBLE))
        signal = model.signal(ids, clock[step + 1], given, valid)
        yield Step(grid[step + 1], ids, signal, probabilities)
