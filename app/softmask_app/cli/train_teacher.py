"""Fine-tune the language model that judges fluency in `softmask evaluate`."""

import sys
from argparse import ArgumentParser, Namespace

import softmask
from softmask_app.cli.options import add_reading, add_run, read_corpus
from softmask_app.cli.progress import RESUME, progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="a corpus, as for `softmask train`")
    parser.add_argument("--out", required=True, help="a new folder for the adapter")
    parser.add_argument("--dev", help="texts for the dev loss (default: held out from the file)")
    parser.add_argument("--base", default="openai-community/gpt2", help="a causal language model (default %(default)s)")
    parser.add_argument("--steps", type=int, help="how long to train (default 1000)")
    add_run(parser)
    add_reading(parser)


def run(arguments: Namespace) -> None:
    corpus = read_corpus(arguments.file, arguments)
    options = {name: getattr(arguments, name) for name in ("dev", "base", "steps", "seed", "resume", "device")}
    with progress_bar("step", RESUME) as show:
        folder = softmask.train_teacher(corpus, arguments.out, on_progress=show, **options)
    print(f"Saved. Use it with: softmask evaluate --teacher {folder}", file=sys.stderr)
