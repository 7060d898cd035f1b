"""A long command's progress, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from softmask import InputError, Progress
from softmask_app.cli.terminal import heard_or_not, printable

RESUME = "The same command with --resume continues the run."


@contextmanager
def progress_bar(unit: str, how_to_continue: str) -> Iterator[Callable[[Progress], None]]:
    from tqdm import tqdm

    bar = None

    def show(progress: Progress) -> None:
        nonlocal bar
        for line in filter(None, [progress.message, *(f"  {sample}" for sample in progress.samples)]):
            with heard_or_not(sys.stderr):
                tqdm.write(printable(line), file=sys.stderr)
        if not progress.steps:
            return
        if bar is None:  # `disable=None` keeps the bar out of log files.
            bar = tqdm(total=progress.steps, initial=progress.step, unit=unit, disable=None, smoothing=0.01)
        if progress.step < bar.n:  # The next stage has begun.
            bar.reset()
        bar.total = progress.steps
        bar.update(progress.step - bar.n)

    try:
        yield show
    except (KeyboardInterrupt, InputError):
        if bar is not None:
            tqdm.write(f"Stopped. {how_to_continue}", file=sys.stderr)
        raise
    finally:
        if bar is not None:
            bar.close()
