"""What a control is."""

from dataclasses import dataclass, field
from typing import ClassVar, Protocol, Self

from softmask.errors import InputError


@dataclass
class Outline:
    """What the controls fix before sampling starts: the length, and words by position (from 0)."""

    length: int | None = None
    words: dict[int, str] = field(default_factory=dict)
    _length_source: str = ""

    def fix_length(self, length: int, source: str) -> None:
        if self.length not in (None, length):
            raise InputError(
                f"The {source} asks for {length} tokens, but the {self._length_source} asks for {self.length}. "
                "Make them agree, or leave one out."
            )
        self.length, self._length_source = length, source


class Control(Protocol):
    """`name` is the keyword of `generate`, the command's flag and the key in a batch line."""

    name: ClassVar[str]

    @classmethod
    def parse(cls, value: object) -> Self:
        """Check what the user typed, and raise `InputError` if it won't do."""

    def shape(self, outline: Outline) -> None:
        """Add this control's demands to the outline."""
