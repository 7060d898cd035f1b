"""What every control consists of, and the outline in which the controls of a request are combined."""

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
    """A model that a control may consult before any word is written."""

    lengths: Mapping[int, int]  # How many texts of each length its corpus has.
    counts_gaps: bool  # Whether it is also a `GapCounter`.

    def logs(self, sentences: Sequence[Slots], words: Sequence[str]) -> np.ndarray:
        """Return log p (sentence, position, word) of each of `words` at each position, given only the given words."""


class GapCounter(Reader, Protocol):
    """A reader that can tell the lengths of a text's gaps in one pass."""

    def sizes(self, slots: Slots, gaps: Container[int]) -> dict[int, np.ndarray]:
        """Return for each of the `gaps` among the slots the log-probabilities of its lengths, from 1."""


@dataclass
class Outline:
    """All that the controls of a request say about its text: the length, the given words and the goal.

    Two choices can be left to the model. `frame` gives each sample its length and its given words, and `place` adds
    more given words to each of the sample's candidates. Positions are counted from 0.
    """

    length: int | None = None  # The number of tokens, once that is fixed.
    shortest: int = 1  # A length that is still open must be at least this.
    words: dict[int, str] = field(default_factory=dict)  # The given words, by position.
    goal: Goal = field(default_factory=Goal)  # What the text is steered towards.
    known: Mapping[str, Occurrences] = field(default_factory=dict)  # The word counts of the model's corpus.
    asked: dict[str, object] = field(default_factory=dict)  # Each control in its clean form.
    roomy: int = 1  # A length that is still open is at least this, if the limit allows it.
    source: Sequence[str] = ()  # The tokens of the text to rewrite.
    strength: float = 1  # That text is noised to the time strength·T.
    frame: Callable[["Outline", Reader, np.random.Generator], Slots] | None = None
    place: Callable[[Sequence[Slots], Reader, Sequence[np.random.Generator]], list[Slots]] | None = None
    max_tokens: int = MAX_TOKENS  # The length of the longest text that the model takes.
    breaks: Mapping[int, str] = field(default_factory=dict)  # The line breaks between blanks, as in a `Layout`.
    gaps: int = 0  # The number of gaps that `frame` has yet to size.
    unplaced: Slots = ()  # The words and blanks whose positions are still open.
    loose: Container[int] = ()  # The positions in gaps, of which a model of pieces need not make a word each.
    sizes: Mapping[int, int] = field(default_factory=dict)  # The number of pieces of some blanks.
    locked: frozenset[int] = frozenset()  # The positions of a rewrite that are never noised.
    avoided: frozenset[str] = frozenset()  # The words that may not be written, in lower case.
    _fixed_by: str = ""  # What an error calls the control that fixed the `length`.
    _needed_by: str = ""  # What it calls the control that set `shortest`.

    @property
    def slots(self) -> Slots:
        """The given word at each position, or None where the model is to write one."""
        return [self.words.get(position) for position in range(self.length or 0)]

    def filled(self, slots: Slots) -> "Outline":
        """Return a copy of the outline that has the length and the given words of `slots`."""
        words = {at: word for at, word in enumerate(slots) if word is not None}
        loose = slots.gaps if isinstance(slots, Layout) and not self.length else self.loose
        return replace(self, length=len(slots), words=words, breaks=breaks_of(slots) or self.breaks, loose=loose)

    def check_size(self, tokens: int, source: str) -> None:
        """Refuse a typed text that is too long for the model."""
        if tokens > self.max_tokens:
            hint = longer_model_hint(tokens, self.max_tokens)
            raise InputError(f"The {source} has {tokens} tokens; the limit is {self.max_tokens}. Shorten it.{hint}")

    def fix_words(self, slots: Slots, source: str) -> None:
        """Fix the length and the given words to those of `slots`. An error calls the control by the name `source`."""
        self.fix_length(len(slots), source)
        filled = self.filled(slots)
        self.words = filled.words
        self.breaks = filled.breaks

    def exclude(self, name: str, *others: str) -> None:
        """Refuse the control `name` if any of the `others` is in use."""
        for other in others:
            if self.asked.get(other):
                raise InputError(f"{other} and {name} both say which words stand where. Leave one out.")

    def fix_length(self, length: int, source: str) -> None:
        """Fix the length, or raise an error that names `source` if another control doesn't allow it."""
        if self.length not in (None, length):
            raise InputError(
                f"The {source} asks for {length} tokens, but the {self._fixed_by} asks for {self.length}. "
                f"Make both {self.length} or both {length}, or leave one out."
            )
        self.length = length
        self._fixed_by = source
        self.need_length(self.shortest, self._needed_by)

    def need_length(self, tokens: int, source: str) -> None:
        """Require at least this many `tokens`, or raise an error that names `source` if there is no room for them."""
        needs = f"The {source} needs at least {tokens} tokens"
        if self.length and tokens > self.length:
            raise InputError(f"{needs}, but the {self._fixed_by} asks for {self.length}. Ask for less, or allow more.")
        if tokens > self.max_tokens:
            hint = longer_model_hint(tokens, self.max_tokens)
            raise InputError(f"{needs}, but the limit is {self.max_tokens}. Ask for less.{hint}")
        if tokens > self.shortest:
            self.shortest = tokens
            self._needed_by = source


@dataclass(frozen=True)
class Written:
    """A finished text, with all that its judges need to know."""

    tokens: Sequence[str]
    goal: Goal
    analyser: Analyser  # The tagger and the parser that judge its syntax.
    asked: Mapping[str, object]  # Each of its controls in its clean form.
    source: Sequence[str]  # The tokens that it was rewritten from, if it was.

    @cached_property
    def tree(self) -> Tree:
        """The text's syntax tree, which is parsed once for all its judges."""
        return self.analyser.trees([self.tokens])[0]


@dataclass(frozen=True)
class Control:
    """One thing that a user can ask of a text, with the functions that apply and judge it.

    `apply` adds what the user typed to the outline and returns its clean form, or raises `InputError`. `judge` takes
    that form and the finished text.
    """

    label: str  # Its name on the page.
    noun: str  # Its name within a message.
    help: str
    example: str | float
    apply: Callable[[object, Outline], object]
    judge: Callable[[Any, Written], Iterable[Verdict]] = lambda clean, written: ()
    steered: bool = False  # Whether it needs the model's classifiers.
    repeatable: bool = False  # Whether its flag may be given several times.
    part_of: str | None = None  # The control that it only adjusts, as `strength` does `rewrite`.


def typed(name: str, value: object, example: str, limit: int = MAX_CHARACTERS) -> str:
    """Return the text that was typed for the control `name`. Refuse one that is empty, too long, or no text at all."""
    if isinstance(value, str) and len(value) > limit:
        raise InputError(f"{name} has {len(value):,} characters; the limit is {limit:,}. Shorten it.")
    if not isinstance(value, str) or not value.strip():
        fault = "is empty" if isinstance(value, str) else f"can't be {shown(value)}"
        raise InputError(f"{name} {fault}. Write it as {example}")
    return value.strip()
