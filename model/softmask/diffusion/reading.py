"""Asking a denoiser about a sentence without sampling: how likely are its words, with others masked?"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from softmask.core.schedule import corrupt
from softmask.diffusion.model import Diffusion
from softmask.support.devices import send
from softmask.support.passes import one_pass
from softmask.text.tokens import Slots
from softmask.text.vocabulary import UNKNOWN


class WordReader:
    """A small model as a `Reader` for the controls. `lengths` counts the corpus's texts by their tokens."""

    counts_gaps = False

    def __init__(self, model: Diffusion, lengths: Mapping[int, int]) -> None:
        self._model = model
        self.lengths = lengths
        # A word outside the vocabulary is scored as an average one of its rarer half: of the names, or of the others.
        words = model.vocabulary.words
        rare = list(range(len(words) // 2, len(words)))
        self._rare_names = [word for word in rare if words[word][:1].isupper()] or rare
        self._rare_others = [word for word in rare if not words[word][:1].isupper()] or rare

    def all_logs(self, sentences: Sequence[Slots]) -> Tensor:
        """Return log p of every word at t = T, where only the given words show: (sentence, position, vocabulary)."""
        model = self._model
        texts = model.alphabet.encode(sentences)
        clean = model.denoiser.embed(texts.ids)
        signal = texts.given.float()
        noise = np.random.default_rng(0).standard_normal(clean.shape[1:], np.float32)
        latents = corrupt(clean, signal, send(torch.from_numpy(noise), model.device))
        time = torch.ones_like(signal[:, 0])
        logits: Tensor = one_pass(model.denoiser, latents, time, signal, texts, tokens=texts.tokens).logits
        return logits.log_softmax(-1)

    def _stand_ins(self, word: str, words: Sequence[str]) -> list[int]:
        """Return the ids whose mean probability is taken for one of `words`."""
        (own,) = self._model.vocabulary.encode([word])
        if own != UNKNOWN:
            return [own]
        # Most rare words with a capital are names, which often open a sentence. One that also comes without is none.
        is_name = word[0].isupper() and word.lower() not in words
        return self._rare_names if is_name else self._rare_others

    @torch.inference_mode()
    def logs(self, sentences: Sequence[Slots], words: Sequence[str]) -> np.ndarray:
        """Return log p of each of `words` at each slot, given the other slots: (sentence, slot, word)."""
        stand_ins = [self._stand_ins(word, words) for word in words]
        longest = max(map(len, sentences))
        found = np.zeros((len(sentences), longest, len(words)))
        rows = max(1, self._model.tokens_a_pass // longest)
        for start in range(0, len(sentences), rows):
            logs = self.all_logs(sentences[start : start + rows])
            means = [logs[..., ids].logsumexp(-1) - math.log(len(ids)) for ids in stand_ins]
            found[start : start + rows, : logs.shape[1]] = torch.stack(means, -1).cpu().numpy()
        return found
