"""What a control is."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from softmask.controls.goal import Goal
from softmask.controls.verdict import Verdict
from softmask.support.errors import InputError, shown
from softmask.syntax.analyser import Analyser
from softmask.syntax.trees import Tree
from softmask.text.retyping import Layout, breaks_of
from softmask.text.statistics import Occurrences
from softmask.text.tokens import MAX_CHARACTERS, MAX_TOKENS, Slots, longer_model_hint


class Reader(Protocol):
    """A model, as a control may consult it before any word is written. `lengths` counts its corpus's texts."""

    lengths: Mapping[int, int]
    counts_gaps: bool

    def logs(self, sentences: Sequence[Slots], words: Sequence[str]) -> np.ndarray:
        """log p of each of `words` at each position, given only the given words: (sentence, position, word)."""


class GapCounter(Reader, Protocol):
    """A reader that `counts_gaps`: it tells their lengths in one pass."""

    def sizes(self, slots: Slots, gaps: Container[int]) -> dict[int, np.ndarray]:
        """Return for each of the `gaps` among the slots log p of its length, from 1."""


@dataclass
class Outline:
    """The controls together: the length, given words by position (from 0), and the goal.

    `asked` has each control in its clean form, and `known` the corpus's word counts. A length that is still
    open is at least `shortest`, and if possible `roomy`. A sentence that is rewritten starts from its `source`, noised
    to `strength`·T. Two choices can be left to the model: `frame` gives a sample its length and given words, and
    `place` adds more of them to each of its candidates. The text has at most `max_tokens`, and `breaks` has the line
    breaks that were typed between two blanks, as in a `Layout`.

    Until those choices are made, `gaps` counts the gaps and `unplaced` has the other slots. After them, the `loose`
    positions are those whose number the model chose, so that a model of pieces need not make a word of each.
    """

    length: int | None = None
    shortest: int = 1
    words: dict[int, str] = field(default_factory=dict)
    goal: Goal = field(default_factory=Goal)
    known: Mapping[str, Occurrences] = field(default_factory=dict)
    asked: dict[str, object] = field(default_factory=dict)
    roomy: int = 1
    source: Sequence[str] = ()
    strength: float = 1
    frame: Callable[["Outline", Reader, np.random.Generator], Slots] | None = None
    place: Callable[[Sequence[Slots], Reader, Sequence[np.random.Generator]], list[Slots]] | None = None
    max_tokens: int = MAX_TOKENS
    breaks: Mapping[int, str] = field(default_factory=dict)
    gaps: int = 0
    unplaced: Slots = ()
    loose: Container[int] = ()
    sizes: Mapping[int, int] = field(default_factory=dict)  # The number of pieces of some blanks.
    locked: frozenset[int] = frozenset()  # The positions of a rewrite that are never noised.
    avoided: frozenset[str] = frozenset()  # The words that may not be written, in lower case.
    _fixed_by: str = ""
    _needed_by: str = ""

    @property
    def slots(self) -> Slots:
        return [self.words.get(position) for position in range(self.length or 0)]

    def filled(self, slots: Slots) -> "Outline":
        words = {at: word for at, word in enumerate(slots) if word is not None}
        loose = slots.gaps if isinstance(slots, Layout) and not self.length else self.loose
        return replace(self, length=len(slots), words=words, breaks=breaks_of(slots) or self.breaks, loose=loose)

    def check_size(self, tokens: int, source: str) -> None:
        """Refuse a typed text that is too long for the model."""
        if tokens > self.max_tokens:
            hint = longer_model_hint(tokens, self.max_tokens)
            raise InputError(f"The {source} has {tokens} tokens; the limit is {self.max_tokens}. Shorten it.{hint}")

    def fix_words(self, slots: Slots, source: str) -> None:
        """Fix the length and the given words."""
        self.fix_length(len(slots), source)
        filled = self.filled(slots)
        self.words = filled.words
        self.breaks = filled.breaks

    def exclude(self, name: str, *others: str) -> None:
        for other in filter(self.asked.get, others):
            raise InputError(f"{other} and {name} both say which words stand where. Leave one out.")

    def fix_length(self, length: int, source: str) -> None:
        if self.length not in (None, length):
            raise InputError(
                f"The {source} asks for {length} tokens, but the {self._fixed_by} asks for {self.length}. "
                f"Make both {self.length} or both {length}, or leave one out."
            )
        self.length, self._fixed_by = length, source
        self.need_length(self.shortest, self._needed_by)

    def need_length(self, tokens: int, source: str) -> None:
        needs = f"The {source} needs at least {tokens} tokens"
        if self.length and tokens > self.length:
            raise InputError(f"{needs}, but the {self._fixed_by} asks for {self.length}. Ask for less, or allow more.")
        if tokens > self.max_tokens:
            hint = longer_model_hint(tokens, self.max_tokens)
            raise InputError(f"{needs}, but the limit is {self.max_tokens}. Ask for less.{hint}")
        if tokens > self.shortest:
            self.shortest, self._needed_by = tokens, source


@dataclass(frozen=True)
class Written:
    """A finished text, as its judges see it. `asked` has all its controls, and a rewritten one has its `source`."""

    tokens: Sequence[str]
    goal: Goal
    analyser: Analyser
    asked: Mapping[str, object]
    source: Sequence[str]

    @cached_property
    def tree(self) -> Tree:
        return self.analyser.trees([self.tokens])[0]


@dataclass(frozen=True)
class Control:
    """`label` names it on the page, and `noun` in a message. `help` and `example` explain it everywhere.

    `apply` adds what the user typed to the outline and returns its clean form, or raises `InputError`. `judge` takes
    that form and the text. A `steered` control needs the model's classifiers. One that is `part_of` another
    only adjusts that one.
    """

    label: str
    noun: str
    help: str
    example: str | float
    apply: Callable[[object, Outline], object]
    judge: Callable[[Any, Written], Iterable[Verdict]] = lambda clean, written: ()
    steered: bool = False
    repeatable: bool = False
    part_of: str | None = None


def typed(name: str, value: object, example: str, limit: int = MAX_CHARACTERS) -> str:
    """The text of a control, refused before any time is spent on it if it is empty or absurdly long."""
    if isinstance(value, str) and len(value) > limit:
        raise InputError(f"{name} has {len(value):,} characters; the limit is {limit:,}. Shorten it.")
    if not isinstance(value, str) or not value.strip():
        fault = "is empty" if isinstance(value, str) else f"can't be {shown(value)}"
        raise InputError(f"{name} {fault}. Write it as {example}")
    return value.strip()
