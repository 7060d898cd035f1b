"""A model's steering networks, and the sizes of their gradient steps."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from softmask.controls.tensors import Inventory
from softmask.core.guidance import StepSize
from softmask.core.transformer import Architecture
from softmask.steering.classifier import Classifier
from softmask.steering.prior import Prior
from softmask.steering.ratio import Ratio
from softmask.syntax.labels import TAG_CLASSES
from softmask.text.label_judge import LabelJudge
from softmask.text.vocabulary import Vocabulary

# The rate, the reach and the momentum of a `StepSize`, for each mode of steering and each control.
_TUNED: dict[str, dict[str, tuple[float, float, float]]] = {
    "default": {"content": (1, 1, 0.8), "pos": (0.25, 1, 0.6), "tree": (0.15, 1, 0.8), "span": (15, 0.5, 0.9)},
    "paper": {"content": (2, 1, 0.9), "pos": (0.4, 2, 0.6), "tree": (0.3, 2, 0.7), "span": (20, 1, 0.9)},
}
# A word must overtake the nearest one before a model that rounds writes it, so the gradient alone needs larger steps.
_FOR_ROUNDING = {"content": 2.5, "pos": 2.5, "tree": 6.25, "span": 2.5}
# These replace the default mode's sizes where the prior is a ratio.
_BESIDE_RATIO = {"content": (1, 1, 0.8), "pos": (0.25, 1, 0.6), "tree": (0.15, 1, 0.7), "span": (8, 0.5, 0.8)}
# The step sizes by the mode of steering, and then by the control.
StepSizes = dict[str, dict[str, StepSize]]


def step_sizes(rounds: bool = False, ratio: bool = False) -> StepSizes:
    """Return the step sizes of a model, by whether it `rounds` latents to words and whether its prior is a `ratio`."""
    tuned = _TUNED | {"default": _BESIDE_RATIO} if ratio else _TUNED
    sizes = {mode: {name: StepSize(*size) for name, size in some.items()} for mode, some in tuned.items()}
    if rounds:
        for name, factor in _FOR_ROUNDING.items():
            rate, reach, momentum = sizes["paper"][name]
            sizes["paper"][name] = StepSize(factor * rate, factor * reach, momentum)
    return sizes


class Steering(nn.Module):
    """All that a model needs for steering: a `classifier`, a `prior`, and a judge for each field that is a label."""

    def __init__(
        self, vocabulary: Vocabulary, inventory: Inventory, shape: Architecture, sizes: StepSizes, ratio: bool = False
    ) -> None:
        super().__init__()
        self.inventory = inventory
        self.shape = shape
        self.step_sizes = sizes
        self.record: dict[str, Any] = {}  # The command, the data, the seed and the budget that trained it.
        self.vocabulary = vocabulary
        words = vocabulary.words
        self.classifier = Classifier(len(words), inventory, shape)
        self.prior = Ratio(words, inventory, shape) if ratio else Prior(words, inventory, shape)
        # The judges of the labels are only stored here. They have no gradient, and no part in steering.
        for number, field in enumerate(inventory.labels):
            self.register_buffer(f"judge_{number}", torch.zeros(len(inventory.fields[field]), len(words)))
            self.register_buffer(f"judge_{number}_accuracy", torch.zeros(()))

    def word_classes(self) -> Tensor:
        """Return the class (words) of each word's likeliest tag, for the order that goes by parts of speech."""
        classes = torch.tensor([TAG_CLASSES.get(tag, 0) for tag in self.inventory.tags])
        return classes[self.prior.tag_bias.argmax(0).cpu()]

    def tag_chances(self, word: str) -> dict[str, float]:
        """Return for each tag about how likely `word` is to have it."""
        (own,) = self.vocabulary.read([word])
        return dict(zip(self.inventory.tags, self.prior.tag_bias[:, own].exp().tolist(), strict=True))

    def keep_judges(self, judges: Mapping[str, LabelJudge]) -> None:
        """Store the weights and the accuracy of each label's judge, so that they are saved with the networks."""
        for number, field in enumerate(self.inventory.labels):
            self.get_buffer(f"judge_{number}").copy_(torch.from_numpy(judges[field].weights))
            self.get_buffer(f"judge_{number}_accuracy").fill_(judges[field].accuracy)

    def judges(self) -> dict[str, LabelJudge]:
        """Return the stored judge of each field that is a label."""
        return {
            field: LabelJudge(
                self.inventory.fields[field],
                self.vocabulary,
                self.get_buffer(f"judge_{number}").cpu().numpy(),
                float(self.get_buffer(f"judge_{number}_accuracy")),
            )
            for number, field in enumerate(self.inventory.labels)
        }
