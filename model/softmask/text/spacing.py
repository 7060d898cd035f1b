"""Joining tokens into text. Typed spacing stays, and rules space only the words that a model wrote."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from softmask.text.tokens import Slots, Token, as_token

_CLINGS_LEFT = re.compile(r"[.,;:!?%)\]}…”’।،؛؟]+|n['’]t|['’](s|re|ll|ve|d|m)|-\S*", re.IGNORECASE)
_CLINGS_RIGHT = re.compile(r"[£$€(\[{“‘¿¡]|\S*-")
# spaCy splits contractions that were typed without their apostrophe too.
_HALVES = re.compile(r"\w+ nt|(i|you|s?he|they|we|that|there|what|who) (m|ve|d|re|ll|s)|gon na|got ta", re.IGNORECASE)


class Clinging(NamedTuple):
    """Whether ordinary spacing joins a token to its neighbour on the `left`, and to the one on the `right`."""

    left: bool
    right: bool


def clinging(words: Sequence[str]) -> list[Clinging]:
    """Return how each word clings to its neighbours. A straight quote opens or closes by its place in the text."""
    found: list[Clinging] = []
    open_quotes: set[str] = set()
    for index, token in enumerate(map(as_token, words)):
        left = bool(_CLINGS_LEFT.fullmatch(token))
        right = bool(_CLINGS_RIGHT.fullmatch(token))
        if token in ("'", '"'):
            if token.before is None:
                # A quote with no partner to come is a closing one or a possessive: "The Wrestlers' food".
                right = token not in open_quotes and token in words[index + 1 :]
            else:
                right = not token.after and (index == 0 or bool(token.before) or found[-1].right)
            left = not right
            open_quotes = open_quotes | {token} if right else open_quotes - {token}
        elif token == "-" and token.before:  # A dash, and no hyphen.
            right = False
        left = left or bool(index and _HALVES.fullmatch(f"{words[index - 1]} {token}"))
        found.append(Clinging(left, right))
    return found


def would_merge(left: str, right: str) -> bool:
    """Tell whether two tokens would read as one word with no space between them. The halves of "isn't" may merge."""
    return left[-1].isalnum() and right[0].isalnum() and not _CLINGS_LEFT.fullmatch(right)


def _space(left: Token, right: Token, left_clings: bool, right_clings: bool) -> str:
    """Return the space between two neighbours, given whether ordinary spacing joins each to the other."""
    left_is_typed = left.after is not None
    right_is_typed = right.before is not None and right.after is not None

    # 1. Both were typed, side by side.
    if left.after is not None and left.after == right.before and right_is_typed:
        return left.after

    # 2. A model wrote both. If it wrote pieces, it chose the space too.
    if not (left_is_typed or right_is_typed):
        if right.before is not None:
            return right.before
        return "" if left_clings or right_clings else " "

    # 3. Whatever was typed there stays, unless it is one plain space or would make one word of two.
    typed = [left.after, right.before if right_is_typed else None]
    space = max((side for side in typed if side not in (None, " ")), key=lambda side: len(side or ""), default=None)

    # 4. One typed space is soft: a written word may take it away, as a full stop does.
    if space is None and right_is_typed:
        space = "" if left_clings and not left_is_typed else " "
    elif space is None:
        space = right.before if right.before is not None else "" if right_clings else " "
    return " " if not space and would_merge(left, right) else space


def spaces(slots: Slots) -> list[str]:
    """Return the white space before, between and after the tokens: one more than there are. None is some word."""
    tokens = [as_token(slot or "word") for slot in slots]
    if not tokens:
        return [""]
    clings = clinging(tokens)
    inner = [_space(tokens[at - 1], tokens[at], clings[at - 1].right, clings[at].left) for at in range(1, len(tokens))]
    starts_as_typed = tokens[0].after is not None
    return [(starts_as_typed and tokens[0].before) or "", *inner, tokens[-1].after or ""]


def space_between(left: str | None, right: str | None) -> str:
    """Return the white space between two neighbours. Only `spaces` can tell which straight quotes are a pair."""
    return spaces([left, right])[1]


def detokenize(tokens: Sequence[str]) -> str:
    """Join tokens. Typed ones come back exactly as typed, and rules space only the words that a model wrote."""
    start, *following = spaces(tokens)
    return start + "".join(as_token(token).typed + space for token, space in zip(tokens, following, strict=True))
