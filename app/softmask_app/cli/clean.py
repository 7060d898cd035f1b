"""Copy a trained folder without the words of single texts, the corpus's order, or any path."""

import sys
from argparse import ArgumentParser, Namespace

import softmask
from softmask_app.cli.terminal import printable

_ABOUT_FIELDS = (
    'If it has "fields" in config.json or steering.json, read them before you share it. '
    "A name or a value of only one row can remain there, unless the texts spell it too."
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="the folder of a model, a parser or a teacher")
    parser.add_argument("--out", required=True, help="a new folder for the copy")


def run(arguments: Namespace) -> None:
    folder = softmask.clean(arguments.model, arguments.out)
    print(printable(f"Saved the copy to share in {folder}."), file=sys.stderr)
    print(_ABOUT_FIELDS, file=sys.stderr)
