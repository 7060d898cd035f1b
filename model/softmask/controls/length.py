"""An exact number of tokens."""

from dataclasses import dataclass
from typing import ClassVar, Self

from softmask.base.errors import whole_number
from softmask.controls.control import Outline
from softmask.text.tokens import MAX_TOKENS


@dataclass(frozen=True)
class Length:
    name: ClassVar[str] = "length"
    tokens: int

    @classmethod
    def parse(cls, value: object) -> Self:
        return cls(whole_number("The length", value, 1, MAX_TOKENS))

    def shape(self, outline: Outline) -> None:
        outline.fix_length(self.tokens, self.name)
