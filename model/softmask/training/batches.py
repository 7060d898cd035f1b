"""Cutting a corpus into batches of texts of equal length, so that no work goes into padding."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

Item = TypeVar("Item")
# A loss takes a batch of ids (text, position) and the generator of its random numbers, and returns nats a token.
Loss = Callable[[Tensor, torch.Generator], Tensor]


class Batches:
    """Encoded texts, cut anew for each epoch into batches of at most about `tokens` tokens, or of `rows` texts.

    `groups` has all the texts, as one array (text, position) for each length. `texts` counts them, and `mean_tokens`
    is the mean size of a batch.
    """

    def __init__(self, texts: Iterable[Sequence[int]], tokens: int, seed: int, rows: int | None = None) -> None:
        by_length: dict[int, array[int]] = defaultdict(lambda: array("i"))
        for text in texts:
            by_length[len(text)].extend(text)
        self.groups = [np.asarray(ids).reshape(-1, length) for length, ids in sorted(by_length.items())]
        # Each group is cut into this many batches.
        if rows:
            self._parts = [math.ceil(len(group) / rows) for group in self.groups]
        else:
            self._parts = [min(len(group), math.ceil(group.size / tokens)) for group in self.groups]
        self._seed = seed
        self.texts = sum(map(len, self.groups))
        self.mean_tokens = sum(group.size for group in self.groups) / len(self)

    def __len__(self) -> int:
        """Return the number of batches in an epoch."""
        return sum(self._parts)

    def _drawn(self, number: int) -> list[np.ndarray]:
        """Shuffle the texts of each length, cut them into batches, and shuffle those, as epoch `number` does."""
        random = np.random.default_rng([self._seed, number])
        batches = [
            batch
            for group, parts in zip(self.groups, self._parts, strict=True)
            for batch in np.array_split(group[random.permutation(len(group))], parts)
        ]
        return [batches[index] for index in random.permutation(len(batches))]

    def epoch(self, number: int) -> list[Tensor]:
        """Return the batches (text, position) of one epoch, in order."""
        return [torch.from_numpy(batch).long() for batch in self._drawn(number)]

    def from_step(self, step: int) -> Iterator[Tensor]:
        """Yield the batches of `step` and of all later steps. They depend on the seed and the step alone."""
        first_epoch, done = divmod(step, len(self))
        for number in count(first_epoch):
            batches = self._drawn(number)
            for batch in batches[done:] if number == first_epoch else batches:
                yield torch.from_numpy(batch).long()

    def typical(self, tokens: float | None = None) -> Tensor:
        """Return a batch for timing a step. Its texts have the median token's length, and it has about `tokens` tokens.

        Without `tokens`, it is as large as the mean batch.
        """
        sizes = np.cumsum([group.size for group in self.groups])
        group = self.groups[int(np.searchsorted(sizes, sizes[-1] / 2))]
        rows = max(1, round((tokens or self.mean_tokens) / group.shape[1]))
        return torch.from_numpy(np.resize(group[:rows], (rows, group.shape[1]))).long()


class ExampleBatches(Batches, Generic[Item]):
    """Batches of examples that are more than ids. A row holds its example's number, once for each of its tokens."""

    def __init__(self, items: Sequence[Item], length: Callable[[Item], int], tokens: int, seed: int = 0) -> None:
        super().__init__(([number] * length(item) for number, item in enumerate(items)), tokens, seed)
        self.items = items

    def loss(self, of_items: Callable[[list[Item], torch.Generator], Tensor]) -> Loss:
        """Turn a loss that takes a list of examples into one that takes a batch of their numbers."""

        def of_batch(batch: Tensor, generator: torch.Generator) -> Tensor:
            return of_items([self.items[number] for number in batch[:, 0].tolist()], generator)

        return of_batch

    @torch.no_grad()
    def mean(self, of_items: Callable[[list[Item], torch.Generator], Tensor]) -> float:
        """Return the mean loss a token over all the examples, with the same random numbers on every call."""
        batches = self.epoch(0)
        loss = self.loss(of_items)
        losses = [float(loss(batch, torch.Generator().manual_seed(seed))) for seed, batch in enumerate(batches)]
        return float(np.average(losses, weights=[batch.numel() for batch in batches]))
