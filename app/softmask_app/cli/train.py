"""Train a model on a file of texts."""

import sys
from argparse import ArgumentParser, Namespace

import softmask
from softmask_app.cli.options import add_device


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="a CSV file with a ref or text column, or one text a line (UTF-8)")
    parser.add_argument("--out", required=True, help="a new folder for the model")
    parser.add_argument("--dev", help="texts for the dev loss (default: held out from the file)")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--minutes", type=float, help="about how long to train (default 20)")
    budget.add_argument("--steps", type=int, help="exactly how long to train")
    parser.add_argument("--noise", default="soft-mask", help="soft-mask (default) or gaussian")
    parser.add_argument("--loss", default="plain", help="plain (default) or two-term, the paper's")
    parser.add_argument("--seed", type=int, default=0, help="default 0")
    parser.add_argument("--resume", action="store_true", help="continue the unfinished run in --out")
    add_device(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    bar = None

    def show(progress: softmask.Progress) -> None:
        nonlocal bar
        if progress.message:
            tqdm.write(progress.message, file=sys.stderr)
        if bar is None:  # `disable=None` keeps the bar out of log files.
            bar = tqdm(total=progress.steps, initial=progress.step, unit="step", disable=None, smoothing=0.01)
        bar.update(progress.step - bar.n)

    names = ("dev", "noise", "loss", "steps", "minutes", "seed", "resume", "device")
    options = {name: getattr(arguments, name) for name in names}
    try:
        folder = softmask.train(arguments.file, arguments.out, on_progress=show, **options)
    except KeyboardInterrupt:
        if bar is not None:
            tqdm.write("Stopped. The same command with --resume continues the run.", file=sys.stderr)
        raise
    finally:
        if bar is not None:
            bar.close()
    print(f"Saved. Open it with: softmask serve --model {folder}", file=sys.stderr)
