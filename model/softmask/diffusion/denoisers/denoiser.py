"""What a denoiser is. It knows nothing of orders, samplers or controls."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import device_of, send
from softmask.text.tokens import Slots
from softmask.text.vocabulary import UNKNOWN, Vocabulary


@dataclass(frozen=True)
class Prompt:
    """What is known of a batch in advance, (batch, position) each. `ids` count where `given`; padding isn't `valid`."""

    ids: Tensor
    given: Tensor
    valid: Tensor

    @property
    def tokens(self) -> int:
        """How many tokens one pass over the batch reads."""
        return self.ids.numel()


class Prediction(NamedTuple):
    """`logits` is (batch, position, words), and `state` (batch, position, width) is the last layer's output.

    Only a network that reads its words from a predicted latent has that, `clean` (batch, position, latent).
    """

    logits: Tensor
    state: Tensor
    clean: Tensor | None = None


class Denoiser(nn.Module, ABC):
    """It owns its words, their embeddings, and the way in which it reads a given word. `shape` has its sizes."""

    shape: Any

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary = vocabulary

    @abstractmethod
    def embeddings(self) -> Tensor:
        """e(w) of Eq. 5, the clean latent of every word: (words, latent)."""

    @abstractmethod
    def forward(self, latents: Tensor, time: Tensor, signal: Tensor, prompt: Prompt) -> Prediction:
        """Guess the words behind `latents` (batch, position, latent), at `time` = t/T (batch).

        `signal` (batch, position) is each latent's ᾱ. A network may use the time, the signal or both.
        """

    def encode(self, sentences: Sequence[Slots]) -> Prompt:
        """A given word is read as its id, so all those outside the vocabulary look alike."""
        rows = [torch.tensor(self.vocabulary.read(word or "" for word in slots)) for slots in sentences]
        flags = [torch.tensor([word is not None for word in slots]) for slots in sentences]
        ids, given = (send(pad_sequence(part, True), device_of(self)) for part in (rows, flags))
        valid = pad_sequence([torch.ones_like(row) for row in flags], True)
        return Prompt(ids, given, send(valid, ids.device))

    def can_read(self, word: str) -> bool:
        return self.vocabulary.read([word]) != [UNKNOWN]

    def unwritable(self) -> Tensor:
        """Return the ids that spell no text, and so are never written."""
        return torch.tensor([UNKNOWN])

    def well_spelled(self, logits: Tensor, prompt: Prompt, ids: Tensor, shows: Tensor) -> Tensor:
        """Lower the logits of whatever would break a word, given the `ids` that show. Whole words never do."""
        return logits

    def for_sampling(self, prompt: Prompt) -> Callable[[Tensor, Tensor, Tensor], Prediction]:
        """`forward` for all the steps of one run. A network may put a faster equivalent in its place."""
        return partial(self, prompt=prompt)
