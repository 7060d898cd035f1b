"""An unfinished run in one safetensors file: float32 weights, optimiser state, and the run's record."""

import json
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from softmask.migrations import migrate_weights
from softmask.runtime.folders.common import CHECKPOINT, CONFIG
from softmask.support.config import Json, check_format, reading
from softmask.support.errors import InputError
from softmask.support.tensors import read_tensors, write_tensors
from softmask.text.statistics import LEAST_TEXTS
from softmask.training.trainer import Trainer

# In format 1, the words of the vocabulary stood in another order. The record of format 2 has `least_texts`.
FORMAT = 2
_ADVICE = "Train anew in another folder"


class Checkpoint(NamedTuple):
    path: Path
    record: Json
    tensors: dict[str, Tensor]

    def restore(self, trainer: Trainer) -> None:
        weights = {}
        states: list[dict[int, Json]] = [{} for _ in trainer.optimizers]
        with reading(self.path, _ADVICE):
            for key, value in self.tensors.items():
                owner, *path = key.split("/")
                if owner == "network":
                    weights[path[0]] = value
                else:
                    states[int(owner)].setdefault(int(path[0]), {})[path[1]] = value.clone()
            trainer.network.load_state_dict(migrate_weights(weights, trainer.network))
        for optimizer, state in zip(trainer.optimizers, states, strict=True):
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def save_checkpoint(folder: Path, trainer: Trainer, record: Json) -> None:
    tensors = {f"network/{name}": value for name, value in trainer.network.state_dict().items()}
    for number, optimizer in enumerate(trainer.optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": value for name, value in state.items()}
    write_tensors(folder / CHECKPOINT, tensors, {"format": str(FORMAT), "record": json.dumps(record)})


def least_texts_of(folder: Path) -> int:
    """Return how many texts must hold a word for the run in `folder` to list it. A resumed run keeps its rule."""
    if (folder / CHECKPOINT).is_file():
        record = read_checkpoint(folder).record
    elif (folder / CONFIG).is_file():
        with reading(folder / CONFIG):
            record = dict(json.loads((folder / CONFIG).read_bytes())["training"])
    else:
        return LEAST_TEXTS
    return int(record.get("least_texts", 1))


def read_checkpoint(folder: Path) -> Checkpoint:
    if not (path := folder / CHECKPOINT).is_file():
        raise InputError(f"{folder} holds no unfinished run to resume. Leave out --resume to start one.")
    with reading(path, _ADVICE):
        tensors, metadata = read_tensors(path)
        check_format(path, int(metadata["format"]), FORMAT)
        return Checkpoint(path, dict(json.loads(metadata["record"])), tensors)
