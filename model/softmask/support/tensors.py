"""Reading and writing safetensors files that carry a checksum of their own numbers, so that damage shows."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
from torch import Tensor, nn

from softmask.support.config import reading
from softmask.support.errors import InputError
from softmask.support.files import write_whole

_CHECKSUM = "sha256"
_UNDO = "Undo any edit to those, or copy the whole folder again."
Network = TypeVar("Network", bound=nn.Module)
Migration = Callable[[dict[str, Tensor], nn.Module], dict[str, Tensor]]


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    """Return the SHA-256 of the tensors' bytes, taken in the order of their names."""
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: Mapping[str, str] | None = None) -> None:
    """Write tensors to a file, with their checksum added to the `metadata`."""
    on_cpu = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    write_whole(path, safetensors.torch.save(on_cpu, {**(metadata or {}), _CHECKSUM: _checksum(on_cpu)}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return a file's tensors and its metadata, or raise `ValueError` if it is damaged. It may lack a checksum."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
            metadata = file.metadata() or {}
    except safetensors.SafetensorError as error:
        raise ValueError(str(error)) from error
    if _CHECKSUM in metadata and metadata[_CHECKSUM] != _checksum(tensors):
        raise ValueError("its numbers don't match their checksum")
    if not all(value.isfinite().all() for value in tensors.values()):
        raise ValueError("some of its numbers are not finite")
    return tensors, metadata


def write_network(path: Path, network: nn.Module) -> None:
    """Write a network's weights to a file, as float16."""
    write_tensors(path, {name: value.half() for name, value in network.state_dict().items()})


def read_network(path: Path, build: Callable[[], Network], migrate: Migration = lambda stored, _: stored) -> Network:
    """Build a network, and give it the weights in a file. `migrate` brings those of an older format up to date."""
    with reading(path), torch.random.fork_rng(devices=[]):  # Loading leaves the caller's random numbers alone.
        tensors, _ = read_tensors(path)
        network = build()
    try:
        network.load_state_dict(migrate(tensors, network))
    except RuntimeError as error:
        raise InputError(f"{path} doesn't fit the sizes in the JSON files beside it. {_UNDO}") from error
    return network.eval().requires_grad_(False)
