"""Giving the words that a model wrote the spacing that was typed in their places."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from softmask.text.spacing import spaces, would_merge
from softmask.text.tokens import Slots, Token, as_token, lookup_form


class Layout(list[str | None]):
    """A list of given words, with None for each blank.

    A given word remembers the space around it, but a blank can't. So `breaks` has the line breaks and other unusual
    white space between two blanks, by the position of the second. `gaps` are the blanks that stand in a gap.
    """

    def __init__(self, slots: Iterable[str | None] = (), breaks: Mapping[int, str] | None = None) -> None:
        super().__init__(slots)
        self.breaks = dict(breaks or {})
        self.gaps: set[int] = set()


def blanked(tokens: Sequence[str], positions: set[int]) -> Layout:
    """Return the tokens with a blank at each of `positions`, and with their spacing."""
    around = spaces(tokens)
    slots = [None if at in positions else token for at, token in enumerate(tokens)]
    return Layout(slots, {at: around[at] for at in positions if at - 1 in positions and around[at] not in ("", " ")})


def breaks_of(slots: Slots) -> dict[int, str]:
    """Return the `breaks` of a layout. Any other list of slots has none."""
    return slots.breaks if isinstance(slots, Layout) else {}


def _with_spaces(words: Sequence[str], around: Sequence[str]) -> list[str]:
    """Return the words as tokens that have the white space `around` them."""
    return [as_token(word).spaced(*sides) for word, sides in zip(words, pairwise(around), strict=True)]


def _is_word(token: str) -> bool:
    """Tell whether a token is a word or a number, and not a mark."""
    return token[0].isalnum()


def _rewritten(words: Sequence[str], source: Sequence[str]) -> list[str]:
    """Return a rewrite with its kept words as typed, and with the typed spacing wherever that still reads right."""
    kept = [lookup_form(word) == lookup_form(old) for word, old in zip(words, source, strict=True)]
    tokens = [old if same else word for word, old, same in zip(words, source, kept, strict=True)]
    # A word that replaces a word can stand as close to a mark as the old one did.
    alike = [same or (_is_word(new) and _is_word(old)) for new, old, same in zip(tokens, source, kept, strict=True)]

    around = spaces(source)
    beside_typed = spaces(tokens)
    ordinary = spaces([str(token) if same else token for token, same in zip(tokens, kept, strict=True)])
    for at in range(1, len(tokens)):
        if kept[at - 1] and kept[at]:
            continue
        merges = would_merge(tokens[at - 1], tokens[at])
        if around[at] == " ":
            around[at] = beside_typed[at]
        elif around[at] == "" and merges:
            around[at] = " "
        elif around[at] == "" and not (alike[at - 1] and alike[at]):
            around[at] = ordinary[at]
    return _with_spaces(tokens, around)


def as_typed(words: Sequence[str], source: Sequence[str], breaks: Mapping[int, str]) -> list[str]:
    """Return a model's `words` with what was typed in their places: a rewrite's `source`, or a layout's `breaks`."""
    if source:
        return _rewritten(words, source)
    tokens = list(words)
    for at, space in breaks.items():
        tokens[at] = Token(tokens[at], before=space)
    return tokens
