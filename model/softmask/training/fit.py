"""Taking the steps of a run, with its dev checks, its checkpoints and its reports of progress."""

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

# A run has about this many dev checks, but at least so many steps between two.
_DEV_CHECKS = 20
_STEPS_A_CHECK = 25
_CHECKPOINT_SECONDS = 120


def steps_between_checks(steps: int) -> int:
    """Return after how many steps a run of this length measures its dev loss each time."""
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
    """Take the steps that the run's `record` says are left, and keep the record up to date.

    `write` makes the folder usable, and is called with every checkpoint. `after_step` runs in every process, and may
    change the record's `steps`.
    """
    first_step = record["step"]
    earlier_seconds = record["seconds"]
    began = time.perf_counter()
    saved = began
    batches = trainer.batches.from_step(first_step)
    losses: list[float] = []
    held: list[int] = []
    # Of several processes, the others would stop first, and leave the main one waiting for their gradients.
    with _held_signals(held) if run.group.world_size == 1 else nullcontext():
        while record["step"] < record["steps"]:
            # 1. Take a step. That is all for any process but the main one.
            losses.append(trainer.step(record["step"], record["steps"], next(batches)))
            if not math.isfinite(losses[-1]):
                raise InputError(f"The loss stopped being a number at step {record['step']}. Try another --seed.")
            record["step"] += 1
            after_step()
            if not run.group.is_main:
                continue

            # 2. Now and then, measure the dev loss.
            step = record["step"]
            steps = record["steps"]
            is_check = step == steps or step % steps_between_checks(steps) == 0
            if is_check:
                record["dev_loss"].append([step, round(dev_loss(), 4)])
                record.setdefault("training_loss", []).append([step, round(fmean(losses), 4)])
                losses.clear()

            # 3. Save the run after a check, after a while, and before it stops.
            now = time.perf_counter()
            stopping = bool(held)
            record["seconds"] = round(earlier_seconds + now - began)
            if is_check or stopping or now - saved > _CHECKPOINT_SECONDS:
                save_checkpoint(run.folder, trainer, record)
                write()
                saved = now
            if stopping:
                raise KeyboardInterrupt

            # 4. Report the progress.
            latest = record["dev_loss"][-1][1] if record["dev_loss"] else None
            seconds_left = (now - began) / (step - first_step) * (steps - step)
            progress = Progress(step, steps, seconds_left, latest)
            message = f"Step {step:,} of {steps:,}: dev loss {latest}, {seconds_left / 60:.1f} minutes left."
            run.report(replace(progress, message=message) if is_check else progress)
    if held:
        raise KeyboardInterrupt
