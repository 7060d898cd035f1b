"""A denoiser together with the noise that it undoes."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from softmask.diffusion.denoiser import Architecture, Denoiser, Prediction
from softmask.diffusion.schedule import Schedule
from softmask.diffusion.variant import PLAIN, Variant
from softmask.text.importance import Ranker
from softmask.text.statistics import Statistics
from softmask.text.vocabulary import Vocabulary

# From latents, t, given and valid to logits, as `Diffusion.forward` does.
Predictor = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


class Diffusion(nn.Module):
    """The two moves that training and sampling share: noise a sentence, and predict one.

    `ids`, `given` and `valid` are (batch, position); `t` is (batch), from 0 to T.
    """

    surprisal: Tensor

    def __init__(
        self,
        vocabulary: Vocabulary,
        statistics: Statistics,
        shape: Architecture,
        schedule: Schedule,
        variant: Variant = PLAIN,
    ) -> None:
        super().__init__()
        self.schedule, self.variant = schedule, variant
        self.denoiser = Denoiser(len(vocabulary), shape, variant)
        self.ranker = Ranker(vocabulary.words, statistics, variant.entropy, order=variant.order)
        self.register_buffer("surprisal", Ranker(vocabulary.words, statistics).entropy, persistent=False)
        with torch.no_grad():  # Start from the words' log frequencies, roughly centred.
            self.denoiser.prior.copy_(7 - self.surprisal)

    @property
    def device(self) -> torch.device:
        return self.denoiser.prior.device

    def signal(self, ids: Tensor, t: Tensor, given: Tensor, valid: Tensor, lots: Tensor | None = None) -> Tensor:
        """ᾱ of each word at time t, by its bucket in this sentence. A given word is never noised."""
        buckets = self.ranker(ids, valid, self.schedule.buckets, lots)
        return self.schedule.signal(t[:, None], buckets).masked_fill(given, 1.0)

    def embed(self, ids: Tensor) -> Tensor:
        """The clean latents. With an encoder, a word's mean encoding stands in for its encoding in this sentence."""
        return nn.functional.embedding(ids, self.denoiser.embeddings())

    def forward(self, latents: Tensor, t: Tensor, given: Tensor, valid: Tensor) -> Tensor:
        return self.read(latents, t, given, valid).logits

    def read(self, latents: Tensor, t: Tensor, given: Tensor, valid: Tensor) -> Prediction:
        return self.denoiser.read(latents, t / self.schedule.horizon, given, valid)
