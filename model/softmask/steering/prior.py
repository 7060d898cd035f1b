"""The default mode's addition to the paper: a side network that knows which words suit a goal.

It reads the frozen denoiser's last state together with the goal, and adds to its logits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.controls.tensors import ROLES, Goals, Inventory
from softmask.core.denoiser import Prediction
from softmask.core.transformer import Architecture, Blocks
from softmask.diffusion.guided import Steer
from softmask.text.mentions import words_of

# A value's words are offered slot by slot: its first, second, third and later ones. The last slot holds the other
# words of its field's values.
_SLOTS = 5


class Condition(NamedTuple):
    """All that depends on the goals alone, so that a run works it out once."""

    state: Tensor  # (batch, position, width)
    tag_bias: Tensor  # (batch, position, words)
    offers: Tensor  # (batch, field × slot, words)


def _slots(words: Sequence[str], inventory: Inventory) -> Tensor:
    """Which words, in any letter case, fill each slot of each value: (value, slot, words)."""
    lower = np.array([word.lower() for word in words])
    slots = np.zeros((len(inventory.values), _SLOTS, len(words)), bool)
    for row, (_, value) in enumerate(inventory.values):
        for place, word in enumerate(words_of(value)):
            slots[row, min(place, _SLOTS - 2)] |= lower == word
    own = np.logical_or.reduce(slots, 1)
    for field in inventory.fields:
        rows = np.array([field == other for other, _ in inventory.values])
        slots[rows, -1] = own[rows].any(0) & ~own[rows] & (lower != "the")
    return torch.from_numpy(slots).float()


def _forms(inventory: Inventory) -> Tensor:
    """Values of one field and length, with or without an article, need the same room. They share a number."""
    forms = [(field, len(words_of(value)), words_of(value)[0] == "the") for field, value in inventory.values]
    return torch.tensor([forms.index(form) for form in forms], dtype=torch.long)


class Prior(nn.Module):
    """`tag_bias` starts as log p(tag | word), and is then learned."""

    def __init__(self, words: Sequence[str], inventory: Inventory, shape: Architecture) -> None:
        super().__init__()
        width, values, fields = shape.width, len(inventory.values), len(inventory.fields)
        self.tags = nn.Parameter(torch.randn(len(inventory.tags) + 1, width) * 0.5)
        self.phrases = nn.Parameter(torch.randn(len(ROLES) * len(inventory.phrases), width) * 0.1)
        self.tree = nn.Parameter(torch.zeros(width))
        self.values = nn.Parameter(torch.zeros(values, width))
        self.forms = nn.Parameter(torch.randn(values, width) * 0.2)
        self.fields = nn.Parameter(torch.randn(fields, width) * 0.2)
        self.coverage = nn.Parameter(torch.randn(2 * fields * _SLOTS, width) * 0.2)
        self.blocks = Blocks(shape)
        self.norm = nn.LayerNorm(width)
        self.exit = nn.Linear(width, width + fields * _SLOTS + 2)
        self.features = nn.Parameter(torch.randn(len(words), width) * 0.3)
        self.tag_bias = nn.Parameter(torch.zeros(len(inventory.tags), len(words)))
        nn.init.zeros_(self.exit.weight)
        nn.init.zeros_(self.exit.bias)
        with torch.no_grad():  # From the start, a wanted value is likelier, and its rivals less so.
            self.exit.bias[width:-2] = torch.tensor([1.0] * (_SLOTS - 1) + [-1.0]).repeat(fields)
        field_of = [[field == other for other, _ in inventory.values] for field in inventory.fields]
        self.field_of = nn.Buffer(torch.tensor(field_of).float().view(fields, values), persistent=False)
        self.form_of = nn.Buffer(_forms(inventory), persistent=False)
        self.slots = nn.Buffer(_slots(words, inventory), persistent=False)

    def condition(self, goals: Goals) -> Condition:
        by_field = goals.values[:, None] * self.field_of
        content = goals.values @ (0.3 * self.values + self.forms[self.form_of]) + by_field.sum(-1) @ self.fields
        overall = content + goals.tree[:, None] * self.tree
        state = functional.embedding(goals.tags + 1, self.tags) + goals.phrases @ self.phrases + overall[:, None]
        tag_bias = functional.embedding(goals.tags + 1, functional.pad(self.tag_bias, (0, 0, 1, 0)))
        offers = (by_field @ self.slots.flatten(1)).unflatten(-1, self.slots.shape[1:])
        return Condition(state, tag_bias, offers.flatten(1, 2))

    def forward(self, prediction: Prediction, valid: Tensor, condition: Condition) -> Tensor:
        """Return the logits of the words, given the goal."""
        logs = prediction.logits.log_softmax(-1)
        # How far each slot's words are already being said, here and in the whole sentence.
        here = (logs.exp() @ condition.offers.mT) * valid[..., None]
        said = torch.cat([2 * here.sqrt(), here.sum(1, keepdim=True).expand_as(here).tanh()], -1)
        state = prediction.state + condition.state + said @ self.coverage
        state = self.blocks(state, valid)
        width = state.shape[-1]
        own, offered, trust, tags = self.exit(self.norm(state)).split([width, here.shape[-1], 1, 1], -1)
        logits = torch.addcmul(functional.linear(own * width**-0.5, self.features), 1 + 0.1 * trust, logs)
        return torch.baddbmm(torch.addcmul(logits, 1 + 0.1 * tags, condition.tag_bias), offered, condition.offers)

    def for_run(self, goals: Goals, valid: Tensor, features: Tensor) -> Steer:
        """Return the prior with the goals of one batch. It has no use for the classifier's `features`."""
        condition = self.condition(goals)
        return lambda prediction, signal: self.forward(prediction, valid, condition)
