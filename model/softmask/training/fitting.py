"""A resumable run of any network: its folder, its record, dev checks, checkpoints and progress."""

import shlex
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from softmask.devices import describe_device
from softmask.errors import InputError
from softmask.training.checkpoint import CHECKPOINT, read_record, restore_checkpoint, save_checkpoint
from softmask.training.loop import Trainer
from softmask.training.progress import Progress

_DEV_CHECKS, _CHECKPOINT_SECONDS = 20, 120


def require_new_folder(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        advice = "Add --resume to continue its run" if (folder / CHECKPOINT).exists() else "Choose a new folder"
        raise InputError(f"{folder} exists and is not an empty folder. {advice}.")


def command_line(name: str, file: str, options: Mapping[str, object]) -> str:
    flags = [str(part) for option in options.items() if option[1] is not None for part in option]
    return shlex.join(["softmask", name, file, *flags])


def begin(folder: Path, trainer: Trainer, command: str, setup: dict[str, Any], steps: int) -> dict[str, Any]:
    """The record of a new run. `setup` is all that must be the same when it is resumed."""
    record = {"command": command, **setup, "steps": steps, "step": 0, "seconds": 0, "dev_loss": []}
    device = next(trainer.network.parameters()).device
    record["device"] = {"name": describe_device(device), "threads": torch.get_num_threads()}
    save_checkpoint(folder, trainer, record)
    return record


def resume_run(folder: Path, trainer: Trainer, setup: dict[str, Any], steps: int | None) -> dict[str, Any]:
    record = read_record(folder)
    for key, value in {**setup, "steps": steps or record["steps"]}.items():
        if record.get(key) != value:
            raise InputError(f"The run in {folder} differs in its {key}. Resume it with: {record['command']} --resume")
    restore_checkpoint(folder, trainer)
    return record


def fit(
    folder: Path,
    trainer: Trainer,
    record: dict[str, Any],
    dev_loss: Callable[[], float],
    write: Callable[[], None],
    on_progress: Callable[[Progress], None],
) -> None:
    """Run the steps that are left. `write` makes the folder usable, from the first dev check on."""
    first, steps, earlier = record["step"], record["steps"], record["seconds"]
    began = saved = time.perf_counter()
    for step, _ in enumerate(trainer.run(first, steps), start=first + 1):
        check = step == steps or step % max(50, steps // _DEV_CHECKS) == 0
        if check:
            record["dev_loss"].append([step, round(dev_loss(), 4)])
        now = time.perf_counter()
        record.update(step=step, seconds=round(earlier + now - began))
        if check or now - saved > _CHECKPOINT_SECONDS:
            write()
            save_checkpoint(folder, trainer, record)
            saved = now
        latest = record["dev_loss"][-1][1] if record["dev_loss"] else None
        progress = Progress(step, steps, (now - began) / (step - first) * (steps - step), latest)
        news = f"Step {step:,} of {steps:,}: dev loss {latest}, {progress.seconds_left / 60:.1f} minutes left."
        on_progress(replace(progress, message=news) if check else progress)
