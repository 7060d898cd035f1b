"""A model's steering networks, and the size of their gradient steps."""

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

_TUNED: dict[str, dict[str, tuple[float, float, float]]] = {
    "default": {"content": (1, 1, 0.8), "pos": (0.25, 1, 0.6), "tree": (0.15, 1, 0.8), "span": (15, 0.5, 0.9)},
    "paper": {"content": (2, 1, 0.9), "pos": (0.4, 2, 0.6), "tree": (0.3, 2, 0.7), "span": (20, 1, 0.9)},
}
# A word must overtake the nearest one before a model that rounds writes it, so the gradient alone needs larger steps.
_FOR_ROUNDING = {"content": 2.5, "pos": 2.5, "tree": 6.25, "span": 2.5}
# Beside a ratio, which meets trees alone.
_BESIDE_RATIO = {"content": (1, 1, 0.8), "pos": (0.25, 1, 0.6), "tree": (0, 1, 0), "span": (8, 0.5, 0.8)}
# By way of steering, and then by control.
StepSizes = dict[str, dict[str, StepSize]]


def step_sizes(rounds: bool = False, ratio: bool = False) -> StepSizes:
    tuned = _TUNED | {"default": _BESIDE_RATIO} if ratio else _TUNED
    sizes = {mode: {name: StepSize(*size) for name, size in some.items()} for mode, some in tuned.items()}
    for name, factor in _FOR_ROUNDING.items() if rounds else ():
        rate, reach, momentum = sizes["paper"][name]
        sizes["paper"][name] = StepSize(factor * rate, factor * reach, momentum)
    return sizes


class Steering(nn.Module):
    """`training` would shadow the module's own flag, so `record` holds the command, data, seed and budget."""

    def __init__(
        self, vocabulary: Vocabulary, inventory: Inventory, shape: Architecture, sizes: StepSizes, ratio: bool = False
    ) -> None:
        super().__init__()
        self.inventory, self.shape, self.step_sizes, self.record = inventory, shape, sizes, dict[str, Any]()
        self.vocabulary = vocabulary
        words = vocabulary.words
        self.classifier = Classifier(len(words), inventory, shape)
        self.prior = Ratio(words, inventory, shape) if ratio else Prior(words, inventory, shape)
        # The judges of the labels are only stored here. They have no gradient, and no part in steering.
        for number, field in enumerate(inventory.labels):
            self.register_buffer(f"judge_{number}", torch.zeros(len(inventory.fields[field]), len(words)))
            self.register_buffer(f"judge_{number}_accuracy", torch.zeros(()))

    def word_classes(self) -> Tensor:
        """For the order by tags: the class of each word's likeliest tag."""
        classes = torch.tensor([TAG_CLASSES.get(tag, 0) for tag in self.inventory.tags])
        return classes[self.prior.tag_bias.argmax(0).cpu()]

    def tag_chances(self, word: str) -> dict[str, float]:
        """Return about how often a word has each tag."""
        (own,) = self.vocabulary.read([word])
        return dict(zip(self.inventory.tags, self.prior.tag_bias[:, own].exp().tolist(), strict=True))

    def keep_judges(self, judges: Mapping[str, LabelJudge]) -> None:
        for number, field in enumerate(self.inventory.labels):
            self.get_buffer(f"judge_{number}").copy_(torch.from_numpy(judges[field].weights))
            self.get_buffer(f"judge_{number}_accuracy").fill_(judges[field].accuracy)

    def judges(self) -> dict[str, LabelJudge]:
        return {
            field: LabelJudge(
                self.inventory.fields[field],
                self.vocabulary,
                self.get_buffer(f"judge_{number}").cpu().numpy(),
                float(self.get_buffer(f"judge_{number}_accuracy")),
            )
            for number, field in enumerate(self.inventory.labels)
        }
