"""A tree without words or tags, as the labelled spans over some number of tokens."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from softmask.base.errors import InputError, shown
from softmask.syntax.labels import PENN_TAGS, PHRASES, TAGS, read_phrase

_ROOTS = ("TOP", "ROOT", "S1", "")
_PIECE = re.compile(r"\(\s*\*\s*\)|\(\s*[^\s()*]*|\)|\*|[^\s()*]+")
# Room for a longest text that opens a phrase at every token.
MAX_DEPTH = 80


class Span(NamedTuple):
    """Tokens `first` to `last`, counted from 1 with both ends included, form a phrase."""

    first: int
    last: int
    label: str

    def __str__(self) -> str:
        return f"{self.first},{self.last},{self.label}"

    def crosses(self, other: "Span") -> bool:
        left, right = sorted((self, other))
        return left.first < right.first <= left.last < right.last


@dataclass(frozen=True)
class Tree:
    """`spans` has each parent before its children. A text of several sentences has several outermost spans."""

    length: int
    spans: tuple[Span, ...]

    @classmethod
    def read(cls, text: str) -> Self:
        """Read brackets. A leaf is `*`, `(*)`, a word, or a word under its tag; a TOP or ROOT is dropped."""
        nodes: list[tuple[str, int, int, bool]] = []  # The label, first and last token, and whether it holds a bracket.
        opened: list[int] = []
        length = 0
        for match in _PIECE.finditer(text):
            piece = match[0]
            if piece == ")":
                if not opened:
                    before = shown(text[max(0, match.start() - 20) : match.end()])
                    raise InputError(f"The tree's brackets are unbalanced: the last ) of {before} closes nothing.")
                label, first, _, _ = nodes[number := opened.pop()]
                nodes[number] = (label, first, length, number < len(nodes) - 1)
            elif piece[0] == "(" and piece[-1] != ")":
                opened.append(len(nodes))
                nodes.append((piece[1:].strip(), length + 1, 0, False))
                if len(opened) > MAX_DEPTH:
                    raise InputError(f"The tree is nested more than {MAX_DEPTH} deep. No sentence is: flatten it.")
            elif opened:
                length += 1
            else:
                raise InputError(f"{shown(piece)} stands outside the tree's brackets. Write a tree as (S (NP * *) *).")
        if opened:
            raise InputError(f"The tree's brackets are unbalanced: {len(opened)} left open. Add the missing ).")

        spans = []
        for label, first, last, branches in nodes:
            name = label.upper()
            if last < first:
                raise InputError(f"({label}) in the tree is empty. Give it a * for each token, or remove it.")
            tag = first == last and not branches and name not in PHRASES and (name in PENN_TAGS or name in TAGS)
            if not tag and name not in _ROOTS:
                spans.append(Span(first, last, read_phrase(label)))
        return cls(length, tuple(spans))

    @classmethod
    def joined(cls, trees: Iterable["Tree"]) -> Self:
        """The tree of a text, from those of its sentences."""
        length, spans = 0, []
        for tree in trees:
            spans += [Span(first + length, last + length, label) for first, last, label in tree.spans]
            length += tree.length
        return cls(length, tuple(spans))

    def part(self, first: int, last: int) -> "Tree":
        """The tree of one sentence of the text."""
        inside = (span for span in self.spans if first <= span.first and span.last <= last)
        return Tree(last - first + 1, tuple(Span(a - first + 1, b - first + 1, label) for a, b, label in inside))

    def __str__(self) -> str:
        text = " ".join(
            "".join(f"({span.label} " for span in self.spans if span.first == position)
            + "*"
            + ")" * sum(span.last == position for span in self.spans)
            for position in range(1, self.length + 1)
        )
        return text if self.spans and self.spans[0][:2] == (1, self.length) else f"(TOP {text})"

    def f1(self, other: "Tree") -> float:
        """Over labelled brackets, without tags or the root, and with punctuation counted. From 0 to 1."""
        shared = (Counter(self.spans) & Counter(other.spans)).total()
        total = len(self.spans) + len(other.spans)
        return 2 * shared / total if total else 1.0
