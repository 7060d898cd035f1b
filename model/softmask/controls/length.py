"""The control `length` asks for an exact number of tokens."""

from softmask.controls.control import Control, Outline
from softmask.support.errors import whole_number
from softmask.text.tokens import MAX_TOKENS


def _apply(value: object, outline: Outline) -> object:
    """Fix the outline's length."""
    outline.fix_length(whole_number("The length", value, 1, MAX_TOKENS), "length")
    return outline.length


CONTROL = Control("Length", "a length", "exactly this many tokens, punctuation included", 12, _apply)
