"""Download the E2E data set, and verify it."""

from argparse import ArgumentParser, Namespace

import softmask


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", default="data/e2e", help="the folder for its CSV files (default data/e2e)")
    parser.add_argument("--url", help="a mirror of e2e-dataset.zip")


def run(arguments: Namespace) -> None:
    mirror = [arguments.url] if arguments.url else []
    for path in softmask.download_e2e(arguments.out, *mirror):
        print(f"{path}: verified")
    print("E2E is by Novikova, Dušek and Rieser (2017), under CC BY-SA 4.0.")
