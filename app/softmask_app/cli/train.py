"""Train a model on a file of texts."""

import sys
from argparse import ArgumentParser, Namespace

import softmask
from softmask_app.cli.options import add_run
from softmask_app.cli.progress import RESUME, progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="a CSV file with a ref or text column, or one text a line (UTF-8)")
    parser.add_argument("--out", required=True, help="a new folder for the model")
    parser.add_argument("--dev", help="texts for the dev loss (default: held out from the file)")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--minutes", type=float, help="about how long to train (default 20)")
    budget.add_argument("--steps", type=int, help="exactly how long to train")
    parser.add_argument("--noise", default="soft-mask", help="soft-mask (default) or gaussian")
    parser.add_argument("--loss", default="plain", help="plain (default) or two-term, the paper's")
    add_run(parser)


def run(arguments: Namespace) -> None:
    names = ("dev", "noise", "loss", "steps", "minutes", "seed", "resume", "device")
    options = {name: getattr(arguments, name) for name in names}
    with progress_bar("step", RESUME) as show:
        folder = softmask.train(arguments.file, arguments.out, on_progress=show, **options)
    print(f"Saved. Open it with: softmask serve --model {folder}", file=sys.stderr)
