"""The control `span` asks that some tokens form a phrase, and leaves the rest free."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from softmask.controls.control import Control, Outline, Written, typed
from softmask.controls.verdict import Verdict
from softmask.support.errors import InputError, shown
from softmask.syntax.labels import read_phrase
from softmask.syntax.trees import Span, Tree
from softmask.text.tokens import MAX_TOKENS

_EXAMPLE = "3,5,VP: the first token, the last, and a phrase label."
_MAX_SPANS = 2 * MAX_TOKENS
_SEPARATORS = r"\s,;:()\[\]{}'\"‘’“”"
_TOKEN_NUMBER = r"(-?\d{1,9})"
_UP_TO = rf"(?:[{_SEPARATORS}]+|\s*(?:[-–]|\.\.|to)\s*)"
_LABEL = rf"([^\W\d][^{_SEPARATORS}]*(?: [^\W\d]+)*)"
_SPAN = re.compile(rf"[{_SEPARATORS}]*{_TOKEN_NUMBER}{_UP_TO}{_TOKEN_NUMBER}[{_SEPARATORS}]*{_LABEL}[{_SEPARATORS}]*")


def _texts(value: object) -> list[str]:
    """Return the control's value as texts. It may be a text, a list of a span's three parts, or a list of either."""
    if not isinstance(value, list | tuple):
        return [typed("The span", value, _EXAMPLE)]
    spans = [value] if value and isinstance(value[0], int) else value
    joined = (",".join(map(str, span)) if isinstance(span, list | tuple) else span for span in spans)
    return [typed("A span", span, _EXAMPLE) for span in joined]


def _checked(first: int, last: int, label: str) -> Span:
    """Return the span with these parts, or raise an error if no sentence could have it."""
    span = Span(first, last, read_phrase(label))
    if first > last >= 1:
        raise InputError(f"The span {span} is reversed. Write the first token first: {Span(last, first, span.label)}.")
    if min(first, last) < 1:
        hint = f" Counted from 0, it would be {Span(1, last + 1, span.label)}." if first == 0 <= last else ""
        raise InputError(f"The span {span} starts before the sentence: tokens count from 1.{hint}")
    if last > MAX_TOKENS:
        raise InputError(f"The span {span} ends after token {MAX_TOKENS}, which is the last. End it sooner.")
    return span


def _read(value: object) -> tuple[Span, ...]:
    """Return the spans that the control's value lists, each once, from the left and with the wider one first."""
    spans = set()
    for text in _texts(value):
        while text:
            if not (match := _SPAN.match(text)):
                raise InputError(f"{shown(text)} is not a span. Write it as {_EXAMPLE}")
            spans.add(_checked(int(match[1]), int(match[2]), match[3]))
            text = text[match.end() :]
    if len(spans) > _MAX_SPANS:
        raise InputError(f"{len(spans):,} spans are more than any sentence has. Give at most {_MAX_SPANS}.")
    return tuple(sorted(spans, key=lambda span: (span.first, -span.last, span.label)))


def _nearest(span: Span, tree: Tree) -> Span:
    """Return the phrase of a tree that differs least from `span` in its ends and its label."""

    def distance(other: Span) -> int:
        return abs(other.first - span.first) + abs(other.last - span.last) + (other.label != span.label)

    return min(tree.spans, key=distance)


def _apply(value: object, outline: Outline) -> object:
    """Add the spans to the outline's goal. They may not cross, and must be in the goal's tree if it has one."""
    spans = _read(value)
    tree = outline.goal.tree
    for left, right in combinations(spans, 2):
        if left.crosses(right):
            apart = right._replace(first=left.last + 1)
            raise InputError(f"The spans {left} and {right} cross. Phrases nest or stand apart, as with {apart}.")
    for span in spans:
        outline.need_length(span.last, f"span {span}")
        if tree and span not in tree.spans:
            raise InputError(f"The span {span} is not in the tree. The nearest that is: {_nearest(span, tree)}.")
    outline.goal = replace(outline.goal, spans=spans)
    return [*map(str, spans)]


def _judge(clean: object, written: Written) -> Iterator[Verdict]:
    """Judge whether the parser finds each wanted span as a phrase."""
    found = written.tree
    judge = written.analyser.parser_name
    for span in written.goal.spans:
        met = span in found.spans
        place = f"Token {span.first} is" if span.first == span.last else f"Tokens {span.first} to {span.last} are"
        finding = f"{place} {'one' if met else 'no'} {span.label}."
        if not met and found.spans:
            finding += f" The nearest phrase is {_nearest(span, found)}."
        marked = tuple(range(span.first - 1, span.last))
        yield Verdict("span", str(span), judge, float(met), finding, marked, tree=found)


_HELP = "a phrase's first token, last token and label, counted from 1"
CONTROL = Control("Syntax span", "spans", _HELP, "3,5,VP", _apply, _judge, steered=True, repeatable=True)
