"""What a control is."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, Self

from softmask.base.errors import InputError, shown
from softmask.controls.goal import Goal
from softmask.text.tokens import MAX_TOKENS


@dataclass
class Outline:
    """The controls together: the length, given words by position (from 0), and the goal.

    `known` holds the words of the model's corpus.
    """

    length: int | None = None
    shortest: int = 1
    words: dict[int, str] = field(default_factory=dict)
    goal: Goal = field(default_factory=Goal)
    known: Container[str] = ()
    _length_source: str = ""

    def fix_length(self, length: int, source: str) -> None:
        if self.length not in (None, length):
            raise InputError(
                f"The {source} asks for {length} tokens, but the {self._length_source} asks for {self.length}. "
                f"Make both {self.length} or both {length}, or leave one out."
            )
        self.length, self._length_source = length, source

    def need_length(self, tokens: int, source: str) -> None:
        if tokens > (self.length or MAX_TOKENS):
            limit = f"the {self._length_source} asks for {self.length}" if self.length else f"the limit is {MAX_TOKENS}"
            raise InputError(f"The {source} needs at least {tokens} tokens, but {limit}. Ask for less, or allow more.")
        self.shortest = max(self.shortest, tokens)


class Control(Protocol):
    """`name` is the keyword of `generate`, the command's flag and the key in a batch line."""

    name: ClassVar[str]

    @classmethod
    def parse(cls, value: object) -> Self:
        """Check what the user typed, and raise `InputError` if it won't do."""

    def shape(self, outline: Outline) -> None:
        """Add this control's demands to the outline, and raise `InputError` if they conflict with it."""


def typed(name: str, value: object, example: str, limit: int = 2000) -> str:
    """The text of a control, refused before any time is spent on it if it is empty or absurdly long."""
    if isinstance(value, str) and len(value) > limit:
        raise InputError(f"{name} has {len(value):,} characters; the limit is {limit:,}. Shorten it.")
    if not isinstance(value, str) or not value.strip():
        fault = "is empty" if isinstance(value, str) else f"can't be {shown(value)}"
        raise InputError(f"{name} {fault}. Write it as {example}")
    return value.strip()
