"""A resumable run of any network: its folder, its record, dev checks, checkpoints and progress."""

import math
import shlex
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from softmask.base.devices import describe_device
from softmask.base.errors import InputError
from softmask.base.files import PARTIAL
from softmask.base.progress import Progress
from softmask.training.checkpoint import CHECKPOINT, read_checkpoint, save_checkpoint
from softmask.training.distributed import ALONE, Team
from softmask.training.loop import Trainer

_DEV_CHECKS, _STEPS_A_CHECK, _CHECKPOINT_SECONDS = 20, 25, 120


def require_new_folder(folder: Path) -> None:
    """A file that a kill left half written is nothing to lose."""
    try:
        used = folder.exists() and (folder.is_file() or any(path.suffix != PARTIAL for path in folder.iterdir()))
    except OSError as error:
        raise InputError(f"Can't use {folder}: {error.strerror}. Choose another folder.") from error
    if used:
        advice = "Add --resume to continue its run" if (folder / CHECKPOINT).exists() else "Choose a new folder"
        raise InputError(f"{folder} exists and is not an empty folder. {advice}.")


def flags(options: Mapping[str, object]) -> list[str]:
    """Keywords as the command line takes them. None and False leave a flag out."""
    words: list[str] = []
    for name, value in options.items():
        if value is not None and value is not False:
            values = [] if value is True else value if isinstance(value, list) else [value]
            words += [f"--{name.replace('_', '-')}", *map(str, values)]
    return words


def command_line(name: str, file: str, options: Mapping[str, object]) -> str:
    return shlex.join(["softmask", name, file, *flags(options)])


def begin(
    folder: Path, trainer: Trainer, command: str, setup: dict[str, Any], steps: int, team: Team = ALONE
) -> dict[str, Any]:
    """The record of a new run. `setup` is all that must be the same when it is resumed."""
    record = {"command": command, **setup, "steps": steps, "step": 0, "seconds": 0, "dev_loss": []}
    device = next(trainer.network.parameters()).device
    record["device"] = {"name": describe_device(device), "threads": torch.get_num_threads(), "processes": team.size}
    team.decide(lambda: save_checkpoint(folder, trainer, record))
    return record


def _agrees(recorded: object, given: object) -> bool:
    """An earlier release's record lacks the settings that came later."""
    if isinstance(recorded, dict) and isinstance(given, dict):
        return all(_agrees(recorded[key], given[key]) for key in recorded.keys() & given.keys())
    return recorded == given


def require_same_run(folder: Path, record: Mapping[str, Any], setup: Mapping[str, Any], steps: int | None) -> None:
    for key, value in {**setup, **({"steps": steps} if steps else {})}.items():
        if not _agrees(record.get(key), value):
            command = record.get("command", "the command that began it")
            raise InputError(f"The run in {folder} differs in its {key}. Resume it with: {command} --resume")


def resume_run(
    folder: Path, trainer: Trainer, setup: dict[str, Any], steps: int | None, team: Team = ALONE
) -> dict[str, Any]:
    checkpoint = team.decide(lambda: read_checkpoint(folder))
    require_same_run(folder, checkpoint.record, setup, steps)
    checkpoint.restore(trainer)
    return checkpoint.record


def steps_between_checks(steps: int) -> int:
    return max(_STEPS_A_CHECK, steps // _DEV_CHECKS)


@contextmanager
def _held_signals(held: list[int]) -> Iterator[None]:
    """Note a first Ctrl-C or SIGTERM in `held`, so that the step can end and be saved. A second one stops at once."""

    def hold(number: int, frame: object) -> None:
        if held:
            raise KeyboardInterrupt
        held.append(number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, hold) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def fit(
    folder: Path,
    trainer: Trainer,
    record: dict[str, Any],
    dev_loss: Callable[[], float],
    write: Callable[[], None],
    on_progress: Callable[[Progress], None],
    team: Team = ALONE,
    after_step: Callable[[], None] = lambda: None,
) -> None:
    """Run the steps that are left. `write` makes the folder usable, from the first dev check on.

    `after_step` runs in every process, and may change the record's `steps`.
    """
    first, earlier = record["step"], record["seconds"]
    began = saved = time.perf_counter()
    batches = trainer.batches.from_step(first)
    losses: list[float] = []
    held: list[int] = []
    # In a team the others would stop first, and leave the leader waiting for their gradients.
    with _held_signals(held) if team.size == 1 else nullcontext():
        while record["step"] < record["steps"]:
            losses.append(trainer.step(record["step"], record["steps"], next(batches)))
            if not math.isfinite(losses[-1]):
                raise InputError(f"The loss stopped being a number at step {record['step']}. Try another --seed.")
            record["step"] += 1
            after_step()
            if not team.leads:
                continue
            step, steps = record["step"], record["steps"]
            check = step == steps or step % steps_between_checks(steps) == 0
            if check:
                record["dev_loss"].append([step, round(dev_loss(), 4)])
                record.setdefault("training_loss", []).append([step, round(fmean(losses), 4)])
                losses.clear()
            now, stopping = time.perf_counter(), bool(held)
            record["seconds"] = round(earlier + now - began)
            if check or stopping or now - saved > _CHECKPOINT_SECONDS:
                save_checkpoint(folder, trainer, record)
                write()
                saved = now
            if stopping:
                raise KeyboardInterrupt
            latest = record["dev_loss"][-1][1] if record["dev_loss"] else None
            progress = Progress(step, steps, (now - began) / (step - first) * (steps - step), latest)
            news = f"Step {step:,} of {steps:,}: dev loss {latest}, {progress.seconds_left / 60:.1f} minutes left."
            on_progress(replace(progress, message=news) if check else progress)
    if held:
        raise KeyboardInterrupt
