"""The prior of a small model: a side network that knows which words suit a goal. It is our addition to the paper.

It reads the frozen denoiser's last state together with the goal, and adds to its logits.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.controls.tensors import Goals, Inventory, Role
from softmask.core.denoiser import Prediction
from softmask.core.transformer import Architecture, Blocks
from softmask.diffusion.guided import Steer
from softmask.text.mentions import words_of

# A value's words are offered slot by slot: its first, second, third and later ones. The last slot holds the other
# words of its field's values.
_SLOTS = 5
# What is learned about one value counts this much, beside what is learned about all values of its form.
_VALUE_SCALE = 0.3
# The network may turn the denoiser's logits and the tags' bias up or down. This keeps that change slow.
_GATE_SCALE = 0.1


class Condition(NamedTuple):
    """The part of the prior's work that depends on the goals alone, so that a run does it only once."""

    state: Tensor  # (batch, position, width): what each position is told of the goal.
    tag_bias: Tensor  # (batch, position, words): how well each word suits the wanted tag.
    offers: Tensor  # (batch, field × slot, words): the words of the wanted values, and of their rivals.


def _slots(words: Sequence[str], inventory: Inventory) -> Tensor:
    """Return a table (value, slot, words) that is 1 where a word, in any letter case, fills a slot of a value."""
    lower = np.array([word.lower() for word in words])
    slots = np.zeros((len(inventory.values), _SLOTS, len(words)), bool)
    for row, (_, value) in enumerate(inventory.values):
        for place, word in enumerate(words_of(value)):
            slots[row, min(place, _SLOTS - 2)] |= lower == word
    own = np.logical_or.reduce(slots, 1)  # (value, words)
    for field in inventory.fields:
        rows = np.array([field == other for other, _ in inventory.values])
        slots[rows, -1] = own[rows].any(0) & ~own[rows] & (lower != "the")
    return torch.from_numpy(slots).float()


def _forms(inventory: Inventory) -> Tensor:
    """Return a number (value) for the form of each value. Values of one form need the same room in a sentence.

    Two values have one form if they agree in their field, in their length, and in whether they start with an article.
    """
    forms = [(field, len(words_of(value)), words_of(value)[0] == "the") for field, value in inventory.values]
    return torch.tensor([forms.index(form) for form in forms], dtype=torch.long)


class Prior(nn.Module):
    """A side network that turns a small denoiser's prediction into p(word | latents, goal).

    Its `tag_bias` (tag, words) starts as log p(tag | word), and is then learned.
    """

    def __init__(self, words: Sequence[str], inventory: Inventory, shape: Architecture) -> None:
        super().__init__()
        width = shape.width
        values = len(inventory.values)
        fields = len(inventory.fields)
        self.tags = nn.Parameter(torch.randn(len(inventory.tags) + 1, width) * 0.5)
        self.phrases = nn.Parameter(torch.randn(len(Role) * len(inventory.phrases), width) * 0.1)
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
        """Return what the prior needs to know of some goals."""
        by_field = goals.values[:, None] * self.field_of  # (batch, field, value)
        content = goals.values @ (_VALUE_SCALE * self.values + self.forms[self.form_of])  # (batch, width)
        content = content + by_field.sum(-1) @ self.fields
        overall = content + goals.tree[:, None] * self.tree

        # The tag −1 stands for any tag, and has row 0 of each table.
        state = functional.embedding(goals.tags + 1, self.tags) + goals.phrases @ self.phrases + overall[:, None]
        tag_bias = functional.embedding(goals.tags + 1, functional.pad(self.tag_bias, (0, 0, 1, 0)))
        offers = (by_field @ self.slots.flatten(1)).unflatten(-1, self.slots.shape[1:])
        return Condition(state, tag_bias, offers.flatten(1, 2))

    def forward(self, prediction: Prediction, valid: Tensor, condition: Condition) -> Tensor:
        """Return the logits (batch, position, words) of the words, given the goal."""
        logs = prediction.logits.log_softmax(-1)  # (batch, position, words)

        # 1. Measure how far each slot's words are already being said, at this position and in the whole sentence.
        here = (logs.exp() @ condition.offers.mT) * valid[..., None]  # (batch, position, field × slot)
        said = torch.cat([2 * here.sqrt(), here.sum(1, keepdim=True).expand_as(here).tanh()], -1)

        # 2. Read that together with the denoiser's state and the goal.
        state = prediction.state + condition.state + said @ self.coverage  # (batch, position, width)
        state = self.blocks(state, valid)
        width = state.shape[-1]
        own, offered, trust, tags = self.exit(self.norm(state)).split([width, here.shape[-1], 1, 1], -1)

        # 3. Add up the prior's own guess, the denoiser's, the bias of the wanted tag, and the offered words.
        logits = functional.linear(own * width**-0.5, self.features)  # (batch, position, words)
        logits = torch.addcmul(logits, 1 + _GATE_SCALE * trust, logs)
        logits = torch.addcmul(logits, 1 + _GATE_SCALE * tags, condition.tag_bias)
        return torch.baddbmm(logits, offered, condition.offers)

    def for_run(self, goals: Goals, valid: Tensor, features: Tensor) -> Steer:
        """Return the prior bound to the goals of one batch. Only a `Ratio` needs the classifier's `features`."""
        condition = self.condition(goals)
        return lambda prediction, signal: self.forward(prediction, valid, condition)
