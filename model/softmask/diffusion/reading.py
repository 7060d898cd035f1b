"""Asking a denoiser about a sentence without sampling: how likely are its words, with others masked?"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from softmask.base.devices import send
from softmask.base.passes import one_pass
from softmask.diffusion.denoisers.masked_lm import MaskedLM
from softmask.diffusion.process import Diffusion
from softmask.diffusion.schedule import corrupt
from softmask.text.tokens import Slots
from softmask.text.vocabulary import UNKNOWN

# On a CPU, a pass reads at most this many tokens, so that a request can be stopped within about a second.
_SMALL_PASS = 600
_LARGE_PASS = 320
# On a GPU, the logits are what fills the memory. A step holds about this many bytes for each.
_BYTES_A_LOGIT = 80
_MOST_TOKENS = 16_000
# An Apple GPU shares its memory with all else, so only this much is counted on.
_SHARED_MEMORY = 4 * 2**30


def tokens_a_pass(model: Diffusion) -> int:
    """Return how many tokens one pass of a model should read at most."""
    device = model.device
    if device.type == "cpu":
        return _LARGE_PASS if isinstance(model.denoiser, MaskedLM) else _SMALL_PASS
    memory = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else _SHARED_MEMORY
    return min(_MOST_TOKENS, int(memory) // (_BYTES_A_LOGIT * len(model.vocabulary)))


class MaskReader:
    """A small model as a `Reader` for the controls. `lengths` counts the corpus's texts by their tokens."""

    counts_gaps = False

    def __init__(self, model: Diffusion, lengths: Mapping[int, int]) -> None:
        self._model, self.lengths, words = model, lengths, model.vocabulary.words
        rare = range(len(words) // 2, len(words))
        self._rare = [[at for at in rare if words[at][:1].isupper() == capital] or [*rare] for capital in (False, True)]

    def _logs(self, sentences: Sequence[Slots]) -> Tensor:
        """log p at t = T, (sentence, position, words + 2).

        The last two are for an unknown word, without and with a capital: each is an average rare word of that kind.
        """
        model = self._model
        prompt = model.denoiser.encode(sentences)
        clean, signal = model.embed(prompt.ids), prompt.given.float()
        noise = np.random.default_rng(0).standard_normal(clean.shape[1:], np.float32)
        latents = corrupt(clean, signal, send(torch.from_numpy(noise), model.device))
        time = torch.ones_like(signal[:, 0])
        prediction = one_pass(model.denoiser.forward, latents, time, signal, prompt, tokens=prompt.tokens)
        logs = prediction.logits.log_softmax(-1)
        unknown = [logs[..., rare].logsumexp(-1, keepdim=True) - math.log(len(rare)) for rare in self._rare]
        return torch.cat([logs, *unknown], -1)

    @torch.inference_mode()
    def logs(self, sentences: Sequence[Slots], words: Sequence[str]) -> np.ndarray:
        known, longest = self._model.vocabulary.encode(words), max(map(len, sentences))
        # Most rare words with a capital are names, which often open a sentence. One that also comes without is none.
        named = [word[0].isupper() and word.lower() not in words for word in words]
        ids = [name - 2 if own == UNKNOWN else own for name, own in zip(named, known, strict=True)]
        found, size = np.zeros((len(sentences), longest, len(ids))), max(1, tokens_a_pass(self._model) // longest)
        for start in range(0, len(sentences), size):
            logs = self._logs(sentences[start : start + size])[..., ids].cpu().numpy()
            found[start : start + size, : logs.shape[1]] = logs
        return found
