"""The steps of a run, with its dev checks, checkpoints and progress."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from statistics import fmean

from softmask.support.config import Json
from softmask.support.errors import InputError
from softmask.support.progress import Progress
from softmask.training.checkpoint import save_checkpoint
from softmask.training.run_options import RunOptions
from softmask.training.trainer import Trainer

_DEV_CHECKS, _STEPS_A_CHECK, _CHECKPOINT_SECONDS = 20, 25, 120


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
    run: RunOptions,
    trainer: Trainer,
    record: Json,
    dev_loss: Callable[[], float],
    write: Callable[[], None] = lambda: None,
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
    # Of several processes, the others would stop first, and leave the main one waiting for their gradients.
    with _held_signals(held) if run.group.world_size == 1 else nullcontext():
        while record["step"] < record["steps"]:
            losses.append(trainer.step(record["step"], record["steps"], next(batches)))
            if not math.isfinite(losses[-1]):
                raise InputError(f"The loss stopped being a number at step {record['step']}. Try another --seed.")
            record["step"] += 1
            after_step()
            if not run.group.is_main:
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
                save_checkpoint(run.folder, trainer, record)
                write()
                saved = now
            if stopping:
                raise KeyboardInterrupt
            latest = record["dev_loss"][-1][1] if record["dev_loss"] else None
            progress = Progress(step, steps, (now - began) / (step - first) * (steps - step), latest)
            news = f"Step {step:,} of {steps:,}: dev loss {latest}, {progress.seconds_left / 60:.1f} minutes left."
            run.report(replace(progress, message=news) if check else progress)
    if held:
        raise KeyboardInterrupt
