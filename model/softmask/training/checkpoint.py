"""An unfinished run in one safetensors file: float32 weights, optimiser state, and the run's record."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch

from softmask.errors import InputError
from softmask.files import write_whole
from softmask.training.loop import Trainer

CHECKPOINT = "checkpoint.safetensors"
FORMAT = 1


def save_checkpoint(folder: Path, trainer: Trainer, record: dict[str, Any]) -> None:
    tensors = {f"network/{name}": value for name, value in trainer.network.state_dict().items()}
    for number, optimizer in enumerate(trainer.optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": value for name, value in state.items()}
    tensors = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    metadata = {"format": str(FORMAT), "record": json.dumps(record)}
    write_whole(folder / CHECKPOINT, safetensors.torch.save(tensors, metadata))


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / CHECKPOINT
    if not path.is_file():
        raise InputError(f"{folder} holds no unfinished run to resume. Leave out --resume to start one.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata()
        version, record = int(metadata["format"]), dict(json.loads(metadata["record"]))
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Train anew in another folder.") from error
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, and this softmask reads up to {FORMAT}. Upgrade softmask.")
    return record


def restore_checkpoint(folder: Path, trainer: Trainer) -> None:
    weights = {}
    states: list[dict[int, dict[str, Any]]] = [{} for _ in trainer.optimizers]
    for key, value in safetensors.torch.load_file(folder / CHECKPOINT).items():
        owner, *path = key.split("/")
        if owner == "network":
            weights[path[0]] = value
        else:
            states[int(owner)].setdefault(int(path[0]), {})[path[1]] = value.clone()
    trainer.network.load_state_dict(weights)
    for optimizer, state in zip(trainer.optimizers, states, strict=True):
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
