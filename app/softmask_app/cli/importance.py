"""Show which words of a sentence are masked first."""

import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

import softmask
from softmask_app.cli.options import READING, add_order, add_reading, add_tagger, read_corpus


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("text")
    parser.add_argument(
        "--corpus", default="e2e", help="whose statistics: e2e (default), english, a file or a model folder"
    )
    add_reading(parser)
    add_order(parser)
    parser.add_argument("--entropy", default="surprisal", help="surprisal (default), or Eq. 7 as printed")
    parser.add_argument("--buckets", type=int, default=3, help="default 3")
    parser.add_argument("--seed", type=int, default=0, help="for the random order (default 0)")
    add_tagger(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true")
    output.add_argument("--csv", action="store_true", help="for a spreadsheet")


def run(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("corpus", "order", "entropy", "buckets", "seed")}
    if any(getattr(arguments, name) for name in READING):
        options["corpus"] = read_corpus(arguments.corpus, arguments).statistics
    result = softmask.importance(arguments.text, analyser=softmask.Analyser(arguments.tagger), **options)
    for note in result.notes:
        print(note, file=sys.stderr)
    if arguments.csv:
        from softmask_app.export.spreadsheet import importance_csv

        sys.stdout.buffer.write(importance_csv(result))
        return
    if arguments.json:
        print(json.dumps(asdict(result)))
        return
    print("bucket  importance   tf-idf  entropy  word")
    for word in result.words:
        flag = (f"  {word.tag}" if word.tag else "") + ("" if word.known else "  (unseen)")
        print(
            f"{word.bucket:>6}  {word.importance:>10.3f}  {word.tfidf:>7.3f}  {word.entropy:>7.3f}  {word.word}{flag}"
        )
    print("Bucket 1 is masked first, and generated last.")
