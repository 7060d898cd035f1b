"""Parts of speech: a Universal POS tag for every token."""

import re
from collections.abc import Iterator
from dataclasses import replace

from softmask.base.errors import InputError
from softmask.controls.control import Control, Outline, Written, typed
from softmask.controls.verdict import Verdict
from softmask.syntax.labels import TAG_NAMES, read_tag
from softmask.text.tokens import check_token_count

_EXAMPLE = "DET PROPN AUX DET NOUN PUNCT"
_TWO_WORDS = "|".join(name.replace(" ", r"[ _-]") for name in TAG_NAMES if " " in name)
# Brackets, quotes and commas only separate, so that a pasted list reads like a plain one.
_TAG = re.compile(rf"(?:{_TWO_WORDS})\b|[^\s,;|\[\](){{}}'\"‘’“”]+", re.IGNORECASE)


def _apply(value: object, outline: Outline) -> object:
    if isinstance(value, list | tuple):
        names = [typed("A tag", tag, "NOUN") for tag in value]
    else:
        names = _TAG.findall(typed("The tag sequence", value, _EXAMPLE))
    if not names:
        raise InputError(f"The tag sequence is empty. Write it as {_EXAMPLE}")
    check_token_count("The tag sequence", len(names))
    outline.goal = replace(outline.goal, tags=tuple(map(read_tag, names)))
    outline.fix_length(len(names), "tag sequence")
    return outline.goal.controls["pos"]


def _judge(clean: str, written: Written) -> Iterator[Verdict]:
    wanted, found = written.goal.tags, tuple(written.analyser.tags([written.tokens])[0])
    right = tuple(position for position, pair in enumerate(zip(wanted, found, strict=True)) if pair[0] == pair[1])
    finding = f"{len(right)} of {len(wanted)} tags are as wanted."
    yield Verdict("pos", clean, written.analyser.tagger_name, len(right) / len(wanted), finding, right, found)


CONTROL = Control("Parts of speech", "tags", "a Universal POS tag a token", _EXAMPLE, _apply, _judge, steered=True)
