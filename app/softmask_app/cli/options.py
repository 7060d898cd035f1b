"""Flags that several commands share."""

from argparse import ArgumentParser, Namespace, _ActionsContainer
from collections.abc import Mapping
from typing import Any

import softmask

READING = ("column", "fields", "sentences", "format", "encoding")


def choices(table: Mapping[str, Any]) -> str:
    """The entries of one of the library's tables, for a flag's help."""
    return "; ".join(f"{name}: {entry.help}" for name, entry in table.items())


def add_order(parser: ArgumentParser) -> None:
    orders = {name: order for name, order in softmask.ORDERS.items() if order.trains}
    explained = f"what ranks a word (default importance). {choices(orders)}"
    parser.add_argument("--order", default="importance", help=explained)


def add_model(parser: ArgumentParser) -> None:
    names = "soft-mask (default), english, another shipped model, a folder, or OWNER/MODEL[@REVISION] on the hub"
    parser.add_argument("--model", default="soft-mask", help=f"{names}. The last two may hold any masked LM")


def add_noise(parser: ArgumentParser) -> None:
    parser.add_argument("--noise", help="soft-mask or gaussian, for a model that knows both (default: the model's)")


def add_search(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--search", default="sample", help="of a left-to-right system: sample (default), greedy or beam"
    )
    parser.add_argument("--beam", type=int, help="the hypotheses of a beam search (default: the model's)")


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


def add_encoding(parser: _ActionsContainer) -> None:
    parser.add_argument("--encoding", help="such as cp1251 (default: as found)")


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the corpus")
    group.add_argument(
        "--column", help="the texts' column, by name or number (default: text, or the only one of sentences)"
    )
    group.add_argument("--fields", nargs="*", metavar="NAME", help="the label columns (default: all with few values)")
    group.add_argument("--sentences", action="store_true", help="make a text of each sentence")
    group.add_argument("--format", help="lines, table, json or records (default: as found)")
    add_encoding(group)


def read_corpus(file: str, arguments: Namespace) -> "softmask.Corpus":
    return softmask.read_corpus(file, **{name: getattr(arguments, name) for name in READING})


def add_vocabulary(parser: ArgumentParser) -> None:
    parser.add_argument("--min-count", type=int, help="rarer words are unknown (default 5, less in a small corpus)")
    parser.add_argument("--max-words", type=int, help="the most words in the vocabulary (default 8000)")
