"""Batches of texts of equal length, so that no work goes into padding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import numpy as np
import torch
from torch import Tensor


class Batches:
    """Cuts encoded texts into batches of at most about `tokens` tokens, anew for each epoch."""

    def __init__(self, texts: Iterable[Sequence[int]], tokens: int, seed: int) -> None:
        by_length = defaultdict(list)
        for text in texts:
            by_length[len(text)].append(text)
        self._groups = [torch.tensor(group) for _, group in sorted(by_length.items())]
        self._parts = [min(len(group), -(-group.numel() // tokens)) for group in self._groups]
        self._seed = seed
        self.mean_tokens = sum(group.numel() for group in self._groups) / len(self)

    def __len__(self) -> int:
        return sum(self._parts)

    def epoch(self, number: int) -> list[Tensor]:
        random = np.random.default_rng([self._seed, number])
        batches = [
            batch
            for group, parts in zip(self._groups, self._parts, strict=True)
            for batch in group[random.permutation(len(group))].tensor_split(parts)
        ]
        return [batches[index] for index in random.permutation(len(batches))]

    def from_step(self, step: int) -> Iterator[Tensor]:
        """The batches of `step` and all later steps. They depend on the seed and the step alone."""
        first, skip = divmod(step, len(self))
        for number in count(first):
            yield from self.epoch(number)[skip if number == first else 0 :]


def numbered_batches(lengths: Iterable[int], tokens: int, seed: int) -> Batches:
    """For examples that are more than ids: each row of a batch holds its example's number, once for every token."""
    return Batches(([number] * length for number, length in enumerate(lengths)), tokens, seed)
