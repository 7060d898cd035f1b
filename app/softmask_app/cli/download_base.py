"""Download the pretrained model that `english` is built on, or repair a damaged copy of it."""

from argparse import ArgumentParser, Namespace

import softmask
from softmask_app.cli.terminal import printable


def add_arguments(parser: ArgumentParser) -> None:
    about = "english (default); a trained folder that has a pretrained base; or distilgpt2, to compare with on the page"
    parser.add_argument("--model", default="english", help=about)
    parser.add_argument("--folder", help="where the base lies on this machine, if the model was trained on a local one")


def run(arguments: Namespace) -> None:
    print(printable(f"{softmask.download_base(arguments.model, arguments.folder)}: ready"))
