"""CUDA graphs. A step is hundreds of tiny operations, and a GPU does each faster than Python can ask for the next.

So they are recorded once, and every step replays them with one call. All steps of a run have the same shapes, so each
run records its own, and nothing needs padding.
"""

import os
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

# It takes tensors and gives a tuple of them. It may neither read their values in Python nor remember earlier calls.
Function = Callable[..., Sequence[Any]]
_GRAPHING = "cuda"
_recording, _failed = threading.Lock(), threading.Event()


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def _record(function: Function, examples: Sequence[Tensor]) -> Function:
    """A graph always reads and writes the same memory, so values are copied in and out."""
    inputs, graph, main = [one.clone() for one in examples], torch.cuda.CUDAGraph(), torch.cuda.current_stream()
    with _recording, torch.cuda.stream(side := _side_stream()):
        side.wait_stream(main)
        function(*inputs)  # CUDA's libraries set themselves up on their first call, which can't be recorded.
        with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
            outputs = function(*inputs)

    def replay(*values: Tensor) -> Sequence[Any]:
        for place, value in zip(inputs, values, strict=True):
            place.copy_(value)
        graph.replay()
        return [None if one is None else one.clone() for one in outputs]

    return replay


def captures(device: torch.device) -> bool:
    return device.type == _GRAPHING and os.environ.get("SOFTMASK_CAPTURE") != "0" and not _failed.is_set()


def captured(function: Function, device: torch.device) -> Function:
    """The same function, recorded at its first call where that can be done. One failure ends all such attempts."""
    if not captures(device):
        return function
    chosen: Function | None = None

    def call(*values: Tensor) -> Sequence[Any]:
        nonlocal chosen
        if chosen is None:
            try:
                chosen = _record(function, values)
            except RuntimeError as error:
                _failed.set()
                chosen, cause = function, str(error).partition("\n")[0]
                warnings.warn(f"A step can't be captured as a CUDA graph ({cause}), so it runs slower.", stacklevel=1)
        return chosen(*values)

    return call
