"""A model's steering networks, and the two files that hold them in its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from softmask.controls.tensors import Inventory
from softmask.diffusion.denoiser import Architecture
from softmask.steering.classifier import Classifier
from softmask.steering.prior import Prior
from softmask.text.label_judge import LabelJudge
from softmask.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Pull:
    """How one control's gradient tilts the logits, at λ = 1.

    A step is `rate` times the gradient, cut to a spread of `reach` nats over the words of a position. `momentum`
    is the share of the tilt that is kept for the next step.
    """

    rate: float
    reach: float
    momentum: float


# By way of steering, and then by control.
Pulls = dict[str, dict[str, Pull]]
PULLS: Pulls = {
    "default": {
        "content": Pull(1, 1, 0.8),
        "pos": Pull(0.25, 1, 0.6),
        "tree": Pull(0.15, 1, 0.8),
        "span": Pull(15, 0.5, 0.9),
    },
    "paper": {
        "content": Pull(2, 1, 0.9),
        "pos": Pull(0.4, 2, 0.6),
        "tree": Pull(0.3, 2, 0.7),
        "span": Pull(20, 1, 0.9),
    },
}

# A word must overtake the nearest one before a model that rounds writes it, so the gradient alone must pull harder.
_HARDER = {"content": 2.5, "pos": 2.5, "tree": 6.25, "span": 2.5}
ROUNDING_PULLS: Pulls = PULLS | {
    "paper": {
        name: Pull(_HARDER[name] * pull.rate, _HARDER[name] * pull.reach, pull.momentum)
        for name, pull in PULLS["paper"].items()
    }
}


class Steering(nn.Module):
    """`training` would shadow the module's own flag, so `record` holds the command, data, seed and budget."""

    def __init__(
        self,
        words: Sequence[str],
        inventory: Inventory,
        shape: Architecture,
        pulls: Pulls,
        record: dict[str, Any],
    ) -> None:
        super().__init__()
        self.inventory, self.shape, self.pulls, self.record = inventory, shape, pulls, record
        self.classifier = Classifier(len(words), inventory, shape)
        self.prior = Prior(words, inventory, shape)
        # The judges of the labels are only stored here. They have no gradient, and no part in steering.
        for number, field in enumerate(inventory.labels):
            self.register_buffer(f"judge_{number}", torch.zeros(len(inventory.fields[field]), len(words)))
            self.register_buffer(f"judge_{number}_accuracy", torch.zeros(()))

    def keep_judges(self, judges: Mapping[str, LabelJudge]) -> None:
        for number, field in enumerate(self.inventory.labels):
            self.get_buffer(f"judge_{number}").copy_(torch.from_numpy(judges[field].weights))
            self.get_buffer(f"judge_{number}_accuracy").fill_(judges[field].accuracy)

    def judges(self, vocabulary: Vocabulary) -> dict[str, LabelJudge]:
        return {
            field: LabelJudge(
                self.inventory.fields[field],
                vocabulary,
                self.get_buffer(f"judge_{number}").cpu().numpy(),
                float(self.get_buffer(f"judge_{number}_accuracy")),
            )
            for number, field in enumerate(self.inventory.labels)
        }
