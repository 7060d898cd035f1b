"""Train a small tagger and parser on files of labels."""

import sys
from argparse import ArgumentParser, Namespace

import softmask
from softmask_app.cli.options import add_run
from softmask_app.cli.progress import RESUME, progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("labels", nargs="+", help="files that `softmask label` made")
    parser.add_argument("--encoder", help="read words through this pretrained BERT (default: by their letters)")
    parser.add_argument("--out", required=True, help="a new folder for the parser")
    parser.add_argument("--steps", type=int, help="how long to train (default 4000)")
    add_run(parser)


def run(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("encoder", "steps", "seed", "resume", "device")}
    with progress_bar("step", RESUME) as show:
        folder = softmask.train_parser(arguments.labels, arguments.out, on_progress=show, **options)
    print(f"Saved. Use it with: --tagger {folder} --parser {folder}", file=sys.stderr)
