"""A denoiser together with the noise that it undoes."""

import torch
from torch import Tensor, nn

from softmask.base.devices import device_of
from softmask.diffusion.denoisers.denoiser import Denoiser, Prediction, Prompt
from softmask.diffusion.orders import ORDERS
from softmask.diffusion.orders.ranker import Ranker
from softmask.diffusion.schedule import Schedule
from softmask.diffusion.variant import PLAIN, Variant
from softmask.text.importance import entropy_of
from softmask.text.statistics import Statistics


class Diffusion(nn.Module):
    """`ids` are (batch, position), and `t` is (batch), from 0 to T."""

    def __init__(
        self, denoiser: Denoiser, statistics: Statistics, schedule: Schedule, variant: Variant = PLAIN
    ) -> None:
        super().__init__()
        self.denoiser, self.vocabulary, self.schedule, self.variant = denoiser, denoiser.vocabulary, schedule, variant
        counted = self.vocabulary.counted_as
        self.ranker = Ranker(counted, statistics, ORDERS[variant.order], variant.entropy, spelled=self.vocabulary.words)
        self.surprisal = nn.Buffer(torch.tensor(entropy_of(counted, statistics)), persistent=False)
        self.barred: Tensor = nn.Buffer(denoiser.unwritable(), persistent=False)

    @property
    def device(self) -> torch.device:
        return device_of(self)

    def signal(self, ids: Tensor, t: Tensor, prompt: Prompt, uniform: Tensor | None = None) -> Tensor:
        """ᾱ of each word at time t, by its bucket in this sentence. A given word is never noised."""
        buckets = self.ranker(ids, prompt.valid, self.schedule.buckets, uniform)
        return self.schedule.signal(t[:, None], buckets).masked_fill(prompt.given, 1.0)

    def embed(self, ids: Tensor) -> Tensor:
        """The clean latents. With an encoder, a word's mean encoding stands in for its encoding in this sentence."""
        return nn.functional.embedding(ids, self.denoiser.embeddings())

    def forward(self, latents: Tensor, t: Tensor, signal: Tensor, prompt: Prompt) -> Prediction:
        return self.denoiser.forward(latents, t / self.schedule.horizon, signal, prompt)
