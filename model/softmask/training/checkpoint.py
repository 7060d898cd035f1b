"""A checkpoint is an unfinished run in one safetensors file: its weights, its optimisers' state and its record."""

import json
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from softmask.migrations import migrate_record, migrate_weights
from softmask.runtime.folders.common import CHECKPOINT, CONFIG
from softmask.support.config import Json, check_format, reading
from softmask.support.errors import InputError
from softmask.support.tensors import read_tensors, write_tensors
from softmask.text.statistics import LEAST_TEXTS
from softmask.training.trainer import Trainer

FORMAT = 2
_ADVICE = "Train anew in another folder"


class Checkpoint(NamedTuple):
    """A checkpoint that was read from the file `path`."""

    path: Path
    record: Json  # The run's command, its setup, the step that it reached, and its losses.
    tensors: dict[str, Tensor]  # A key is "network/NAME" or "OPTIMISER/PARAMETER/NAME".

    def restore(self, trainer: Trainer) -> None:
        """Load the weights and the optimisers' state into a trainer."""
        weights = {}
        states: list[dict[int, Json]] = [{} for _ in trainer.optimizers]
        with reading(self.path, _ADVICE):
            for key, value in self.tensors.items():
                owner, *path = key.split("/")
                if owner == "network":
                    weights[path[0]] = value
                else:
                    parameter = states[int(owner)].setdefault(int(path[0]), {})
                    parameter[path[1]] = value.clone()
            trainer.network.load_state_dict(migrate_weights(weights, trainer.network))
        for optimizer, state in zip(trainer.optimizers, states, strict=True):
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def save_checkpoint(folder: Path, trainer: Trainer, record: Json) -> None:
    """Write the trainer's weights, its optimisers' state and the run's `record` into `folder`."""
    tensors = {f"network/{name}": value for name, value in trainer.network.state_dict().items()}
    for number, optimizer in enumerate(trainer.optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": value for name, value in state.items()}
    write_tensors(folder / CHECKPOINT, tensors, {"format": str(FORMAT), "record": json.dumps(record)})


def least_texts_of(folder: Path) -> int:
    """Return how many texts must hold a word for the run in `folder` to list it. A resumed run keeps its rule."""
    if (folder / CHECKPOINT).is_file():
        return int(read_checkpoint(folder).record["least_texts"])
    if not (folder / CONFIG).is_file():
        return LEAST_TEXTS
    with reading(folder / CONFIG):
        record = dict(json.loads((folder / CONFIG).read_bytes())["training"])
        return int(migrate_record(record)["least_texts"])


def read_checkpoint(folder: Path) -> Checkpoint:
    """Read the checkpoint in `folder`, or raise an error if it has none."""
    if not (path := folder / CHECKPOINT).is_file():
        raise InputError(f"{folder} holds no unfinished run to resume. Leave out --resume to start one.")
    with reading(path, _ADVICE):
        tensors, metadata = read_tensors(path)
        check_format(path, int(metadata["format"]), FORMAT)
        return Checkpoint(path, migrate_record(dict(json.loads(metadata["record"]))), tensors)
