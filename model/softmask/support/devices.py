"""Choosing the device that a network runs on, and the precision and random numbers that it has there."""

import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from softmask.support.errors import InputError, one_of

DEVICES = ("auto", "cuda", "mps", "cpu")


def available_devices() -> list[str]:
    """Return the names of this machine's devices, with the best first."""
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    return [name for name, present in found.items() if present]


# The default build drops old cards first, and takes up the newest ones last.
_OLD_CARDS = (7, 5)
_BUILD_FOR_OLD_CARDS = "cu126"
_BUILD_FOR_NEW_CARDS = "cu130"


def _mending(name: str) -> str:
    """Return how to get a PyTorch that can compute on a device."""
    if name != "cuda" or not torch.version.cuda:
        return "To use it, run: pip install --upgrade torch"
    is_old = torch.cuda.get_device_capability() < _OLD_CARDS
    index = f"https://download.pytorch.org/whl/{_BUILD_FOR_OLD_CARDS if is_old else _BUILD_FOR_NEW_CARDS}"
    return f"To use the card, run: pip install --force-reinstall torch --index-url {index}"


def _fault(name: str) -> str | None:
    """Return why PyTorch can't compute on a device, or None. It lists a GPU even if it has no kernels for it."""
    try:
        (torch.ones(2, 2, device=name) @ torch.ones(2, device=name)).sum().item()
    except RuntimeError as error:
        return f"PyTorch can't compute on the {name} device: {str(error).splitlines()[0]}."
    return None


def _unused_card() -> str:
    """Return advice if the machine has NVIDIA's driver but PyTorch has no CUDA, as is usual on Windows, or else ""."""
    if torch.version.cuda or torch.version.hip or not shutil.which("nvidia-smi"):
        return ""
    return (
        "This machine has NVIDIA's driver, but this build of PyTorch has no CUDA. To use the card, run `pip uninstall "
        "torch`, and then the command that https://pytorch.org/get-started/locally gives for CUDA."
    )


def choose_device(name: str = "auto") -> torch.device:
    """Return the device of this name. `auto` takes the first that works of CUDA, MPS and the CPU."""
    one_of("The device", name, DEVICES)
    available = available_devices()
    if name == "auto":
        while available[0] != "cpu" and (fault := _fault(available[0])):
            warnings.warn(f"{fault} Using {available[1]} instead. {_mending(available[0])}", stacklevel=1)
            del available[0]
        if available == ["cpu"] and (advice := _unused_card()):
            warnings.warn(advice, stacklevel=1)
        return torch.device(available[0])
    if name not in available:
        raise InputError(
            f"PyTorch finds no {name} device here. Use auto or {' or '.join(available)}. {_unused_card()}".strip()
        )
    if name != "cpu" and (fault := _fault(name)):
        raise InputError(f"{fault} Use auto or cpu. {_mending(name)}")
    return torch.device(name)


def describe_device(device: torch.device) -> str:
    """Return a device's name as it is shown to people."""
    if device.type == "cuda":
        return f"GPU ({torch.cuda.get_device_name(device)})"
    return "Apple GPU (MPS)" if device.type == "mps" else "CPU"


def mixed_precision(device: torch.device, large: bool = False) -> torch.dtype | None:
    """Return the type for a network's matrix products, or None for float32. Older GPUs lack bfloat16.

    A CPU uses bfloat16 only for a `large` network, and only if it has instructions for it.
    """
    if device.type == "cpu" and large and hasattr(torch.cpu, "get_capabilities"):
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def device_of(network: torch.nn.Module) -> torch.device:
    """Return the device that holds a network's weights."""
    return next(network.parameters()).device


def send(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Copy a tensor from the CPU to `device` without waiting, as `.to` would, for all that a GPU has yet to do."""
    if device.type == "cuda" and tensor.is_cpu and tensor.numel():
        return tensor.contiguous().pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


@contextmanager
def without_denormals() -> Iterator[None]:
    """Round the tiniest floats to 0 on this thread. Sharp softmaxes make many, and CPUs crawl on them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw a new network's weights, or dropout on the CPU, from `seed`, and leave the caller's random numbers alone."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
