"""Fill in the blanks: given words stay, and each blank becomes one token. In a list of tokens, None is a blank."""

from contextlib import suppress
from typing import Any

from softmask.controls.blanks import read_blanks
from softmask.controls.control import Control, Outline
from softmask.support.errors import InputError, shown
from softmask.text.retyping import Layout, as_typed, breaks_of
from softmask.text.spacing import detokenize
from softmask.text.tokens import MAX_CHARACTERS, Token, checked_text, readable, rejoined

_NAME = "The template"


def _clean(slots: Layout, outline: Outline) -> str | Layout:
    """Return a list of slots as text, unless that would be split into other tokens."""
    text = detokenize(as_typed([slot or "___" for slot in slots], (), slots.breaks))
    with suppress(InputError):
        if len(text) <= MAX_CHARACTERS and read_blanks(text, _NAME, outline.known) == slots:
            return text
    return slots


def _listed_word(slot: object) -> str:
    word = checked_text("A word of the template", slot)
    if word.split() != [word]:
        raise InputError(f"{shown(word)} in the template holds a space. List each token on its own.")
    return word if word == readable(word) else Token(readable(word), typed=word)


def _listed_slots(listed: Any, outline: Outline) -> Layout:
    slots = [None if slot is None else _listed_word(slot) for slot in listed]
    checked_text(_NAME, "".join(filter(None, slots)) or "_")
    breaks = breaks_of(listed)
    # Breaks are counted by position, so no words may be joined before them.
    return Layout(slots, breaks) if breaks else Layout(rejoined(slots, outline.known.__contains__))


def _apply(value: object, outline: Outline) -> object:
    listed = isinstance(value, list | tuple)
    slots = _listed_slots(value, outline) if listed else read_blanks(checked_text(_NAME, value), _NAME, outline.known)
    outline.check_size(len(slots), "template")
    if None not in slots:
        raise InputError("The template has no blank. Write ___ for each token that the model should fill in.")
    outline.fix_words(slots, "template")
    return _clean(slots, outline) if listed else value


CONTROL = Control("Fill in the blanks", "blanks", "each blank is one token", "The ___ serves ___ food.", _apply)
