"""Show what is read from a corpus file, before any training."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from softmask_app.cli.options import add_reading, add_vocabulary, read_corpus
from softmask_app.cli.terminal import printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="plain text, CSV, TSV, JSON Lines, or record||text lines")
    add_reading(parser)
    add_vocabulary(parser)
    parser.add_argument("--json", action="store_true")


def run(arguments: Namespace) -> None:
    corpus = read_corpus(arguments.file, arguments)
    coverage = corpus.coverage(arguments.min_count, arguments.max_words)
    if not arguments.json:
        columns = [f"Columns: {', '.join(corpus.columns)}."] if len(corpus.columns) > 1 else []
        sample = [f"  {text}" for text in corpus.sample]
        print(printable("\n".join([*corpus.summary(), *columns, *coverage.summary(), "The first texts:", *sample])))
        return
    found = {
        "texts": len(corpus.texts),
        "tokens": corpus.tokens,
        "sample": corpus.sample,
        "skipped": sum(tally.count for tally in corpus.skipped.values()),
        "skipped_rows": {fault: asdict(tally) for fault, tally in corpus.skipped.items()},
        "too_long": corpus.too_long.count,
        "vocabulary": len(coverage.words),
        "unknown_rate": round(coverage.unknown_rate, 4),
        "warnings": coverage.warnings,
    }
    found |= {name: getattr(corpus, name) for name in ("fields", "layout", "encoding", "column", "columns")}
    print(json.dumps(found))
