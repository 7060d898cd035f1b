"""A record: fields with their values, as people type them and as E2E writes them."""

import re

from softmask.support.errors import InputError, shown

_PAIR = re.compile(r"([^=:\[\]]+)(?:[=:]+([^=:\[\]]+)|\[([^=\[\]]+)\])")


def read_pairs(text: str) -> list[tuple[str, str]]:
    """`food=Japanese`, `food : Japanese` or `food[Japanese]`, with commas, semicolons or lines between pairs."""
    pairs = []
    for part in filter(None, map(str.strip, re.split(r"[,;|\n]|(?<=\])", text))):
        if not (match := _PAIR.fullmatch(part)) or not match[1].strip() or not (match[2] or match[3]).strip():
            raise InputError(
                f"{shown(part)} is not a field with its value. Write food=Japanese, with commas between pairs."
            )
        pairs.append((match[1].strip(), (match[2] or match[3]).strip()))
    return pairs
