"""Flags that several commands share."""

from argparse import ArgumentParser


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="soft-mask", help="soft-mask (default), gaussian, or a model folder")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto (default: CUDA, then MPS, then CPU), cuda, mps or cpu")


def add_tagger(parser: ArgumentParser) -> None:
    parser.add_argument("--tagger", default="shipped", help="shipped (default), or an installed spaCy pipeline")


def add_analyser(parser: ArgumentParser) -> None:
    add_tagger(parser)
    parser.add_argument(
        "--parser", default="shipped", help="shipped (default), a benepar model's name or folder, bllip or bllip-fast"
    )


def add_run(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="default 0")
    parser.add_argument("--resume", action="store_true", help="continue the unfinished run in --out")
    add_device(parser)
