"""Training in several processes under `torchrun`. Without it, the group has one process."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from softmask.support.devices import send
from softmask.support.errors import InputError
from softmask.training.batches import Loss

Result = TypeVar("Result")
# The other processes wait this long at most, as they must while the main one trains a proofreader.
_PATIENCE = timedelta(hours=2)


class _OneCall(nn.Module):
    """A module whose one call computes a whole loss, which may call its network twice.

    DistributedDataParallel needs this, since it expects one call for each backward pass.
    """

    def __init__(self, network: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.network = network
        self.forward = loss


class Shard(NamedTuple):
    """The `rows` of a batch that one process works on, and the `weight` of their loss."""

    rows: slice
    weight: int

    def of(self, parts: Iterable[Tensor], device: torch.device) -> list[Tensor]:
        """Return these rows of some tensors. Their random numbers are then those that they have in the whole batch."""
        return [send(part[self.rows], device) for part in parts]


@dataclass(frozen=True)
class ProcessGroup:
    """The processes that train one model together, as one of them sees them.

    Only the main process reads and writes the model's folder, so the machines need not share a disk.
    """

    rank: int = 0  # This process's number. The main one has 0.
    world_size: int = 1  # How many processes there are.

    @property
    def is_main(self) -> bool:
        """Whether this is the process that reads and writes the folder."""
        return self.rank == 0

    def shard(self, batch: int) -> Shard:
        """Return this process's part of a batch of so many rows."""
        if self.rank < batch:
            return Shard(slice(self.rank, None, self.world_size), weight=1)
        # Every process must run its network, so one without rows runs the first and counts it as 0.
        return Shard(slice(1), weight=0)

    def broadcast(self, work: Callable[[], Result]) -> Result:
        """Let the main process do `work`, and give every process its result or its `InputError`."""
        if self.world_size == 1:
            return work()
        outcome: list[Any] = [None, None]
        if self.is_main:
            try:
                outcome = [work(), None]
            except InputError as error:
                outcome = [None, str(error)]
        distributed.broadcast_object_list(outcome)
        result: Result
        result, refusal = outcome
        if refusal:
            raise InputError(refusal)
        return result

    def shared(self, network: nn.Module, part: Loss) -> Loss:
        """Return a loss that computes this process's `part` of a batch, and adds up the gradients of all processes."""
        if self.world_size == 1:
            return part
        # The convolution's gradient differs only in the strides of axes of length 1, which costs nothing.
        warnings.filterwarnings("ignore", "Grad strides do not match bucket view strides")
        # Buffers are constants. This flag's successor needs a newer PyTorch than we do.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            parallel = DistributedDataParallel(_OneCall(network, part), broadcast_buffers=False)
        # It averages the gradients, where the parts need their sum.
        return lambda batch, generator: parallel(batch, generator) * self.world_size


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
        number = int(os.environ.get("LOCAL_RANK", 0))
        gpus = torch.cuda.device_count()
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
