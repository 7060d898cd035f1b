"""Fill in the blanks: given words stay, and each blank becomes one token. In a list of tokens, None is a blank."""

import re
from contextlib import suppress
from typing import Any

from softmask.base.errors import InputError, shown
from softmask.controls.control import Control, Outline
from softmask.text.tokens import MAX_CHARACTERS, check_token_count, checked_text, rejoined, typed_tokens

BLANK = r"_{3,}|(?<!\w)_+(?!\w)"


def marked_tokens(text: str, marks: str, name: str) -> list[str | None]:
    """The tokens of `text`, with None for each match of the pattern `marks`."""
    # A mark is tokenised as a word would be, so that "___-friendly" and "£___." split as usual.
    stand_in = "blank"
    while stand_in in text:
        stand_in += "x"
    tokens = typed_tokens(re.sub(marks, stand_in, text))
    for token in tokens:
        if stand_in in token and token != stand_in:
            typed = shown(token.replace(stand_in, "___"))
            raise InputError(f"{name} has a blank inside {typed}. A blank is a whole token: put spaces around it.")
    return [None if token == stand_in else token for token in tokens]


def _typed_slots(text: str) -> list[str | None]:
    return marked_tokens(text, BLANK, "The template")


def _clean(slots: list[str | None]) -> str | list[str | None]:
    """As text, unless that would be split into other tokens."""
    text = " ".join("___" if slot is None else slot for slot in slots)
    with suppress(InputError):
        return text if len(text) <= MAX_CHARACTERS and _typed_slots(text) == slots else slots
    return slots


def _listed_slots(slots: Any) -> list[str | None]:
    words = [None if slot is None else checked_text("A word of the template", slot) for slot in slots]
    checked_text("The template", "".join(filter(None, words)) or "_")
    for word in words:
        if word is not None and word.split() != [word]:
            raise InputError(f"{shown(word)} in the template holds a space. List each token on its own.")
    return words


def _apply(value: object, outline: Outline) -> object:
    listed = isinstance(value, list | tuple)
    slots = _listed_slots(value) if listed else _typed_slots(checked_text("The template", value))
    check_token_count("The template", len(slots))
    if None not in slots:
        raise InputError("The template has no blank. Write ___ for each token that the model should fill in.")
    slots = rejoined(slots, outline.known.__contains__)
    outline.fix_length(len(slots), "template")
    outline.words.update({position: word for position, word in enumerate(slots) if word is not None})
    return _clean(slots)


CONTROL = Control("Fill in the blanks", "blanks", "each blank is one token", "The ___ serves ___ food .", _apply)
