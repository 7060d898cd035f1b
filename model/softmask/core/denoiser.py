"""What a denoiser takes and returns. It reads noisy latents, and guesses the word behind each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Texts:
    """A batch of texts. Each tensor is (batch, position)."""

    ids: Tensor  # The words. A denoiser may look only at the given ones.
    given: Tensor  # A given word is known in advance, such as one that the user typed. It is never noised.
    valid: Tensor  # It is false where a short text is padded.

    @classmethod
    def whole(cls, ids: Tensor) -> "Texts":
        """Return texts of one length, in which no word is given."""
        valid = torch.ones_like(ids, dtype=torch.bool)
        return Texts(ids, given=~valid, valid=valid)

    @property
    def free(self) -> Tensor:
        """The positions whose words the model has to find."""
        return self.valid & ~self.given

    @property
    def tokens(self) -> int:
        """The number of tokens that one pass over the batch reads."""
        return self.ids.numel()

    def holding(self, ids: Tensor) -> Self:
        """Return the same texts with the words `ids`, except where a word is given."""
        return replace(self, ids=torch.where(self.given, self.ids, ids))


class Prediction(NamedTuple):
    """A denoiser's answer."""

    logits: Tensor  # (batch, position, vocabulary): their softmax is the probability of each word.
    state: Tensor  # (batch, position, width): the output of the last layer.
    clean: Tensor | None = None  # (batch, position, latent): only a network that predicts latents has these.


class Denoiser(nn.Module, ABC):
    """A denoising network. It knows nothing of orders, samplers or controls. `shape` holds its sizes."""

    shape: Any

    @abstractmethod
    def embeddings(self) -> Tensor:
        """Return e(w) of Eq. 5, the clean latent of every word: (vocabulary, latent)."""

    def embed(self, ids: Tensor) -> Tensor:
        """Return the clean latents of the words `ids` (...): (..., latent)."""
        return functional.embedding(ids, self.embeddings())

    @abstractmethod
    def forward(self, latents: Tensor, time: Tensor, signal: Tensor, texts: Texts) -> Prediction:
        """Guess the words behind `latents` (batch, position, latent).

        `time` is t/T, for each text (batch) or for all of them (1). `signal` (batch, position) is each latent's ᾱ.
        A network may use either, or both.
        """
