"""Batches of texts of equal length, so that no work goes into padding."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

Item = TypeVar("Item")
Loss = Callable[[Tensor, torch.Generator], Tensor]


class Batches:
    """Cuts encoded texts into batches of at most about `tokens` tokens, or of `rows` texts, anew for each epoch.

    `groups` has all texts, as an array (text, position) for each length.
    """

    def __init__(self, texts: Iterable[Sequence[int]], tokens: int, seed: int, rows: int | None = None) -> None:
        by_length: dict[int, array[int]] = defaultdict(lambda: array("i"))
        for text in texts:
            by_length[len(text)].extend(text)
        self.groups = [np.asarray(ids).reshape(-1, length) for length, ids in sorted(by_length.items())]
        self._parts = [
            -(-len(group) // rows) if rows else min(len(group), -(-group.size // tokens)) for group in self.groups
        ]
        self._seed, self.texts = seed, sum(map(len, self.groups))
        self.mean_tokens = sum(group.size for group in self.groups) / len(self)

    def __len__(self) -> int:
        return sum(self._parts)

    def _drawn(self, number: int) -> list[np.ndarray]:
        random = np.random.default_rng([self._seed, number])
        batches = [
            batch
            for group, parts in zip(self.groups, self._parts, strict=True)
            for batch in np.array_split(group[random.permutation(len(group))], parts)
        ]
        return [batches[index] for index in random.permutation(len(batches))]

    def epoch(self, number: int) -> list[Tensor]:
        return [torch.from_numpy(batch).long() for batch in self._drawn(number)]

    def from_step(self, step: int) -> Iterator[Tensor]:
        """The batches of `step` and all later steps. They depend on the seed and the step alone."""
        first, skip = divmod(step, len(self))
        for number in count(first):
            yield from (torch.from_numpy(batch).long() for batch in self._drawn(number)[skip * (number == first) :])

    def typical(self, tokens: float | None = None) -> Tensor:
        """A batch of the length that most tokens are in, and of the mean size or of `tokens`, for timing a step."""
        sizes = np.cumsum([group.size for group in self.groups])
        group = self.groups[int(np.searchsorted(sizes, sizes[-1] / 2))]
        rows = max(1, round((tokens or self.mean_tokens) / group.shape[1]))
        return torch.from_numpy(np.resize(group[:rows], (rows, group.shape[1]))).long()


class ExampleBatches(Batches, Generic[Item]):
    """For examples that are more than ids: each row of a batch holds its example's number, once for every token."""

    def __init__(self, items: Sequence[Item], length: Callable[[Item], int], tokens: int, seed: int = 0) -> None:
        super().__init__(([number] * length(item) for number, item in enumerate(items)), tokens, seed)
        self.items = items

    def loss(self, of_items: Callable[[list[Item], torch.Generator], Tensor]) -> Loss:
        """A loss of examples, as one of their batches."""
        return lambda batch, generator: of_items([self.items[number] for number in batch[:, 0].tolist()], generator)

    @torch.no_grad()
    def mean(self, of_items: Callable[[list[Item], torch.Generator], Tensor]) -> float:
        """A loss a token over all of them, with the same random numbers on every call."""
        batches, loss = self.epoch(0), self.loss(of_items)
        losses = [float(loss(batch, torch.Generator().manual_seed(n))) for n, batch in enumerate(batches)]
        return float(np.average(losses, weights=[batch.numel() for batch in batches]))
