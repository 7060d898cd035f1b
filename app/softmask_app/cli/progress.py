"""A long command's progress, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from softmask import Progress

RESUME = "The same command with --resume continues the run."


@contextmanager
def progress_bar(unit: str, how_to_continue: str) -> Iterator[Callable[[Progress], None]]:
    from tqdm import tqdm

    bar = None

    def show(progress: Progress) -> None:
        nonlocal bar
        if progress.message:
            tqdm.write(progress.message, file=sys.stderr)
        if bar is None:  # `disable=None` keeps the bar out of log files.
            bar = tqdm(total=progress.steps, initial=progress.step, unit=unit, disable=None, smoothing=0.01)
        bar.update(progress.step - bar.n)

    try:
        yield show
    except KeyboardInterrupt:
        if bar is not None:
            tqdm.write(f"Stopped. {how_to_continue}", file=sys.stderr)
        raise
    finally:
        if bar is not None:
            bar.close()
