"""A denoiser together with the noise that it undoes."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from softmask.diffusion.denoiser import Architecture, Denoiser, Prediction
from softmask.diffusion.schedule import Schedule, corrupt
from softmask.text.ranking import Ranker
from softmask.text.statistics import Statistics
from softmask.text.vocabulary import Vocabulary

# From latents, t, given and valid to logits, as `Diffusion.forward` does.
Predictor = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


class Diffusion(nn.Module):
    """The two moves that training and sampling share: noise a sentence, and predict one.

    `ids`, `given` and `valid` are (batch, position); `t` is (batch), from 0 to T.
    """

    def __init__(self, vocabulary: Vocabulary, statistics: Statistics, shape: Architecture, schedule: Schedule) -> None:
        super().__init__()
        self.schedule = schedule
        self.denoiser = Denoiser(len(vocabulary), shape)
        self.ranker = Ranker(vocabulary.words, statistics)
        with torch.no_grad():  # Start from the words' log frequencies, roughly centred.
            self.denoiser.prior.copy_(7 - self.ranker.entropy)

    @property
    def device(self) -> torch.device:
        return self.denoiser.prior.device

    def signal(self, ids: Tensor, t: Tensor, given: Tensor, valid: Tensor) -> Tensor:
        """ᾱ of each word at time t, by its bucket in this sentence. A given word is never noised."""
        buckets = self.ranker(ids, valid, self.schedule.buckets)
        return self.schedule.signal(t[:, None], buckets).masked_fill(given, 1.0)

    def latents(self, ids: Tensor, signal: Tensor, noise: Tensor) -> Tensor:
        return corrupt(nn.functional.embedding(ids, self.denoiser.embeddings()), signal, noise)

    def forward(self, latents: Tensor, t: Tensor, given: Tensor, valid: Tensor) -> Tensor:
        return self.read(latents, t, given, valid).logits

    def read(self, latents: Tensor, t: Tensor, given: Tensor, valid: Tensor) -> Prediction:
        return self.denoiser.read(latents, t / self.schedule.horizon, given, valid)


def draw(probabilities: Tensor, uniform: Tensor) -> Tensor:
    """Draw from the last axis by inverting its distribution at `uniform`, which lies in [0, 1)."""
    cumulative = probabilities.cumsum(-1)
    # 1 − u lies in (0, 1], so a word of probability 0 is never the answer, at either end.
    point = (1 - uniform[..., None]) * cumulative[..., -1:]
    return torch.searchsorted(cumulative, point)[..., 0].clamp_max(probabilities.shape[-1] - 1)
