"""Eq. 13: at each step, the next latents' distribution moves up the gradient of λ·log p(x) + log p(c | x).

The sampler makes its next latents from words that it draws, so p(x) is a distribution over words. With the
classifier taken to first order, the best such distribution adds ∇ log p(c | x) / λ to the logits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import send
from softmask.controls.goal import Goal
from softmask.controls.tensors import Goals, encode_goals
from softmask.diffusion.denoisers.denoiser import Prediction, Prompt
from softmask.diffusion.samplers.run import Guidance
from softmask.steering.classifier import Classifier
from softmask.steering.networks import Steering, StepSize

_BATCH_FRAMES = 64


class Opinion(NamedTuple):
    """`doubt` is −log p(goal) for the finished text. `seen` (frame, position, width) is each frame before steering."""

    doubt: float
    seen: Tensor


@dataclass(frozen=True)
class _Steerer:
    """One step of steering. `sizes` has the controls that take a gradient, and `fluency` is λ."""

    classifier: Classifier
    prior: Guidance | None
    prompt: Prompt
    goals: Goals
    sizes: dict[str, StepSize]
    fluency: float

    def __call__(self, logits: Tensor, state: Tensor, signal: Tensor, *shifts: Tensor) -> tuple[Tensor, ...]:
        """The steered logits, what the classifier sees of the unsteered ones, and each control's new shift."""
        seen = self.classifier.embed(logits.softmax(-1)).half()
        if self.prior:  # It already is p(words | goal) in full, so λ can only weaken it.
            logits = logits.lerp(self.prior(Prediction(logits, state), signal), min(1, 1 / self.fluency))
        if not self.sizes:
            return logits, seen
        kept = [shift * size.momentum for shift, size in zip(shifts, self.sizes.values(), strict=True)]
        moved = [shift + step for shift, step in zip(kept, self._ascent(self._shifted(logits, kept)), strict=True)]
        return self._shifted(logits, moved), seen, *moved

    def _shifted(self, logits: Tensor, shifts: Sequence[Tensor]) -> Tensor:
        for shift in shifts:
            logits = torch.addcmul(logits, shift, ~self.prompt.given[..., None] / self.fluency)
        return logits

    @torch.enable_grad()
    def _ascent(self, logits: Tensor) -> list[Tensor]:
        """Each control's gradient, with respect to each word's probability."""
        embedded, valid = self.classifier.embed(logits.softmax(-1)).requires_grad_(), self.prompt.valid
        likelihoods, steps = self.classifier.likelihoods(self.classifier(embedded, valid), valid, self.goals), []
        for control, size in self.sizes.items():
            (gradient,) = torch.autograd.grad(likelihoods[control].sum(), embedded, retain_graph=True)
            step = (size.rate * gradient) @ self.classifier.features.T
            steps.append(step * (size.reach / step.std(-1, keepdim=True).clamp_min(size.reach)))
        return steps


class Guide:
    """The guidance of one run of one batch. In the mode `none`, it only watches. `fluency` is λ."""

    def __init__(self, steering: Steering, prompt: Prompt, goals: Sequence[Goal], mode: str, fluency: float) -> None:
        self._classifier, self._prompt, device = steering.classifier, prompt, prompt.ids.device
        self._goals = encode_goals(goals, prompt.ids.shape[1], steering.inventory, device)
        features = steering.classifier.features
        self.prior = steering.prior.for_run(self._goals, prompt.valid, features) if mode == "default" else None
        wanted = {control for goal in goals for control in goal.steered}
        sizes = {name: size for name, size in steering.step_sizes.get(mode, {}).items() if name in wanted and size.rate}
        self._steer = _Steerer(self._classifier, self.prior, prompt, self._goals, sizes, fluency)
        self._shifts = [features.new_zeros(*prompt.ids.shape, len(features)) for _ in sizes]
        self._seen: list[Tensor] = []

    def __call__(self, prediction: Prediction, signal: Tensor) -> Tensor:
        logits, seen, *self._shifts = self._steer(prediction.logits, prediction.state, signal, *self._shifts)
        self._seen.append(seen)
        return logits

    def conclude(self, texts: Sequence[Sequence[int]]) -> list[Opinion]:
        """Show the classifier the finished texts."""
        ids = send(pad_sequence([*map(torch.tensor, texts)], True, -1), self._prompt.ids.device)
        embedded, valid = functional.embedding(ids.clamp_min(0), self._classifier.features), ids >= 0
        likelihoods = self._classifier.likelihoods(self._classifier(embedded, valid), valid, self._goals)
        doubts = (-torch.stack(list(likelihoods.values())).sum(0)).tolist()
        seen = torch.stack([*self._seen, embedded.half()], 1)
        return [Opinion(doubts[row], seen[row, :, : len(text)]) for row, text in enumerate(texts)]


@torch.no_grad()
def confidence(steering: Steering, goal: Goal, opinion: Opinion) -> dict[str, list[float]]:
    """The classifier's belief in each control at each frame. Only a run that is kept is worth this work."""
    courses: dict[str, list[float]] = {control: [] for control in goal.steered}
    for frames in opinion.seen.float().split(_BATCH_FRAMES):
        valid = torch.ones(frames.shape[:2], dtype=torch.bool, device=frames.device)
        goals = encode_goals([goal] * len(frames), frames.shape[1], steering.inventory, frames.device)
        beliefs = steering.classifier.beliefs(steering.classifier(frames, valid), valid, goals)
        for control, course in courses.items():
            course += beliefs[control].tolist()
    return courses
