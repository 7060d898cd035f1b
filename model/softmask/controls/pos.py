"""Parts of speech: a Universal POS tag for every token."""

import re
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from softmask.base.errors import InputError
from softmask.controls.control import Outline, typed
from softmask.controls.verdict import Verdict
from softmask.syntax.labels import TAG_NAMES, read_tag
from softmask.text.tokens import check_token_count

_EXAMPLE = "DET PROPN AUX DET NOUN PUNCT"
_TWO_WORDS = "|".join(name.replace(" ", r"[ _-]") for name in TAG_NAMES if " " in name)
# Brackets, quotes and commas only separate, so that a pasted list reads like a plain one.
_TAG = re.compile(rf"(?:{_TWO_WORDS})\b|[^\s,;|\[\](){{}}'\"‘’“”]+", re.IGNORECASE)


@dataclass(frozen=True)
class Pos:
    """Typed as text, or listed."""

    name: ClassVar[str] = "pos"
    tags: tuple[str, ...]

    @classmethod
    def parse(cls, value: object) -> Self:
        if isinstance(value, list | tuple):
            names = [typed("A tag", tag, "NOUN") for tag in value]
        else:
            names = _TAG.findall(typed("The tag sequence", value, _EXAMPLE))
        if not names:
            raise InputError(f"The tag sequence is empty. Write it as {_EXAMPLE}")
        check_token_count("The tag sequence", len(names))
        return cls(tuple(map(read_tag, names)))

    def shape(self, outline: Outline) -> None:
        outline.fix_length(len(self.tags), "tag sequence")
        outline.goal = replace(outline.goal, tags=self.tags)


def judge_tags(wanted: tuple[str, ...], found: list[str], judge: str) -> Verdict:
    right = tuple(position for position, pair in enumerate(zip(wanted, found, strict=True)) if pair[0] == pair[1])
    finding = f"{len(right)} of {len(wanted)} tags are as wanted."
    return Verdict(Pos.name, " ".join(wanted), judge, len(right) / len(wanted), finding, right, tags=tuple(found))
