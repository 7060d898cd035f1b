"""Download the pretrained model that `english` is built on, and verify it. It is needed once."""

from argparse import ArgumentParser, Namespace

import softmask


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="english", help="english (default), or a folder that has a pretrained base")


def run(arguments: Namespace) -> None:
    print(f"{softmask.download_base(arguments.model)}: verified")
