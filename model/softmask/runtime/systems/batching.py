"""Which sentences share a batch, and running the batches."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

import torch

from softmask.diffusion.model import Diffusion
from softmask.support.errors import InputError
from softmask.support.threads import Stepped, side_by_side, threads

Item = TypeVar("Item")
Result = TypeVar("Result")
# The share of a batch that may be padding. A GPU's time goes into launching the steps, whatever their size.
_CPU_PADDING = 0.1
_GPU_PADDING = 0.5
# Under this many tokens a thread, the threads mostly wait for Python's lock.
_THREAD_TOKENS = 80


def _similar_lengths(lengths: dict[int, int], lanes: int, most: int, most_padding: float) -> Iterator[list[int]]:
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


def _within_memory(
    work: Callable[[list[Item], Stepped], list[Result]], items: list[Item], stepped: Stepped
) -> list[Result]:
    """Do the work on a batch. If the device runs out of memory, do it on each half instead."""
    taken = 0

    def counted(runs: int) -> None:
        nonlocal taken
        taken += runs
        stepped(runs)

    try:
        return work(items, counted)
    except torch.OutOfMemoryError:
        pass  # The error holds on to the batch's tensors until this block is left.
    stepped(-taken)
    torch.cuda.empty_cache()
    if len(items) == 1:
        raise InputError(
            "The GPU has too little free memory for even this one text. "
            "Shorten it, close other programs that use the GPU, or run softmask with --device cpu."
        )
    half = len(items) // 2
    return _within_memory(work, items[:half], stepped) + _within_memory(work, items[half:], stepped)


def in_batches(
    work: Callable[[list[Item], Stepped], list[Result]],
    items: Sequence[Item],
    lengths: Sequence[int],
    kinds: Sequence[Hashable],
    model: Diffusion,
    stepped: Stepped,
) -> list[Result]:
    """Return a result for each item, in order. Items share a batch only if they are of one kind."""
    on_cpu = model.device.type == "cpu"
    cores = threads() if on_cpu else 1
    lanes = cores if sum(lengths) >= cores * _THREAD_TOKENS else 1
    most = model.tokens_a_pass

    batches: list[list[int]] = []
    for kind in dict.fromkeys(kinds):
        alike = {index: length for index, length in enumerate(lengths) if kinds[index] == kind}
        batches += _similar_lengths(alike, lanes, most, most * (_CPU_PADDING if on_cpu else _GPU_PADDING))
    works = [partial(_within_memory, work, [items[index] for index in batch]) for batch in batches]
    # One long text has all the cores to itself.
    results = side_by_side(works, stepped) if min(lanes, len(works)) > 1 else [one(stepped) for one in works]
    done = dict(zip(chain(*batches), chain(*results), strict=True))
    return [done[index] for index in range(len(items))]
