"""Reading, writing and comparing syntax trees. A tree has no words or tags, only labelled spans over its tokens."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Self

from softmask.support.errors import InputError, shown
from softmask.syntax.labels import PENN_TAGS, PHRASES, TAGS, read_phrase

_ROOTS = ("TOP", "ROOT", "S1", "")
_STAR = re.compile(r"\(\s*\*\s*\)|\*")
_PART = re.compile(r"\(\s*(?P<label>[^\s()*]*)|\)|[^\s()]+")
# The treebank's empty elements and traces stand for no token.
_EMPTY = re.compile(r"\(-NONE-\s[^()]*\)|(?<!\S)\*(?:(?:[A-Z?]+\*)?-\d+|[A-Z?]+\*)(?![^\s)])")
_EMPTIED = re.compile(r"\([^\s()]+(?:\s*\0)+\s*\)")
_IN_REPR = re.compile(r"""Tree\(|\]\)|'(?:\\.|[^'\\])*'|"[^"]*\"""")
# Room for a longest text that opens a phrase at every token.
MAX_DEPTH = 80


class Span(NamedTuple):
    """A phrase of the tokens `first` to `last`, which are counted from 1 with both ends included."""

    first: int
    last: int
    label: str

    def __str__(self) -> str:
        return f"{self.first},{self.last},{self.label}"

    def crosses(self, other: "Span") -> bool:
        """Tell whether two spans overlap although neither holds the other, which no two phrases of a tree do."""
        left, right = sorted((self, other))
        return left.first < right.first <= left.last < right.last


def _check_brackets(text: str) -> None:
    """Refuse a tree whose brackets are unbalanced, or nested too deeply."""
    depths = list(accumulate(((character == "(") - (character == ")") for character in text), initial=0))
    if -1 in depths:
        before = shown(text[: depths.index(-1)][-21:])
        raise InputError(f"The tree's brackets are unbalanced: the last ) of {before} closes nothing.")
    if max(depths) > MAX_DEPTH:
        raise InputError(f"The tree is nested more than {MAX_DEPTH} deep. No sentence is: flatten it.")
    if depths[-1]:
        raise InputError(f"The tree's brackets are unbalanced: {depths[-1]} left open. Add the missing ).")


def _bracketed(text: str) -> str:
    """Return a typed tree in ordinary brackets, without the treebank's empty elements or phrases of only those.

    It may also be typed as NLTK's `repr`.
    """
    if text.startswith("Tree("):
        marks = {"Tree(": "(", "])": ")"}
        parts = _IN_REPR.findall(text)
        text = "".join(marks.get(part) or re.sub(r"[()]", "-LRB-", part[1:-1]) + " " for part in parts)
    text = _EMPTY.sub("\0", text)
    while _EMPTIED.search(text):
        text = _EMPTIED.sub("\0", text)
    return text.replace("\0", " ")


class _Node(NamedTuple):
    """One pair of brackets in a typed tree, with its label and what stands inside it."""

    label: str
    children: list["_Node | str"]

    @property
    def length(self) -> int:
        """The number of tokens under the node."""
        return sum(1 if isinstance(child, str) else child.length for child in self.children)


def _nested(text: str) -> _Node:
    """Return the nodes of a text whose brackets are balanced, under a new root."""
    path = [_Node("TOP", [])]
    for part in _PART.finditer(_STAR.sub(" * ", text)):
        if part["label"] is not None:
            path[-1].children.append(node := _Node(part["label"], []))
            path.append(node)
        elif part[0] == ")":
            path.pop()
        else:
            path[-1].children.append(part[0])
    return path[0]


def _spans(node: _Node, first: int) -> Iterator[Span]:
    """Yield the phrases of a node that starts at token `first`, each parent before its children."""
    label, children = node
    name = label.upper()
    if not node.length:
        raise InputError(f"({label}) in the tree is empty. Give it a * for each token, or remove it.")
    over_a_word = len(children) == 1 and isinstance(children[0], str)
    is_tag = over_a_word and name not in PHRASES and name in (*PENN_TAGS, *TAGS, "_")
    if not is_tag and name not in _ROOTS:
        yield Span(first, first + node.length - 1, read_phrase(label))
    for child in children:
        if isinstance(child, str):
            first += 1
        else:
            yield from _spans(child, first)
            first += child.length


@dataclass(frozen=True)
class Tree:
    """The syntax tree of a text. One of several sentences has several outermost spans."""

    length: int  # The number of its tokens.
    spans: tuple[Span, ...]  # Its phrases, each parent before its children.

    @classmethod
    def read(cls, text: str) -> Self:
        """Read a tree in brackets. A leaf is `*`, `(*)`, a word, or a word under its tag. A TOP or ROOT is dropped."""
        text = _bracketed(text)
        _check_brackets(text)
        root = _nested(text)
        for child in root.children:
            if isinstance(child, str):
                raise InputError(f"{shown(child)} stands outside the tree's brackets. Write a tree as (S (NP * *) *).")
        return cls(root.length, tuple(_spans(root, 1) if root.children else ()))

    @classmethod
    def joined(cls, trees: Iterable["Tree"]) -> Self:
        """Return the tree of a text, from the trees of its sentences."""
        length = 0
        spans = []
        for tree in trees:
            spans += [Span(first + length, last + length, label) for first, last, label in tree.spans]
            length += tree.length
        return cls(length, tuple(spans))

    def part(self, first: int, last: int) -> "Tree":
        """Return the tree of the tokens from `first` to `last`, such as one sentence of the text."""
        inside = (span for span in self.spans if first <= span.first and span.last <= last)
        return Tree(last - first + 1, tuple(Span(a - first + 1, b - first + 1, label) for a, b, label in inside))

    def __str__(self) -> str:
        """Return the tree in brackets, with * for each token."""
        text = " ".join(
            "".join(f"({span.label} " for span in self.spans if span.first == position)
            + "*"
            + ")" * sum(span.last == position for span in self.spans)
            for position in range(1, self.length + 1)
        )
        return text if self.spans and self.spans[0][:2] == (1, self.length) else f"(TOP {text})"

    def f1(self, other: "Tree") -> float:
        """Return the F1, from 0 to 1, of two trees' labelled spans. Punctuation counts, and tags and the root don't."""
        shared = (Counter(self.spans) & Counter(other.spans)).total()
        total = len(self.spans) + len(other.spans)
        return 2 * shared / total if total else 1.0
