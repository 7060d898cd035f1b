"""Turn a saved trajectory into an HTML player, an SVG, a GIF or a LaTeX table."""

from argparse import ArgumentParser, Namespace

import softmask


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="a trajectory that was saved as JSON, or another sampler's list of token lists")
    parser.add_argument("--out", required=True, help="a new file, ending in .html, .svg, .gif or .tex")
    parser.add_argument("--time", type=int, metavar="T", help="the step for an SVG, from 500 to 0 (default 0)")


def run(arguments: Namespace) -> None:
    softmask.open_sample(arguments.file).save(arguments.out, arguments.time)
