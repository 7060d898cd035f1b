"""Flags that several commands share."""

from argparse import ArgumentParser


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="soft-mask", help="soft-mask (default), gaussian, or a model folder")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto (default: CUDA, then MPS, then CPU), cuda, mps or cpu")
