"""Join conditional language models that were trained with different seeds."""

import sys
from argparse import ArgumentParser, Namespace

import softmask


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="folders that `softmask train --system` made")
    parser.add_argument("--out", required=True, help="a new folder for the ensemble")


def run(arguments: Namespace) -> None:
    print(f"Saved {softmask.ensemble(arguments.models, arguments.out)}.", file=sys.stderr)
