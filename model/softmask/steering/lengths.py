"""The length of a sentence whose controls leave it open."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from softmask.controls.goal import Goal
from softmask.controls.tensors import encode_goals
from softmask.diffusion.process import Diffusion
from softmask.steering.networks import Steering
from softmask.text.mentions import words_of
from softmask.text.tokens import MAX_TOKENS

# Under plain Bayes a sentence is often only just long enough for its goal, which leaves the sampler no room.
_SHARPNESS = 1.5
# The classifier weighs each value alone, so it can't tell that together they need words such as "is" and "near".
_TOKENS_BETWEEN_VALUES = 2.5


@torch.no_grad()
def states_at_pure_noise(model: Diffusion, steering: Steering) -> tuple[Tensor, Tensor]:
    """The classifier's state at t = T, where it knows only the length, and `valid`. Row n has length n + 1."""
    valid = torch.ones(MAX_TOKENS, MAX_TOKENS, dtype=torch.bool, device=model.device).tril()
    noise = torch.randn((*valid.shape, model.denoiser.shape.latent), generator=torch.Generator().manual_seed(0))
    t = torch.full((MAX_TOKENS,), float(model.schedule.horizon), device=model.device)
    logits = model(noise.to(model.device), t, torch.zeros_like(valid), valid)
    return steering.classifier(steering.classifier.embed(logits.softmax(-1)), valid), valid


@torch.no_grad()
def goal_evidence(steering: Steering, states: tuple[Tensor, Tensor], goal: Goal) -> Sequence[float]:
    """log p(goal | length) by the classifier, for the lengths from 1."""
    goals = encode_goals([goal] * MAX_TOKENS, MAX_TOKENS, steering.inventory, states[0].device)
    evidence: list[float] = torch.stack([*steering.classifier.likelihoods(*states, goals).values()]).sum(0).tolist()
    return evidence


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
