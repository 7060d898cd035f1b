"""Train the classifiers and the prior that steer a model."""

import sys
from argparse import ArgumentParser, Namespace

import softmask
from softmask_app.cli.options import add_model, add_reading, add_run, read_corpus
from softmask_app.cli.progress import RESUME, progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="the corpus; its records or label columns give the content fields")
    parser.add_argument("--labels", required=True, help="the file that `softmask label` made from it")
    add_model(parser)
    parser.add_argument("--out", required=True, help="a new folder, for a copy of the model with its steering")
    parser.add_argument("--steps", type=int, help="how long to train (default 2500)")
    add_run(parser)
    add_reading(parser)


def run(arguments: Namespace) -> None:
    corpus = read_corpus(arguments.file, arguments)
    options = {name: getattr(arguments, name) for name in ("model", "steps", "seed", "resume", "device")}
    with progress_bar("step", RESUME) as show:
        folder = softmask.train_steering(corpus, arguments.labels, arguments.out, on_progress=show, **options)
    print(f"Saved. Open it with: softmask serve --model {folder}", file=sys.stderr)
