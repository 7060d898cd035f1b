"""Tag and parse a corpus, for training classifiers or a parser."""

import sys
from argparse import ArgumentParser, Namespace

import softmask
from softmask_app.cli.options import add_analyser, add_reading, read_corpus
from softmask_app.cli.progress import progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="a corpus, as for `softmask train`")
    parser.add_argument("--out", required=True, help="the file of labels; an unfinished one is continued")
    add_analyser(parser)
    add_reading(parser)
    parser.add_argument("--limit", type=int, help="label only this many texts, chosen at random")
    parser.add_argument("--workers", type=int, default=1, help="processes (default 1)")


def run(arguments: Namespace) -> None:
    corpus, analyser = read_corpus(arguments.file, arguments), softmask.Analyser(arguments.tagger, arguments.parser)
    options = {"limit": arguments.limit, "workers": arguments.workers}
    with progress_bar("text", "The same command continues the file.") as show:
        path = softmask.label(corpus, arguments.out, analyser=analyser, on_progress=show, **options)
    print(f"Saved {path}.", file=sys.stderr)
