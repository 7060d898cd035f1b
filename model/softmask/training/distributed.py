"""The processes that train together under `torchrun`. Without it, the group is one process."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from softmask.support.devices import send
from softmask.support.errors import InputError
from softmask.training.batches import Loss

Result = TypeVar("Result")
# The others wait while the main one trains a proofreader.
_PATIENCE = timedelta(hours=2)


class _OneCall(nn.Module):
    """DistributedDataParallel expects one call for each backward pass, and a loss may call its network twice."""

    def __init__(self, network: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.network, self.forward = network, loss


@dataclass(frozen=True)
class ProcessGroup:
    """Only the main process, rank 0, reads and writes the model's folder, so machines need not share a disk."""

    rank: int = 0
    world_size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    @property
    def rows(self) -> slice:
        """This process's part of every batch."""
        return slice(self.rank, None, self.world_size)

    def shard(self, parts: Iterable[Tensor], device: torch.device) -> list[Tensor]:
        """Return this process's rows of some tensors. Their random numbers are then those of the whole batch."""
        return [send(part[self.rows], device) for part in parts]

    def broadcast(self, work: Callable[[], Result]) -> Result:
        """The main process does `work`, and every process gets its result or its `InputError`."""
        if self.world_size == 1:
            return work()
        outcome: list[Any] = [None, None]
        if self.is_main:
            try:
                outcome[0] = work()
            except InputError as error:
                outcome[1] = str(error)
        distributed.broadcast_object_list(outcome)
        if outcome[1]:
            raise InputError(outcome[1])
        result: Result = outcome[0]
        return result

    def shared(self, network: nn.Module, part: Loss) -> Loss:
        """The loss of a batch, from this process's `part` of it. The gradients of all processes add up."""
        if self.world_size == 1:
            return part
        # The convolution's gradient differs only in the strides of axes of length 1, which costs nothing.
        warnings.filterwarnings("ignore", "Grad strides do not match bucket view strides")
        # Buffers are constants. This flag's successor needs a newer PyTorch than we do.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            parallel = DistributedDataParallel(_OneCall(network, part), broadcast_buffers=False)
        return lambda batch, generator: parallel(batch, generator) * self.world_size  # It averages the gradients.


ONE_PROCESS = ProcessGroup()


@contextmanager
def process_group(device: torch.device) -> Iterator[ProcessGroup]:
    """Join the processes that `torchrun` started. Each takes the GPU of its own number."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        yield ONE_PROCESS
        return
    if device.type == "mps":
        raise InputError("Several processes can't share Apple's GPU. Leave out torchrun, or add --device cpu.")
    if device.type == "cuda":
        number, gpus = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
        if number >= gpus:
            raise InputError(f"This machine has more processes than GPUs. Use --nproc-per-node {gpus}.")
        torch.cuda.set_device(number)
    ours = not distributed.is_initialized()
    if ours:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    finally:
        if ours:
            distributed.destroy_process_group()
