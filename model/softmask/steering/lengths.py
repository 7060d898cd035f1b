"""The length of a sentence whose controls leave it open."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from softmask.controls.goal import Goal
from softmask.controls.tensors import encode_goals
from softmask.diffusion.model import Diffusion
from softmask.steering.networks import Steering
from softmask.steering.ratio import Ratio
from softmask.text.mentions import words_of
from softmask.text.tokens import MAX_TOKENS

# Under plain Bayes a sentence is often only just long enough for its goal, which leaves the sampler no room.
_SHARPNESS = 1.5
# The classifier weighs each value alone, so it can't tell that together they need words such as "is" and "near".
_TOKENS_BETWEEN_VALUES = 2.5


class LengthEvidence:
    """The classifier at t = T, where it knows nothing of a sentence but its length."""

    @torch.no_grad()
    def __init__(self, model: Diffusion, steering: Steering) -> None:
        valid = torch.ones(MAX_TOKENS, MAX_TOKENS, dtype=torch.bool, device=model.device).tril()
        if isinstance(steering.prior, Ratio):  # Its denoiser would take many seconds, and it knows 0 as a mask.
            embedded = torch.zeros(*valid.shape, steering.shape.width, device=model.device)
        else:
            texts = model.alphabet.encode([[None] * length for length in range(1, MAX_TOKENS + 1)])
            noise = torch.randn(model.denoiser.embed(texts.ids).shape, generator=torch.Generator().manual_seed(0))
            time = torch.ones(MAX_TOKENS, device=model.device)
            prediction = model.denoiser(noise.to(model.device), time, texts.given.float(), texts)
            embedded = steering.classifier.embed(prediction.logits.softmax(-1))
        self._steering = steering
        self._valid = valid
        self._state = steering.classifier(embedded, valid)
        self._latest = Goal(), list[float]()

    @torch.no_grad()
    def __call__(self, goal: Goal) -> Sequence[float]:
        """log p(goal | length), for the lengths from 1. A goal's samples ask in a row, so the latest is kept."""
        if (latest := self._latest)[0] is not goal:
            goals = encode_goals([goal] * MAX_TOKENS, MAX_TOKENS, self._steering.inventory, self._valid.device)
            likelihoods = self._steering.classifier.likelihoods(self._state, self._valid, goals)
            self._latest = latest = goal, torch.stack([*likelihoods.values()]).sum(0).tolist()
        return latest[1]


def room_for(goal: Goal) -> int:
    """The fewest tokens in which all its values read well."""
    between = round(_TOKENS_BETWEEN_VALUES * max(0, len(goal.spoken) - 1))
    return min(MAX_TOKENS, between + sum(len(words_of(value)) for value in goal.spoken))


def draw_length(
    counts: Mapping[int, int], shortest: int, evidence: Sequence[float] | None, random: np.random.Generator
) -> int:
    """Draw from the corpus's `counts` of lengths, weighted by the `evidence` of a goal."""
    lengths = [length for length in counts if length >= shortest]
    if not lengths:
        return shortest
    weights = np.array([counts[length] for length in lengths], float)
    if evidence is not None:
        logs = _SHARPNESS * np.array([evidence[length - 1] for length in lengths])
        weights *= np.exp(logs - logs.max())
    return int(random.choice(lengths, p=weights / weights.sum()))
