"""Sampling, greedy search and beam search, for every left-to-right system."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from softmask.baselines.networks import Ensemble
from softmask.baselines.records import Encoded
from softmask.core.samplers import pick
from softmask.support.passes import one_pass

SEARCHES = ("sample", "greedy", "beam")
_NEVER, _TOP = -1e9, 5
# To learn whether all have ended, Python must wait for a GPU. So there it asks only once in this many steps.
_GPU_STRIDE = 8


class Stepper(Protocol):
    """A system partway through its hypotheses, one a row."""

    def next(self, last: Tensor) -> Tensor:
        """Read each row's last id, and give the log-probabilities of the next: (row, outputs)."""

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows. Each comes from the same sentence's beam as the one that it replaces."""


class Unguided:
    def __init__(self, network: Ensemble, records: Encoded) -> None:
        self._network, self._state = network, network.begin(records)

    def next(self, last: Tensor) -> Tensor:
        logs, self._state = one_pass(self._network.forward, last[:, None], self._state, tokens=len(last))
        return logs[:, 0]

    def keep(self, rows: Tensor) -> None:
        self._state = self._state[rows]


@dataclass(frozen=True)
class Limits:
    """`sizes` (sentence, outputs) is how many tokens each id spells there, or −1 if it is barred.

    A sentence has from `shortest` to `longest` tokens, both (sentence).
    """

    end: int
    sizes: Tensor
    shortest: Tensor
    longest: Tensor


class SearchStep(NamedTuple):
    """All are (sentence, hypothesis, ...), the best hypothesis first. Each continues its `parent` with `word`.

    `chance` is that word's probability, among the likeliest `top_words`. `score` is the hypothesis's log-probability.
    """

    parent: Tensor
    word: Tensor
    score: Tensor
    chance: Tensor
    top_chances: Tensor
    top_words: Tensor


def search(
    stepper: Stepper, limits: Limits, width: int, reward: float, temperature: float, uniform: Tensor
) -> Iterator[SearchStep]:
    """Yield each step until every hypothesis has ended, or a few more. The stepper has `width` rows a sentence.

    Above a temperature of 0, one hypothesis is drawn by `uniform` (sentence, step). At 0 the best are kept, and a
    width of 1 is greedy search. A beam prefers short texts, so each word earns a `reward` in nats.
    """
    (count, outputs), device = limits.sizes.shape, limits.sizes.device
    is_end, sizes = torch.arange(outputs, device=device) == limits.end, limits.sizes[:, None]
    word = torch.full((count, width), limits.end, device=device)
    length, ended = torch.zeros_like(word), torch.zeros_like(word, dtype=torch.bool)
    score = functional.pad(uniform.new_zeros(count, 1), (0, width - 1), value=_NEVER)
    worth, sentence = score, torch.arange(count, device=device)[:, None]
    for step in range(uniform.shape[1]):
        barred = (sizes < 0) | (length[..., None] + sizes > limits.longest[:, None, None])
        barred |= torch.where(is_end, (length < limits.shortest[:, None])[..., None], ended[..., None])
        logs = stepper.next(word.flatten()).view(count, width, outputs).clamp_min(-1e4)
        logs = logs.masked_fill(barred, _NEVER).log_softmax(-1)
        gains = worth[..., None] + logs + reward * ~is_end
        if temperature:
            chosen = pick((logs / temperature).softmax(-1), uniform[:, step, None])
        else:
            chosen = gains.flatten(1).topk(width).indices
        parent, word, worth = chosen // outputs, chosen % outputs, gains.flatten(1).gather(1, chosen)
        taken = logs.flatten(1).gather(1, chosen)
        score, length = score.gather(1, parent) + taken, length.gather(1, parent) + limits.sizes.gather(1, word)
        yield SearchStep(parent, word, score, taken.exp(), *logs[sentence, parent].exp().topk(min(_TOP, outputs)))
        ended = word == limits.end
        if (word.is_cpu or (step + 1) % _GPU_STRIDE == 0) and ended.all():
            return
        stepper.keep((sentence * width + parent).flatten())
