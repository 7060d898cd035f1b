"""Eq. 13: at each step, the next latents' distribution moves up the gradient of λ·log p(x) + log p(c | x).

The sampler makes its next latents from words that it draws, so p(x) is a distribution over words. With the
classifier taken to first order, the best such distribution adds ∇ log p(c | x) / λ to the logits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import send
from softmask.controls.goal import Goal
from softmask.controls.tensors import encode_goals
from softmask.diffusion.denoisers.denoiser import Prediction, Prompt
from softmask.steering.networks import Steering

_BATCH_FRAMES = 64


class Opinion(NamedTuple):
    """`doubt` is −log p(goal) for the finished text. `seen` (frame, position, width) is each frame before steering."""

    doubt: float
    seen: Tensor


class Guide:
    """The guidance of one run of one batch. In the mode `none`, it only watches. `fluency` is λ."""

    def __init__(self, steering: Steering, prompt: Prompt, goals: Sequence[Goal], mode: str, fluency: float) -> None:
        self._classifier, features = steering.classifier, steering.classifier.features
        self._prompt, self._fluency = prompt, fluency
        self._goals = encode_goals(goals, prompt.ids.shape[1], steering.inventory, prompt.ids.device)
        self._prior = steering.prior.for_run(self._goals, prompt.valid, features) if mode == "default" else None
        wanted = {control for goal in goals for control in goal.steered}
        self._sizes = {
            name: size for name, size in steering.step_sizes.get(mode, {}).items() if name in wanted and size.rate
        }
        self._shifts = dict.fromkeys(self._sizes, torch.zeros((), device=prompt.ids.device))
        self._seen: list[Tensor] = []

    def __call__(self, prediction: Prediction, signal: Tensor) -> Tensor:
        logits = prediction.logits
        self._seen.append(self._classifier.embed(logits.softmax(-1)).half())
        if self._prior:  # It already is p(words | goal) in full, so λ can only weaken it.
            logits = logits.lerp(self._prior(prediction, signal), min(1, 1 / self._fluency))
        if not self._sizes:
            return logits
        self._shifts = {control: shift * self._sizes[control].momentum for control, shift in self._shifts.items()}
        self._ascend(self._shifted(logits))
        return self._shifted(logits)

    def _shifted(self, logits: Tensor) -> Tensor:
        for shift in self._shifts.values():
            logits = torch.addcmul(logits, shift, ~self._prompt.given[..., None] / self._fluency)
        return logits

    @torch.enable_grad()
    def _ascend(self, logits: Tensor) -> None:
        """Add each control's gradient, with respect to each word's probability, to its shift."""
        embedded, valid = self._classifier.embed(logits.softmax(-1)).requires_grad_(), self._prompt.valid
        likelihoods = self._classifier.likelihoods(self._classifier(embedded, valid), valid, self._goals)
        for control, size in self._sizes.items():
            (gradient,) = torch.autograd.grad(likelihoods[control].sum(), embedded, retain_graph=True)
            step = (size.rate * gradient) @ self._classifier.features.T
            step *= size.reach / step.std(-1, keepdim=True).clamp_min(size.reach)
            self._shifts[control] = self._shifts[control] + step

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
