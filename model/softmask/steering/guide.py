"""A guide steers one run towards its goals, with the prior and with the gradient of `core/guidance.py`."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.controls.goal import Goal
from softmask.controls.tensors import encode_goals
from softmask.core.denoiser import Prediction, Texts
from softmask.core.guidance import ClassifierGuidance
from softmask.diffusion.recording import Recording
from softmask.steering.networks import Steering
from softmask.support.devices import send

_BATCH_FRAMES = 64


class Opinion(NamedTuple):
    """The classifier's opinion of one run."""

    doubt: float  # −log p(goal) for the finished text.
    seen: Tensor  # (frame, position, width): each frame as the classifier read it, before any steering.


class Guide:
    """A guide changes the logits of one batch of `texts` at every step, so that they come to meet their `goals`.

    The `mode` is "default" for the prior and the gradient, "paper" for the gradient alone, or "none" to watch without
    steering. `fluency` is the paper's λ.
    """

    def __init__(self, steering: Steering, texts: Texts, goals: Sequence[Goal], mode: str, fluency: float) -> None:
        self._steering = steering
        self._classifier = steering.classifier
        self._texts = texts
        self._goals = encode_goals(goals, texts.ids.shape[1], steering.inventory, texts.ids.device)
        self._seen: list[Tensor] = []

        # The prior already gives p(words | goal) in full, so λ can only weaken it.
        features = steering.classifier.features
        self._prior = steering.prior.for_run(self._goals, texts.valid, features) if mode == "default" else None
        self._prior_weight = min(1, 1 / fluency)

        # The gradient serves the controls that are wanted, and that take a step in this mode.
        wanted = {control for goal in goals for control in goal.steered}
        sizes = steering.step_sizes.get(mode, {})
        sizes = {name: size for name, size in sizes.items() if name in wanted and size.rate}
        self._gradient = ClassifierGuidance(self._classify, features, sizes, fluency, texts.given) if sizes else None

    def _classify(self, embedded: Tensor) -> dict[str, Tensor]:
        """Return log p (batch) of each control, given the features (batch, position, width) of the words."""
        valid = self._texts.valid
        return self._classifier.likelihoods(self._classifier(embedded, valid), valid, self._goals)

    def __call__(self, prediction: Prediction, signal: Tensor) -> Tensor:
        """Return the steered logits of one step."""
        logits = prediction.logits
        self._seen.append(self._classifier.embed(logits.softmax(-1)).half())
        if self._prior:
            logits = logits.lerp(self._prior(prediction, signal), self._prior_weight)
        return self._gradient(logits) if self._gradient else logits

    def _features_of(self, texts: Sequence[Sequence[str | None]]) -> Tensor:
        """Return the features (text, position, width) of some texts' words. A mask has zeros."""
        rows = [torch.tensor(self._steering.vocabulary.read(word or "" for word in text)) for text in texts]
        shows = [torch.tensor([word is not None for word in text]) for text in texts]
        ids = send(pad_sequence(rows, batch_first=True), self._texts.ids.device)  # (text, position)
        showing = send(pad_sequence(shows, batch_first=True), self._texts.ids.device)
        return functional.embedding(ids, self._classifier.features) * showing[..., None]

    def conclude(self, recordings: Sequence[Recording]) -> list[Opinion]:
        """Return the classifier's opinion of each finished run.

        It is shown the finished texts, and any frames of a second look that came after the last step.
        """
        finished = self._features_of([recording.tokens for recording in recordings])
        doubts = (-torch.stack(list(self._classify(finished).values())).sum(0)).tolist()
        steps = torch.stack(self._seen, 1)  # (batch, step, position, width)

        opinions = []
        for row, recording in enumerate(recordings):
            length = len(recording.words)
            later = [frame.tokens for frame in recording[len(self._seen) : -1]]
            looked = [self._features_of(later).half()] if later else []
            seen = torch.cat([steps[row, :, :length], *looked, finished[row, None, :length].half()])
            opinions.append(Opinion(doubts[row], seen))
        return opinions


@torch.no_grad()
def confidence(steering: Steering, goal: Goal, opinion: Opinion) -> dict[str, list[float]]:
    """Return the classifier's belief in each of the goal's controls, at each frame of one run."""
    courses: dict[str, list[float]] = {control: [] for control in goal.steered}
    for frames in opinion.seen.float().split(_BATCH_FRAMES):
        valid = torch.ones(frames.shape[:2], dtype=torch.bool, device=frames.device)
        goals = encode_goals([goal] * len(frames), frames.shape[1], steering.inventory, frames.device)
        beliefs = steering.classifier.beliefs(steering.classifier(frames, valid), valid, goals)
        for control, course in courses.items():
            course += beliefs[control].tolist()
    return courses
