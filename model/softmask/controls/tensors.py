"""A batch of goals as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from softmask.controls.goal import Fields, Goal
from softmask.support.devices import send
from softmask.syntax.labels import steered_tags
from softmask.syntax.trees import Tree

# What a position is told about phrases, each as a count for every label: of any phrase, of a tree's, of a lone span.
ROLES = range(15)
_BEGINS, _COVERS, _ENDS, _ALONE = ROLES[:4]
_INNERMOST, _SECOND, _WIDEST_BEGINNING, _WIDEST_ENDING, _JOINS_LEFT, _JOINS_RIGHT = ROLES[4:10]
_LONE_BEGINS, _LONE_COVERS, _LONE_ENDS, _LONE_BEFORE, _LONE_AFTER = ROLES[10:]


@dataclass(frozen=True)
class Inventory:
    """The names of the networks' outputs, in order. They are stored with the weights.

    `labels` are the fields that describe a text as a whole. The values of the others are `spoken` in it.
    """

    tags: Sequence[str]
    phrases: Sequence[str]
    fields: Fields
    labels: Sequence[str] = ()

    @property
    def spoken(self) -> Fields:
        return {field: values for field, values in self.fields.items() if field not in self.labels}

    @property
    def values(self) -> list[tuple[str, str]]:
        return [(field, value) for field, values in self.fields.items() for value in values]


@dataclass(frozen=True)
class Goals:
    """`tags` is (batch, position), with -1 for any tag; `values` (batch, value) is 1 where one is wanted.

    `spans` lists (row, first, last, label), from 0. In a row where `tree` is true they are all its phrases.
    `phrases` (batch, position, role × label) tells each position about them. `possible` lists (row, first, last) for
    every span that such a row could have.
    """

    tags: Tensor
    values: Tensor
    spans: Tensor
    tree: Tensor
    phrases: Tensor
    possible: Tensor


def _describe_tree(roles: np.ndarray, tree: Tree, label: dict[str, int]) -> None:
    """Fill `roles` (position, role, label). Parents come first, so that an inner phrase has the last word."""
    nearest = np.full((4, tree.length), -1)  # Innermost, second, and the phrases that join each side's neighbour.
    begun, ended = set(), set()
    for first, last, name in tree.spans:
        inside = slice(first - 1, last)
        nearest[1, inside] = nearest[0, inside]
        nearest[0, inside] = nearest[2, first:last] = nearest[3, first - 1 : last - 1] = label[name]
        roles[first - 1, _WIDEST_BEGINNING, label[name]] += first not in begun
        roles[last - 1, _WIDEST_ENDING, label[name]] += last not in ended
        begun.add(first)
        ended.add(last)
    for role, labels in zip((_INNERMOST, _SECOND, _JOINS_LEFT, _JOINS_RIGHT), nearest, strict=True):
        roles[labels >= 0, role, labels[labels >= 0]] = 1


def encode_goals(goals: Sequence[Goal], length: int, inventory: Inventory, device: torch.device) -> Goals:
    label = {name: index for index, name in enumerate(inventory.phrases)}
    value = {pair: index for index, pair in enumerate(inventory.values)}
    tags = np.full((len(goals), length), -1)
    values = np.zeros((len(goals), len(value)), np.float32)
    roles = np.zeros((len(goals), length, len(ROLES), len(label)), np.float32)
    spans, within = [], np.zeros((len(goals), length), bool)
    for row, goal in enumerate(goals):
        tags[row, : len(goal.tags)] = [inventory.tags.index(tag) for tag in steered_tags(goal.tags)]
        values[row, [value[pair] for pair in goal.content.items()]] = 1
        if goal.tree:
            _describe_tree(roles[row, : goal.tree.length], goal.tree, label)
            within[row, : goal.tree.length] = True
        for span in dict.fromkeys(goal.tree.spans if goal.tree else goal.spans):
            first, last, name = span.first - 1, span.last - 1, label[span.label]
            spans.append((row, first, last, name))
            mine = roles[row, :, :, name]
            mine[first, _BEGINS] += 1
            mine[first : last + 1, _COVERS] += 0.5
            mine[last, _ENDS] += 1
            mine[first, _ALONE] += first == last
            if not goal.tree:
                mine[first, _LONE_BEGINS] = mine[first : last + 1, _LONE_COVERS] = mine[last, _LONE_ENDS] = 1
                mine[max(0, first - 1) : first, _LONE_BEFORE] = mine[last + 1 : last + 2, _LONE_AFTER] = 1
    trees = np.array([goal.tree is not None for goal in goals])
    arrays = (tags, values, np.array(spans, np.int64).reshape(-1, 4), trees, roles.reshape(len(goals), length, -1))
    possible = np.argwhere(np.triu(within[:, :, None] & within[:, None, :]))
    return Goals(*(send(torch.from_numpy(array), device) for array in (*arrays, possible)))
