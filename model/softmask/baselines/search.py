"""One search serves every left-to-right system, for sampling, greedy search and beam search alike."""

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
# A barred word gets this log-probability. Any other has at least `_UNLIKELY`, and so is always preferred.
_NEVER = -1e9
_UNLIKELY = -1e4
# Each step records this many of the likeliest words.
_TOP = 5
# To learn whether all have ended, Python must wait for a GPU. So there it asks only once in this many steps.
_GPU_STRIDE = 8


class Stepper(Protocol):
    """A system that is partway through writing some hypotheses, with one row for each."""

    def next(self, last: Tensor) -> Tensor:
        """Read each row's `last` id, and return the log-probabilities (row, outputs) of the next."""

    def keep(self, rows: Tensor) -> None:
        """Go on with these `rows`. Each comes from the same sentence's beam as the one that it replaces."""


class Unguided:
    """A `Stepper` that follows the language model alone."""

    def __init__(self, network: Ensemble, records: Encoded) -> None:
        self._network = network
        self._state = network.begin(records)

    def next(self, last: Tensor) -> Tensor:
        """Read each row's `last` id, and return the log-probabilities (row, outputs) of the next."""
        logs, self._state = one_pass(self._network.forward, last[:, None], self._state, tokens=len(last))
        return logs[:, 0]

    def keep(self, rows: Tensor) -> None:
        """Go on with the hypotheses in these `rows`."""
        self._state = self._state[rows]


@dataclass(frozen=True)
class Limits:
    """What each sentence of a search may consist of."""

    end: int  # The id that ends a sentence.
    sizes: Tensor  # (sentence, outputs): how many tokens each id spells, or −1 if it is barred.
    shortest: Tensor  # (sentence): the fewest tokens that it may have.
    longest: Tensor  # (sentence)


class SearchStep(NamedTuple):
    """The hypotheses after one step of a search. Each field is (sentence, hypothesis, ...), with the best first."""

    parent: Tensor  # The hypothesis of the step before that each one continues.
    word: Tensor  # The id that it adds.
    score: Tensor  # The log-probability of all its words.
    chance: Tensor  # The probability of this word.
    top_chances: Tensor  # The probabilities of the likeliest words in its place.
    top_words: Tensor  # The ids of those words.


def search(
    stepper: Stepper, limits: Limits, width: int, reward: float, temperature: float, uniform: Tensor
) -> Iterator[SearchStep]:
    """Yield each step until every hypothesis has ended, or a few more. The stepper has `width` rows a sentence.

    Above a temperature of 0, one hypothesis is drawn by `uniform` (sentence, step). At 0 the best are kept, and a
    width of 1 is greedy search. A beam prefers short texts, so each word earns a `reward` in nats.
    """
    count, outputs = limits.sizes.shape
    device = limits.sizes.device
    is_end = torch.arange(outputs, device=device) == limits.end  # (outputs)
    sizes = limits.sizes[:, None]  # (sentence, 1, outputs)
    sentence = torch.arange(count, device=device)[:, None]

    # These are all (sentence, hypothesis). At first only one hypothesis counts, or the beam would fill with its copies.
    word = torch.full((count, width), limits.end, device=device)
    length = torch.zeros_like(word)
    ended = torch.zeros_like(word, dtype=torch.bool)
    score = functional.pad(uniform.new_zeros(count, 1), (0, width - 1), value=_NEVER)
    worth = score  # The score with the rewards added.

    for step in range(uniform.shape[1]):
        # 1. Predict the next word. It must fit, the end may not come too soon, and only the end may follow the end.
        barred = (sizes < 0) | (length[..., None] + sizes > limits.longest[:, None, None])
        barred |= torch.where(is_end, (length < limits.shortest[:, None])[..., None], ended[..., None])
        logs = stepper.next(word.flatten()).view(count, width, outputs).clamp_min(_UNLIKELY)
        logs = logs.masked_fill(barred, _NEVER).log_softmax(-1)  # (sentence, hypothesis, outputs)

        # 2. Choose among all pairs of a hypothesis and a word.
        gains = worth[..., None] + logs + reward * ~is_end
        if temperature:
            chosen = pick((logs / temperature).softmax(-1), uniform[:, step, None])
        else:
            chosen = gains.flatten(1).topk(width).indices
        parent = chosen // outputs
        word = chosen % outputs

        # 3. Add each chosen word to its hypothesis.
        taken = logs.flatten(1).gather(1, chosen)
        worth = gains.flatten(1).gather(1, chosen)
        score = score.gather(1, parent) + taken
        length = length.gather(1, parent) + limits.sizes.gather(1, word)
        top_chances, top_words = logs[sentence, parent].exp().topk(min(_TOP, outputs))
        yield SearchStep(parent, word, score, taken.exp(), top_chances, top_words)

        # 4. Stop if all have ended, and otherwise let the stepper follow the chosen hypotheses.
        ended = word == limits.end
        may_ask = word.is_cpu or (step + 1) % _GPU_STRIDE == 0
        if may_ask and ended.all():
            return
        stepper.keep((sentence * width + parent).flatten())
