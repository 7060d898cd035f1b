"""Syntax spans: some tokens form a phrase, and the rest is free."""

import re
from dataclasses import dataclass, replace
from itertools import combinations
from typing import ClassVar, Self

from softmask.base.errors import InputError, shown
from softmask.controls.control import Outline, typed
from softmask.controls.verdict import Verdict
from softmask.syntax.labels import read_phrase
from softmask.syntax.trees import Span, Tree
from softmask.text.tokens import MAX_TOKENS

_EXAMPLE = "3,5,VP: the first token, the last, and a phrase label."
_GAP = r"\s,;:()\[\]{}'\"‘’“”"
_SPAN = re.compile(
    rf"[{_GAP}]*(-?\d{{1,9}})(?:[{_GAP}]+|\s*(?:[-–]|\.\.|to)\s*)(-?\d{{1,9}})[{_GAP}]*"
    rf"([^\W\d][^{_GAP}]*(?: [^\W\d]+)*)[{_GAP}]*"
)


def _texts(value: object) -> list[str]:
    """One span may be a list of its three parts, and several may be a list of such."""
    if not isinstance(value, list | tuple):
        return [typed("The span", value, _EXAMPLE)]
    spans = [value] if value and isinstance(value[0], int) else value
    joined = (",".join(map(str, span)) if isinstance(span, list | tuple) else span for span in spans)
    return [typed("A span", span, _EXAMPLE) for span in joined]


def _checked(first: int, last: int, label: str) -> Span:
    span = Span(first, last, read_phrase(label))
    if first > last >= 1:
        raise InputError(f"The span {span} is reversed. Write the first token first: {Span(last, first, span.label)}.")
    if min(first, last) < 1:
        hint = f" Counted from 0, it would be {Span(1, last + 1, span.label)}." if first == 0 <= last else ""
        raise InputError(f"The span {span} starts before the sentence: tokens count from 1.{hint}")
    if last > MAX_TOKENS:
        raise InputError(f"The span {span} ends after token {MAX_TOKENS}, which is the last. End it sooner.")
    return span


@dataclass(frozen=True)
class Spans:
    name: ClassVar[str] = "span"
    spans: tuple[Span, ...]

    @classmethod
    def parse(cls, value: object) -> Self:
        spans = set()
        for text in _texts(value):
            while text:
                if not (match := _SPAN.match(text)):
                    raise InputError(f"{shown(text)} is not a span. Write it as {_EXAMPLE}")
                spans.add(_checked(int(match[1]), int(match[2]), match[3]))
                text = text[match.end() :]
        if len(spans) > 2 * MAX_TOKENS:
            raise InputError(f"{len(spans):,} spans are more than any sentence has. Give at most {2 * MAX_TOKENS}.")
        ordered = tuple(sorted(spans, key=lambda span: (span.first, -span.last, span.label)))
        for left, right in combinations(ordered, 2):
            if left.crosses(right):
                raise InputError(
                    f"The spans {left} and {right} cross. Phrases nest or stand apart, as with "
                    f"{right._replace(first=left.last + 1)}."
                )
        return cls(ordered)

    def shape(self, outline: Outline) -> None:
        tree = outline.goal.tree
        for span in self.spans:
            outline.need_length(span.last, f"span {span}")
            if tree and span not in tree.spans:
                raise InputError(f"The span {span} is not in the tree. The nearest that is: {_nearest(span, tree)}.")
        outline.goal = replace(outline.goal, spans=self.spans)


def _nearest(span: Span, tree: Tree) -> Span:
    return min(tree.spans, key=lambda s: abs(s.first - span.first) + abs(s.last - span.last) + (s.label != span.label))


def judge_span(wanted: Span, found: Tree, judge: str) -> Verdict:
    met = wanted in found.spans
    place = f"Token {wanted.first} is" if wanted.first == wanted.last else f"Tokens {wanted.first} to {wanted.last} are"
    finding = f"{place} {'one' if met else 'no'} {wanted.label}."
    if not met and found.spans:
        finding += f" The nearest phrase is {_nearest(wanted, found)}."
    marked = tuple(range(wanted.first - 1, wanted.last))
    return Verdict(Spans.name, str(wanted), judge, float(met), finding, marked, tree=found)
