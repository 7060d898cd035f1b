"""The control `pos` asks for a part of speech at every token, as a Universal POS tag."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from softmask.controls.control import Control, Outline, Written, typed
from softmask.controls.verdict import Verdict
from softmask.support.errors import InputError
from softmask.syntax.labels import PENN_MARKS, PENN_TAGS, TAG_NAMES, TAGS, read_tag
from softmask.text.tokens import check_token_count

_EXAMPLE = "DET PROPN AUX DET NOUN PUNCT"
_TWO_WORDS = "|".join(name.replace(" ", r"[ _-]") for name in TAG_NAMES if " " in name)
# Where they aren't tags, brackets, quotes and commas only separate, so that a pasted list reads like a typed one.
_TAG = re.compile(rf"(?:{_TWO_WORDS})\b|[^\s,;|\[\](){{}}'\"‘’“”]+", re.IGNORECASE)


def _names(text: str) -> list[str]:
    """Split a typed sequence of tags into their names.

    The Penn Treebank tags a comma, a quote or a bracket as itself. So such a mark counts as a tag where something else
    separates the tags.
    """
    # 1. The text may be a list that was pasted from Python.
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if isinstance(listed := ast.literal_eval(text), list | tuple) and all(isinstance(tag, str) for tag in listed):
            return [tag for name in listed for tag in _names(name.strip())]

    # 2. Try spaces as the separator, and then commas.
    bare = text.removeprefix("[").removesuffix("]").strip()
    for words in (bare.split(), re.split(r",\s+", bare)):
        if not all(word in PENN_MARKS or _TAG.fullmatch(word) for word in words):
            continue
        commas_alternate = len(words) % 2 == 1 and set(words[1::2]) == {","}
        if not commas_alternate:
            return words if PENN_MARKS.intersection(words) else _TAG.findall(text)
        if any(word.upper() in PENN_TAGS.keys() - TAGS.keys() for word in words[::2]):
            raise InputError(
                "A comma stands between every two tags. Write PUNCT for each that is a token, and drop the others."
            )
    return _TAG.findall(text)


def _apply(value: object, outline: Outline) -> object:
    """Add the tags to the outline's goal, and fix its length to their number."""
    if isinstance(value, list | tuple):
        names = [typed("A tag", tag, "NOUN") for tag in value]
    else:
        names = _names(typed("The tag sequence", value, _EXAMPLE))
    if not names:
        raise InputError(f"The tag sequence is empty. Write it as {_EXAMPLE}")
    check_token_count("The tag sequence", len(names))
    outline.goal = replace(outline.goal, tags=tuple(map(read_tag, names)))
    outline.fix_length(len(names), "tag sequence")
    return outline.goal.controls["pos"]


def _judge(clean: str, written: Written) -> Iterator[Verdict]:
    """Judge the share of the tokens that the tagger gives their wanted tag. VERB/AUX is met by either."""
    wanted = written.goal.tags
    found = tuple(written.analyser.tags([written.tokens])[0])
    pairs = zip(wanted, found, strict=True)
    right = tuple(position for position, (allowed, tag) in enumerate(pairs) if tag in allowed.split("/"))
    finding = f"{len(right)} of {len(wanted)} tags are as wanted."
    yield Verdict("pos", clean, written.analyser.tagger_name, len(right) / len(wanted), finding, right, found)


CONTROL = Control("Parts of speech", "tags", "a Universal POS tag a token", _EXAMPLE, _apply, _judge, steered=True)
