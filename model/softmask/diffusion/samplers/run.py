"""What a sampler is, and what it works with. It knows neither the kind of network nor the app."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import send
from softmask.base.passes import one_pass
from softmask.diffusion.denoisers.denoiser import Prediction, Prompt
from softmask.diffusion.orders.importance import IMPORTANCE
from softmask.diffusion.orders.order import Order
from softmask.diffusion.process import Diffusion
from softmask.diffusion.samplers.settings import SamplerSettings
from softmask.diffusion.schedule import Schedule

# From the denoiser's prediction, and the signal levels that it read, to the logits that take its place.
Guidance = Callable[[Prediction, Tensor], Tensor]
# From this signal level on, a latent gives its word away.
READABLE = 0.3
_COLDEST = 1e-3
# The later digits of a random number are another random number.
_FINER = 1024
_NORMAL, _UNIFORM = np.random.Generator.standard_normal, np.random.Generator.random


class Step(NamedTuple):
    """What a sampler holds after a step, (batch, position) each. `probabilities` is the prediction behind `ids`."""

    ids: Tensor
    signal: Tensor
    buckets: Tensor
    probabilities: Tensor


class Start(NamedTuple):
    """Where a rewrite starts: its words and their buckets, (batch, position), and the time to which they are noised."""

    ids: Tensor
    buckets: Tensor
    t: int


class Run:
    """One batch on its way from noise to text. Step n goes from `times[n]` to `times[n + 1]`.

    It starts from the words `first_ids` at the levels `first_signal`, which are 0 unless a word is given or rewritten.
    It may have another `order` than its model's, and another `schedule` if the denoiser knows both noises.

    Each row takes its random numbers from its own generator, on the CPU, so it depends neither on the other rows nor
    on anything else that is running. `uniform` (batch, position, step) has one for each draw of a word.

    It never draws the ids that are `banned`, and `overruled` marks each position that would have drawn one.
    """

    def __init__(
        self,
        model: Diffusion,
        prompt: Prompt,
        settings: SamplerSettings,
        generators: Sequence[np.random.Generator],
        guidance: Guidance | None = None,
        start: Start | None = None,
        schedule: Schedule | None = None,
        order: Order | None = None,
        banned: Tensor | None = None,
    ) -> None:
        schedule = schedule or model.schedule
        self.model, self.prompt, self.settings, self.order = model, prompt, settings, order or model.ranker.order
        start = start or Start(prompt.ids, torch.zeros_like(prompt.ids), model.schedule.horizon)
        self.times, self.first_ids, self.first_buckets = settings.times(start.t), start.ids, start.buckets
        self._denoiser = model.denoiser.for_sampling(prompt)
        self._guidance = guidance
        self._banned = banned
        self.overruled = torch.zeros_like(prompt.valid)
        self._embeddings, self._t = model.denoiser.embeddings(), send(torch.tensor(self.times).float(), model.device)
        # Gaussian noise has one bucket, but its words are still labelled by importance, for comparison.
        self.bucket_count = schedule.buckets if schedule.buckets > 1 else Schedule().buckets
        self._levels = schedule.signal(self._t[:, None], torch.arange(self.bucket_count, device=model.device))
        self.first_signal = self.signal(start.buckets, step=-1)
        self._rows = list(zip(generators, prompt.valid.sum(-1).tolist(), strict=True))
        self._latent = self._embeddings.shape[1]
        # An encoder's latents are too wide for all their noise to be drawn in advance.
        self._noise = None if model.variant.encoder else self._random(_NORMAL, settings.steps, self._latent)
        self.uniform = self._random(_UNIFORM, settings.steps)
        self._shuffle = self._random(_UNIFORM) if self.order.random else None

    def _random(self, distribution: Callable[..., np.ndarray], *shape: int) -> Tensor:
        rows = [distribution(generator, (length, *shape), np.float32) for generator, length in self._rows]
        return send(pad_sequence([*map(torch.from_numpy, rows)], batch_first=True), self.model.device)

    def noise(self, step: int) -> Tensor:
        """New ε for every position. Ask once a step."""
        return self._random(_NORMAL, self._latent) if self._noise is None else self._noise[:, :, step]

    def more_uniform(self, count: int) -> Tensor:
        """Return `count` new random numbers for every position."""
        return self._random(_UNIFORM, count)

    def clock(self, step: int) -> float:
        """Return the share of the run that is left after a step. `times` has the same, rounded to whole times."""
        return float((1 - (step + 1) / self.settings.steps) ** self.settings.pace)

    def embed(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self._embeddings)

    def predict(self, latents: Tensor, signal: Tensor, step: int, held: Tensor | None = None) -> Tensor:
        """Return the logits of every position, after any guidance.

        Given the ids `held` behind the `latents`, a piece that would misspell a neighbour is ruled out.
        """
        held = self.prompt.ids if held is None else held
        time = self._t[step, None] / self.model.schedule.horizon
        prediction = Prediction(*one_pass(self._denoiser, latents, time, signal, tokens=self.prompt.tokens))
        logits = self._guidance(prediction, signal) if self._guidance else prediction.logits
        logits = self.model.denoiser.well_spelled(logits, self.prompt, held, signal > READABLE)
        logits = logits.index_fill_(-1, self.model.barred, -torch.inf)
        if self._banned is None:
            return logits

        # A draw is overruled as often as it would have hit a banned id. The last one before a word shows counts.
        tempered = (logits / max(self.settings.temperature, _COLDEST)).softmax(-1)
        chance = (self.uniform[:, :, step] * _FINER).frac()
        hits = chance < tempered[..., self._banned].sum(-1)
        self.overruled = torch.where(signal > READABLE, self.overruled, hits)
        return logits.index_fill_(-1, self._banned, -torch.inf)

    def keep_given(self, ids: Tensor) -> Tensor:
        return torch.where(self.prompt.given, self.prompt.ids, ids)

    def rank(self, ids: Tensor, probabilities: Tensor) -> Tensor:
        """Each word's bucket in the sentence that it now stands in."""
        ranker, valid = self.model.ranker, self.prompt.valid
        return ranker.forward(ids, valid, self.bucket_count, self._shuffle, probabilities, self.order)

    def labels(self, step: Step) -> Tensor:
        """The buckets that a trajectory shows. Under another order, they still say which words are important."""
        if self.order is self.model.ranker.order:
            return step.buckets
        return self.model.ranker.forward(step.ids, self.prompt.valid, self.bucket_count, order=IMPORTANCE)

    def expected_priority(self, ids: Tensor, probabilities: Tensor) -> Tensor:
        return self.order.priority(self.model.ranker.expected(ids, self.prompt.valid, self._shuffle, probabilities))

    def signal(self, buckets: Tensor, step: int) -> Tensor:
        """ᾱ at the end of this step. A given word is never noised."""
        return self._levels[step + 1][buckets].masked_fill(self.prompt.given, 1.0)


@dataclass(frozen=True)
class Sampler:
    """`sample` yields one `Step` for each of the run's steps. It has no use for the settings that it `ignores`.

    One that writes a position at a time has a use for only `spare_steps` more steps than there are masked positions.
    """

    label: str
    help: str
    sample: Callable[[Run], Iterator[Step]]
    ignores: tuple[str, ...] = ()
    spare_steps: int | None = None
