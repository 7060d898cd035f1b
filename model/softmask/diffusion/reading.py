"""Asking a denoiser about a sentence without sampling: how likely are its words, with others masked?"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from softmask.base.devices import send
from softmask.diffusion.process import Diffusion
from softmask.diffusion.schedule import corrupt
from softmask.text.tokens import Slots
from softmask.text.vocabulary import UNKNOWN

_BATCH_TOKENS = 600


class MaskReader:
    """A `Reader` for the controls, and a proofreader. `lengths` counts the corpus's texts by their tokens."""

    def __init__(self, model: Diffusion, lengths: Mapping[int, int]) -> None:
        self._model, self.lengths, words = model, lengths, model.vocabulary.words
        rare = range(len(words) // 2, len(words))
        self._rare = [[at for at in rare if words[at][0].isupper() == capital] or [*rare] for capital in (False, True)]

    def _logs(self, sentences: Sequence[Slots]) -> Tensor:
        """log p at t = T, (sentence, position, words + 2).

        The last two are for an unknown word, without and with a capital: each is an average rare word of that kind.
        """
        model = self._model
        prompt = model.denoiser.encode(sentences)
        clean, signal = model.embed(prompt.ids), prompt.given.float()
        noise = np.random.default_rng(0).standard_normal(clean.shape[1:], np.float32)
        latents = corrupt(clean, signal, send(torch.from_numpy(noise), model.device))
        logs = model.denoiser.forward(latents, torch.ones_like(signal[:, 0]), signal, prompt).logits.log_softmax(-1)
        unknown = [logs[..., rare].logsumexp(-1, keepdim=True) - math.log(len(rare)) for rare in self._rare]
        return torch.cat([logs, *unknown], -1)

    @torch.inference_mode()
    def logs(self, sentences: Sequence[Slots], words: Sequence[str]) -> np.ndarray:
        known, longest = self._model.vocabulary.encode(words), max(map(len, sentences))
        # Most rare words with a capital are names, which often open a sentence. One that also comes without is none.
        named = [word[0].isupper() and word.lower() not in words for word in words]
        ids = [name - 2 if own == UNKNOWN else own for name, own in zip(named, known, strict=True)]
        found, size = np.zeros((len(sentences), longest, len(ids))), max(1, _BATCH_TOKENS // longest)
        for start in range(0, len(sentences), size):
            logs = self._logs(sentences[start : start + size])[..., ids].cpu().numpy()
            found[start : start + size, : logs.shape[1]] = logs
        return found

    def surprisals(self, texts: Sequence[Sequence[str]], passes: int) -> list[np.ndarray]:
        """−log p of each word, with every `passes`-th word masked along with it."""
        turns = [(text, turn) for text in texts for turn in range(min(passes, len(text)))]
        masked = [[None if at % passes == turn else word for at, word in enumerate(text)] for text, turn in turns]
        words = list(dict.fromkeys(word for text in texts for word in text))
        logs, found = iter(self.logs(masked, words)), [np.zeros(len(text)) for text in texts]
        for text, own in zip(texts, found, strict=True):
            for turn in range(min(passes, len(text))):
                own[turn::passes] = -next(logs)[range(len(text)), [*map(words.index, text)]][turn::passes]
        return found

    def roughness(self, texts: Sequence[Sequence[str]]) -> list[float]:
        return [float(own.sum()) for own in self.surprisals(texts, 6)]
