"""Turning a batch of goals into the tensors that the steering networks read."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import torch
from torch import Tensor

from softmask.controls.goal import Fields, Goal
from softmask.support.devices import send
from softmask.syntax.labels import steered_tags
from softmask.syntax.trees import Tree


class Role(IntEnum):
    """A way in which a position can be related to a phrase. The networks are told each as a count for every label."""

    # These hold for any wanted phrase.
    BEGINS = 0
    COVERS = 1
    ENDS = 2
    ALONE = 3  # The phrase is this one token.
    # These hold only for the phrases of a tree.
    INNERMOST = 4
    SECOND = 5  # The phrase is the innermost one's parent.
    WIDEST_BEGINNING = 6
    WIDEST_ENDING = 7
    JOINS_LEFT = 8  # The phrase is the smallest that also holds the token before.
    JOINS_RIGHT = 9
    # These hold only for spans that come without a tree.
    LONE_BEGINS = 10
    LONE_COVERS = 11
    LONE_ENDS = 12
    LONE_BEFORE = 13  # The position is just before the phrase.
    LONE_AFTER = 14


@dataclass(frozen=True)
class Inventory:
    """The names of the steering networks' outputs, in order. They are stored with the weights."""

    tags: Sequence[str]
    phrases: Sequence[str]
    fields: Fields  # The values of each field.
    labels: Sequence[str] = ()  # The fields that describe a text as a whole, as a sentiment does.

    @property
    def spoken(self) -> Fields:
        """The fields whose values a text mentions, which are all but the labels."""
        return {field: values for field, values in self.fields.items() if field not in self.labels}

    @property
    def values(self) -> list[tuple[str, str]]:
        """Every value of every field, as a pair of the two, in the order of the networks' outputs."""
        return [(field, value) for field, values in self.fields.items() for value in values]


@dataclass(frozen=True)
class Goals:
    """A batch of goals as tensors. Positions are counted from 0."""

    tags: Tensor  # (batch, position): the wanted tag, or −1 for any.
    values: Tensor  # (batch, value): 1 where a value is wanted.
    spans: Tensor  # (span, 4): the row, the first position, the last position and the label of each wanted phrase.
    tree: Tensor  # (batch): whether a row's spans are a tree, and so are all the phrases that it may have.
    phrases: Tensor  # (batch, position, role × label): how each position is related to the wanted phrases.
    possible: Tensor  # (span, 3): the row and the ends of every span that a row with a tree could have.


def _describe_tree(roles: np.ndarray, tree: Tree, label: dict[str, int]) -> None:
    """Fill in the `roles` (position, role, label) that only the phrases of a tree have."""
    # Each has a label for every position, or −1. Parents come first, so an inner phrase overwrites an outer one.
    innermost, second, joins_left, joins_right = np.full((4, tree.length), -1)
    begun: set[int] = set()
    ended: set[int] = set()
    for first, last, name in tree.spans:
        inside = slice(first - 1, last)
        second[inside] = innermost[inside]
        innermost[inside] = label[name]
        joins_left[first:last] = label[name]
        joins_right[first - 1 : last - 1] = label[name]
        roles[first - 1, Role.WIDEST_BEGINNING, label[name]] += first not in begun
        roles[last - 1, Role.WIDEST_ENDING, label[name]] += last not in ended
        begun.add(first)
        ended.add(last)

    nearest = {
        Role.INNERMOST: innermost,
        Role.SECOND: second,
        Role.JOINS_LEFT: joins_left,
        Role.JOINS_RIGHT: joins_right,
    }
    for role, labels in nearest.items():
        roles[labels >= 0, role, labels[labels >= 0]] = 1


def _describe_span(roles: np.ndarray, first: int, last: int, is_lone: bool) -> None:
    """Add a phrase to the `roles` (position, role) of its label. One that `is_lone` comes without a tree."""
    inside = slice(first, last + 1)
    roles[first, Role.BEGINS] += 1
    roles[inside, Role.COVERS] += 0.5
    roles[last, Role.ENDS] += 1
    roles[first, Role.ALONE] += first == last
    if is_lone:
        roles[first, Role.LONE_BEGINS] = 1
        roles[inside, Role.LONE_COVERS] = 1
        roles[last, Role.LONE_ENDS] = 1
        # These slices are empty at the ends of the text.
        roles[max(0, first - 1) : first, Role.LONE_BEFORE] = 1
        roles[last + 1 : last + 2, Role.LONE_AFTER] = 1


def encode_goals(goals: Sequence[Goal], length: int, inventory: Inventory, device: torch.device) -> Goals:
    """Return the goals of some texts as tensors on `device`, with `length` positions for each."""
    label = {name: index for index, name in enumerate(inventory.phrases)}
    value = {pair: index for index, pair in enumerate(inventory.values)}
    tags = np.full((len(goals), length), -1)
    values = np.zeros((len(goals), len(value)), np.float32)
    roles = np.zeros((len(goals), length, len(Role), len(label)), np.float32)
    in_tree = np.zeros((len(goals), length), bool)
    spans = []

    for row, goal in enumerate(goals):
        tags[row, : len(goal.tags)] = [inventory.tags.index(tag) for tag in steered_tags(goal.tags)]
        values[row, [value[pair] for pair in goal.content.items()]] = 1
        if goal.tree:
            _describe_tree(roles[row, : goal.tree.length], goal.tree, label)
            in_tree[row, : goal.tree.length] = True
        for span in dict.fromkeys(goal.tree.spans if goal.tree else goal.spans):
            first = span.first - 1
            last = span.last - 1
            spans.append((row, first, last, label[span.label]))
            _describe_span(roles[row, :, :, label[span.label]], first, last, is_lone=not goal.tree)

    arrays = {
        "tags": tags,
        "values": values,
        "spans": np.array(spans, np.int64).reshape(-1, 4),
        "tree": np.array([goal.tree is not None for goal in goals]),
        "phrases": roles.reshape(len(goals), length, -1),
        "possible": np.argwhere(np.triu(in_tree[:, :, None] & in_tree[:, None, :])),
    }
    return Goals(**{name: send(torch.from_numpy(array), device) for name, array in arrays.items()})
