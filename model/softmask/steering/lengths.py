"""Choosing the length of a sentence whose controls leave it open."""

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

# The evidence is taken to this power. At 1, a sentence is often only just long enough for its goal.
_SHARPNESS = 1.5
# The classifier weighs each value alone, so it can't tell that together they need words such as "is" and "near".
_TOKENS_BETWEEN_VALUES = 2.5


class LengthEvidence:
    """The classifier's view of which lengths suit a goal. It is asked at t = T, where it knows only the length."""

    @torch.no_grad()
    def __init__(self, model: Diffusion, steering: Steering) -> None:
        # Row n is a text of n + 1 masks.
        valid = torch.ones(MAX_TOKENS, MAX_TOKENS, dtype=torch.bool, device=model.device).tril()
        if isinstance(steering.prior, Ratio):
            # The denoiser would take many seconds, and this classifier was trained to read zeros as a mask.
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
        self._latest: tuple[Goal, list[float]] = (Goal(), [])

    @torch.no_grad()
    def __call__(self, goal: Goal) -> Sequence[float]:
        """Return log p(goal | length) for each length from 1."""
        # The samples of one goal ask one after another, so the latest answer is kept.
        latest_goal, logs = self._latest
        if latest_goal is not goal:
            goals = encode_goals([goal] * MAX_TOKENS, MAX_TOKENS, self._steering.inventory, self._valid.device)
            likelihoods = self._steering.classifier.likelihoods(self._state, self._valid, goals)
            logs = torch.stack([*likelihoods.values()]).sum(0).tolist()
            self._latest = (goal, logs)
        return logs


def room_for(goal: Goal) -> int:
    """Return the fewest tokens in which a sentence can mention all the values of a goal and still read well."""
    between = round(_TOKENS_BETWEEN_VALUES * max(0, len(goal.spoken) - 1))
    return min(MAX_TOKENS, between + sum(len(words_of(value)) for value in goal.spoken))


def draw_length(
    counts: Mapping[int, int], shortest: int, evidence: Sequence[float] | None, random: np.random.Generator
) -> int:
    """Draw a length of at least `shortest` from the corpus's `counts`, weighted by the `evidence` of a goal."""
    lengths = [length for length in counts if length >= shortest]
    if not lengths:
        return shortest
    weights = np.array([counts[length] for length in lengths], float)
    if evidence is not None:
        logs = _SHARPNESS * np.array([evidence[length - 1] for length in lengths])
        weights *= np.exp(logs - logs.max())
    return int(random.choice(lengths, p=weights / weights.sum()))
