"""A denoiser with everything that changes its logits during a run: steering, guidance, spelling and bans."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from softmask.core.denoiser import Denoiser, Prediction, Texts
from softmask.core.orders import Words
from softmask.core.samplers import READABLE
from softmask.diffusion.corrections import COLDEST, at
from softmask.diffusion.functions import guided_by
from softmask.diffusion.model import Diffusion
from softmask.support.passes import one_pass

# Steering takes the denoiser's prediction and the signal levels that it read, and returns other logits.
Steer = Callable[[Prediction, Tensor], Tensor]
# The later digits of a random number are another random number.
_FINER = 1024


@dataclass(frozen=True)
class Rules:
    """What a request adds to a denoiser's own opinion. Each part may be missing."""

    steer: Steer | None = None
    guidance: Callable[[Words], object] | None = None  # A user's own function.
    banned: Tensor | None = None  # Ids that no position may hold.
    taboo: Tensor | None = None  # (batch, position): one more id that each position may not hold.


class Guided(Denoiser):
    """A model's denoiser under some `rules`, for one run. A sampler can't tell it from the denoiser itself.

    `overruled` marks each position that would have drawn a banned word, as judged by the `temperature` and the
    `uniforms` of each step's draw.
    """

    def __init__(self, model: Diffusion, rules: Rules, temperature: float, uniforms: Iterator[Tensor]) -> None:
        super().__init__()
        self._model = model
        self._rules = rules
        self._temperature = max(temperature, COLDEST)
        self._uniforms = uniforms
        self._embeddings = model.denoiser.embeddings()
        self._changes: dict[str, Tensor] = {}
        self.overruled = torch.zeros((), dtype=torch.bool, device=model.device)

    def embeddings(self) -> Tensor:
        return self._embeddings

    def added(self, ids: Tensor) -> dict[str, Tensor]:
        """Return how much steering and guidance raised ln p of the words `ids` (batch, position) in the last pass."""
        return {name: at(change, ids).nan_to_num(0, 0, 0) for name, change in self._changes.items()}

    def _changed(self, name: str, before: Tensor, after: Tensor) -> Tensor:
        """Note a change of the logits, and return the new ones."""
        self._changes[name] = after.log_softmax(-1) - before.log_softmax(-1)
        return after

    def forward(self, latents: Tensor, time: Tensor, signal: Tensor, texts: Texts) -> Prediction:
        model = self._model
        rules = self._rules
        shows = signal > READABLE

        # 1. Ask the denoiser, and steer it.
        prediction: Prediction = one_pass(model.denoiser, latents, time, signal, texts, tokens=texts.tokens)
        logits = prediction.logits
        if rules.steer:
            logits = self._changed("steering", logits, rules.steer(prediction, signal))

        # 2. Rule out what can't be written.
        logits = model.alphabet.well_spelled(logits, texts, shows)
        logits = logits.index_fill_(-1, model.alphabet.barred, -torch.inf)
        if rules.taboo is not None:
            logits = logits.scatter_(-1, rules.taboo[..., None], -torch.inf)

        # 3. A draw counts as overruled as often as it would have hit a ban. The last one before a word shows counts.
        if rules.banned is not None:
            chance = (logits / self._temperature).softmax(-1)[..., rules.banned].sum(-1)
            hits = (next(self._uniforms) * _FINER).frac() < chance
            self.overruled = torch.where(shows, self.overruled, hits)
            logits = logits.index_fill_(-1, rules.banned, -torch.inf)

        # 4. Add the user's own guidance.
        if rules.guidance:
            words = model.ranker.measure(texts.ids, texts.valid, logits.softmax(-1))
            logits = self._changed("guidance", logits, guided_by(rules.guidance, words, logits, texts.free))
        return prediction._replace(logits=logits)
