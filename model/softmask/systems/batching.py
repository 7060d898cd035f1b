"""Which sentences share a batch, and running the batches."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

import torch

from softmask.base.threads import Stepped, side_by_side, threads
from softmask.systems.system import Job

Result = TypeVar("Result")
# The tokens of a batch, and its padding. A GPU's time goes into launching the steps, whatever their size.
_CPU_BATCH, _GPU_BATCH = (600, 60), (12_000, 6_000)
# Under this many tokens a thread, the threads mostly wait for Python's lock.
_THREAD_TOKENS = 80


def _similar_lengths(lengths: dict[int, int], lanes: int, most: int, most_padding: int) -> Iterator[list[int]]:
    """Batches of keys, of about one size and as many for each lane.

    A new one also starts where padding would cost more than another pass of the network.
    """
    tokens = sum(lengths.values())
    size = tokens / (lanes * math.ceil(tokens / (lanes * most)) or 1)
    batch: list[int] = []
    for index in sorted(lengths, key=lengths.__getitem__):
        padding = sum(lengths[index] - lengths[other] for other in batch)
        if padding > most_padding or len(batch) * lengths[index] >= size:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def in_batches(
    work: Callable[[list[Job], Stepped], list[Result]], jobs: Sequence[Job], device: torch.device, stepped: Stepped
) -> list[Result]:
    """A result for each job, in order. Those of a batch are all steered or all free, and start at one time."""
    lengths, batches = [job.outline.length or 0 for job in jobs], list[list[int]]()
    cores, sizes = (threads(), _CPU_BATCH) if device.type == "cpu" else (1, _GPU_BATCH)
    lanes = cores if sum(lengths) >= cores * _THREAD_TOKENS else 1
    kinds = [(bool(job.outline.goal), job.outline.strength, bool(job.outline.source)) for job in jobs]
    for kind in sorted(set(kinds)):
        alike = {index: length for index, length in enumerate(lengths) if kinds[index] == kind}
        batches += _similar_lengths(alike, lanes, *sizes)
    works = [partial(work, [jobs[index] for index in batch]) for batch in batches]
    results = side_by_side(works, stepped) if lanes > 1 else [one(stepped) for one in works]
    done = dict(zip(chain(*batches), chain(*results), strict=True))
    return [done[index] for index in range(len(jobs))]
