"""Eq. 13: at each step, the next latents' distribution moves up the gradient of λ·log p(x) + log p(c | x).

The sampler makes its next latents from words that it draws, so p(x) is a distribution over words. With the
classifier taken to first order, the best such distribution adds ∇ log p(c | x) / λ to the logits.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import send
from softmask.controls.goal import Goal
from softmask.controls.tensors import encode_goals
from softmask.diffusion.denoiser import Prediction, stack
from softmask.diffusion.process import Diffusion
from softmask.steering.networks import Steering

_BATCH_FRAMES = 64


@dataclass(frozen=True)
class Opinion:
    """`doubt` is −log p(goal) for a run's finished text. `seen` is (frame, position, width): each frame as the
    classifier would read it, before any steering of that step.
    """

    doubt: float
    seen: Tensor


class Guide:
    """Steers one run of one batch. In the mode `none`, it only watches."""

    def __init__(
        self,
        model: Diffusion,
        steering: Steering,
        goals: Sequence[Goal],
        lengths: Sequence[int],
        mode: str,
        fluency: float,
    ) -> None:
        valid = send(torch.arange(length := max(lengths)) < torch.tensor(lengths)[:, None], model.device)
        with torch.no_grad():
            self._layers = stack(steering.prior.blocks, valid, lasting=True)
        with torch.enable_grad():
            self._classify = steering.classifier.prepare(valid)
        self._model, self._classifier, self._prior = model, steering.classifier, steering.prior
        self._goals, self._fluency = encode_goals(goals, length, steering.inventory, model.device), fluency
        self._briefing = steering.prior.brief(self._goals) if mode == "default" else None
        wanted = {control for goal in goals for control in goal.steered}
        self._pulls = {control: pull for control, pull in steering.pulls.get(mode, {}).items() if control in wanted}
        self._tilts = dict.fromkeys(self._pulls, torch.zeros((), device=model.device))
        self._seen: list[Tensor] = []

    def __call__(self, prediction: Prediction, given: Tensor, valid: Tensor) -> Tensor:
        logits = prediction.logits
        self._seen.append(self._classifier.embed(logits.softmax(-1)).half())
        if self._briefing:  # The prior already is p(words | goal) in full, so λ can only weaken it.
            logits = logits.lerp(
                self._prior(prediction, valid, self._briefing, self._layers), min(1, 1 / self._fluency)
            )
        if not self._pulls:
            return logits
        self._tilts = {control: tilt * self._pulls[control].momentum for control, tilt in self._tilts.items()}
        self._climb(self._tilted(logits, given), valid)
        return self._tilted(logits, given)

    def _tilted(self, logits: Tensor, given: Tensor) -> Tensor:
        for tilt in self._tilts.values():
            logits = torch.addcmul(logits, tilt, ~given[..., None] / self._fluency)
        return logits

    def _climb(self, logits: Tensor, valid: Tensor) -> None:
        """Add each control's gradient, with respect to each word's probability, to its tilt."""
        with torch.enable_grad():
            embedded = self._classifier.embed(logits.softmax(-1)).requires_grad_()
            likelihoods = self._classifier.likelihoods(self._classify(embedded), valid, self._goals)
            for control, pull in self._pulls.items():
                (gradient,) = torch.autograd.grad(likelihoods[control].sum(), embedded, retain_graph=True)
                step = (pull.rate * gradient) @ self._classifier.features.T
                step *= pull.reach / step.std(-1, keepdim=True).clamp_min(pull.reach)
                self._tilts[control] = self._tilts[control] + step

    @torch.no_grad()
    def conclude(self, texts: Sequence[Sequence[int]]) -> list[Opinion]:
        """Show the classifier the finished texts."""
        ids = pad_sequence([torch.tensor(text) for text in texts], batch_first=True, padding_value=-1)
        ids = send(ids, self._model.device)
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
