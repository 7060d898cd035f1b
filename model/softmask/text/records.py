"""Reading a record, which is some fields with their values, as people type it and as E2E writes it."""

import re

from softmask.support.errors import InputError, shown

_PAIR = re.compile(r"([^=:\[\]]+)(?:[=:]+([^=:\[\]]+)|\[([^=\[\]]+)\])")


def read_pairs(text: str) -> list[tuple[str, str]]:
    """Return the pairs of a field and its value in a typed record.

    A pair is `food=Japanese`, `food : Japanese` or `food[Japanese]`. Commas, semicolons or lines stand between pairs.
    """
    pairs = []
    for part in filter(None, map(str.strip, re.split(r"[,;|\n]|(?<=\])", text))):
        if not (match := _PAIR.fullmatch(part)) or not match[1].strip() or not (match[2] or match[3]).strip():
            raise InputError(
                f"{shown(part)} is not a field with its value. Write food=Japanese, with commas between pairs."
            )
        pairs.append((match[1].strip(), (match[2] or match[3]).strip()))
    return pairs
