"""The control `template` gives some words and leaves blanks, each of which becomes one token.

It may also be a list of tokens, in which None is a blank.
"""

from contextlib import suppress
from typing import Any

from softmask.controls.blanks import read_parts
from softmask.controls.control import Control, Outline
from softmask.support.errors import InputError, shown
from softmask.text.retyping import Layout, as_typed, breaks_of
from softmask.text.spacing import detokenize
from softmask.text.tokens import MAX_CHARACTERS, Token, checked_text, readable, rejoined

_NAME = "The template"


def _typed_slots(text: str, outline: Outline) -> Layout:
    """Return the slots of a typed template. Its length is fixed, so it has no gaps."""
    (slots,) = read_parts(text, _NAME, outline.known, gaps=False)
    return slots


def _clean(slots: Layout, outline: Outline) -> str | Layout:
    """Return a list of slots as text, unless that would be split into other tokens."""
    text = detokenize(as_typed([slot or "___" for slot in slots], (), slots.breaks))
    with suppress(InputError):
        if len(text) <= MAX_CHARACTERS and _typed_slots(text, outline) == slots:
            return text
    return slots


def _listed_word(slot: object) -> str:
    """Check one word of a template that was given as a list, and return it as a token."""
    word = checked_text("A word of the template", slot)
    if word.split() != [word]:
        raise InputError(f"{shown(word)} in the template holds a space. List each token on its own.")
    return word if word == readable(word) else Token(readable(word), typed=word)


def _listed_slots(listed: Any, outline: Outline) -> Layout:
    """Return the slots of a template that was given as a list."""
    slots = [None if slot is None else _listed_word(slot) for slot in listed]
    checked_text(_NAME, "".join(filter(None, slots)) or "_")
    breaks = breaks_of(listed)
    # Breaks are counted by position, so no words may be joined before them.
    return Layout(slots, breaks) if breaks else Layout(rejoined(slots, outline.known.__contains__))


def _apply(value: object, outline: Outline) -> object:
    """Fix the outline's length and given words to those of the template."""
    listed = isinstance(value, list | tuple)
    slots = _listed_slots(value, outline) if listed else _typed_slots(checked_text(_NAME, value), outline)
    outline.check_size(len(slots), "template")
    if None not in slots:
        raise InputError("The template has no blank. Write ___ for each token that the model should fill in.")
    outline.fix_words(slots, "template")
    return _clean(slots, outline) if listed else value


CONTROL = Control("Fill in the blanks", "blanks", "each blank is one token", "The ___ serves ___ food.", _apply)
