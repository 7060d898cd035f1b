"""An unfinished run in one safetensors file: float32 weights, optimiser state, and the run's record."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from softmask.base.errors import InputError
from softmask.base.tensors import read_tensors, write_tensors
from softmask.training.loop import Trainer

CHECKPOINT = "checkpoint.safetensors"
FORMAT = 1


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is damaged ({str(error).splitlines()[0]}). Train anew in another folder.")


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    record: dict[str, Any]
    tensors: dict[str, Tensor]

    def restore(self, trainer: Trainer) -> None:
        weights = {}
        states: list[dict[int, dict[str, Any]]] = [{} for _ in trainer.optimizers]
        try:
            for key, value in self.tensors.items():
                owner, *path = key.split("/")
                if owner == "network":
                    weights[path[0]] = value
                else:
                    states[int(owner)].setdefault(int(path[0]), {})[path[1]] = value.clone()
            trainer.network.load_state_dict(weights)
        except (ValueError, IndexError, RuntimeError) as error:
            raise _damaged(self.path, error) from error
        for optimizer, state in zip(trainer.optimizers, states, strict=True):
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def save_checkpoint(folder: Path, trainer: Trainer, record: dict[str, Any]) -> None:
    tensors = {f"network/{name}": value for name, value in trainer.network.state_dict().items()}
    for number, optimizer in enumerate(trainer.optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": value for name, value in state.items()}
    write_tensors(folder / CHECKPOINT, tensors, {"format": str(FORMAT), "record": json.dumps(record)})


def read_checkpoint(folder: Path) -> Checkpoint:
    path = folder / CHECKPOINT
    if not path.is_file():
        raise InputError(f"{folder} holds no unfinished run to resume. Leave out --resume to start one.")
    try:
        tensors, metadata = read_tensors(path)
        version, record = int(metadata["format"]), dict(json.loads(metadata["record"]))
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path, error) from error
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, and this softmask reads up to {FORMAT}. Upgrade softmask.")
    return Checkpoint(path, record, tensors)
