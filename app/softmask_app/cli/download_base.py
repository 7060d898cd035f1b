"""Download the pretrained model that `english` is built on, and verify it. It is needed once."""

from argparse import ArgumentParser, Namespace

import softmask


def add_arguments(parser: ArgumentParser) -> None:
    about = "english (default); a folder that has a pretrained base; or distilgpt2, to compare with on the page"
    parser.add_argument("--model", default="english", help=about)


def run(arguments: Namespace) -> None:
    print(f"{softmask.download_base(arguments.model)}: ready")
