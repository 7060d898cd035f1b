"""What a control is."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from softmask.base.errors import InputError, shown
from softmask.controls.goal import Goal
from softmask.controls.verdict import Verdict
from softmask.syntax.analyser import Analyser
from softmask.syntax.trees import Tree
from softmask.text.tokens import MAX_TOKENS


@dataclass
class Outline:
    """The controls together: the length, given words by position (from 0), and the goal.

    `asked` has each control in its clean form, and `known` the words of the model's corpus.
    """

    length: int | None = None
    shortest: int = 1
    words: dict[int, str] = field(default_factory=dict)
    goal: Goal = field(default_factory=Goal)
    known: Container[str] = ()
    asked: dict[str, object] = field(default_factory=dict)
    _fixed_by: str = ""
    _needed_by: str = ""

    def fix_length(self, length: int, source: str) -> None:
        if self.length not in (None, length):
            raise InputError(
                f"The {source} asks for {length} tokens, but the {self._fixed_by} asks for {self.length}. "
                f"Make both {self.length} or both {length}, or leave one out."
            )
        self.length, self._fixed_by = length, source
        self.need_length(self.shortest, self._needed_by)

    def need_length(self, tokens: int, source: str) -> None:
        if tokens > (self.length or MAX_TOKENS):
            limit = f"the {self._fixed_by} asks for {self.length}" if self.length else f"the limit is {MAX_TOKENS}"
            raise InputError(f"The {source} needs at least {tokens} tokens, but {limit}. Ask for less, or allow more.")
        if tokens > self.shortest:
            self.shortest, self._needed_by = tokens, source


@dataclass(frozen=True)
class Written:
    """A finished text, as its judges see it."""

    tokens: Sequence[str]
    goal: Goal
    analyser: Analyser

    @cached_property
    def tree(self) -> Tree:
        return self.analyser.trees([self.tokens])[0]


@dataclass(frozen=True)
class Control:
    """`label` names it on the page, and `noun` in a message. `help` and `example` explain it everywhere.

    `apply` adds what the user typed to the outline and returns its clean form, or raises `InputError`. `judge` takes
    that form and the text. A `steered` control needs the model's classifiers.
    """

    label: str
    noun: str
    help: str
    example: str | int
    apply: Callable[[object, Outline], object]
    judge: Callable[[Any, Written], Iterable[Verdict]] = lambda clean, written: ()
    steered: bool = False
    repeatable: bool = False


def typed(name: str, value: object, example: str, limit: int = 2000) -> str:
    """The text of a control, refused before any time is spent on it if it is empty or absurdly long."""
    if isinstance(value, str) and len(value) > limit:
        raise InputError(f"{name} has {len(value):,} characters; the limit is {limit:,}. Shorten it.")
    if not isinstance(value, str) or not value.strip():
        fault = "is empty" if isinstance(value, str) else f"can't be {shown(value)}"
        raise InputError(f"{name} {fault}. Write it as {example}")
    return value.strip()
