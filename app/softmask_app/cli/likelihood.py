"""Estimate the log-probability of each text in a file."""

import json
import sys
from argparse import ArgumentParser, Namespace

import softmask
from softmask_app.cli.options import add_device, add_model, add_reading, read_corpus
from softmask_app.cli.progress import progress_bar
from softmask_app.cli.terminal import printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="plain text with one text a line, CSV, TSV or JSON Lines")
    add_model(parser)
    parser.add_argument("--seed", type=int, default=0, help="texts of one length share its masks (default 0)")
    parser.add_argument("--draws", type=int, default=32, help="the masks that a text is read under (default 32)")
    parser.add_argument("--json", action="store_true", help="print a line of JSON a text")
    add_device(parser)
    add_reading(parser)


def run(arguments: Namespace) -> None:
    corpus = read_corpus(arguments.file, arguments)
    texts = corpus.written
    if corpus.skipped:  # The scores then no longer line up with the file's rows.
        print(printable("\n".join(corpus.summary(training=False))), file=sys.stderr)
    model = softmask.load(arguments.model, arguments.device)
    try:
        with progress_bar("text", "No text's score was printed.") as show:
            bounds = model.log_likelihood(texts, arguments.seed, draws=arguments.draws, on_progress=show)
    except softmask.TargetError as error:
        raise softmask.InputError(f"{arguments.file}, text {error.target + 1}: {error.cause}") from error
    for text, nats in zip(texts, bounds, strict=True):
        line = json.dumps({"text": text, "log_likelihood": nats})
        print(line if arguments.json else f"{nats:.2f}\t{printable(' '.join(text.split()))}")
