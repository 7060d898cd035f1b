"""A text with holes, as the pieces that a pretrained base reads."""

from bisect import bisect_right
from collections.abc import Container, Mapping, Sequence
from itertools import groupby

from softmask.diffusion.alphabet import Blueprint, Place
from softmask.diffusion.pieces.spelling import CONTRACTED, NO_CONTINUATION, NO_WHOLE_WORD, Sort
from softmask.text.pieces import Pieces, normal_space
from softmask.text.spacing import spaces
from softmask.text.tokens import Slots, lookup_form

# Only this many characters of a given word are read, so that no text is too long for the base by a few odd words.
_LONGEST_WORD = 24


def _given_pieces(pieces: Pieces, words: Sequence[str], before: Sequence[str]) -> tuple[list[int], list[int]]:
    """Return the pieces of some neighbouring words with the space `before` each, and the first piece of each word."""
    text = ""
    starts = []
    for word, space in zip(words, before, strict=True):
        spelled = lookup_form(word)[:_LONGEST_WORD]
        if not text and spelled == "n't":  # The base splits "don't" after the n, so the n is left to the hole.
            spelled = "'t"
        starts.append(len(text) + len(space))
        text += space + spelled
    split = pieces.split(text)
    ids = split.ids or [pieces.end]
    return ids, [min(bisect_right(split.ends, start), len(ids) - 1) for start in starts]


def _at_start(slots: Slots, slot: int, space: str) -> Sort:
    """Return the sorts that can't begin a hole. What is written never makes a given word longer."""
    if slot and slots[slot - 1] is None:
        return Sort(0)
    if space == " ":
        return Sort.BARE | Sort.NOT
    return CONTRACTED


def _in_stretch(slots: Slots, loose: Container[int], slot: int, space: str, has_lines: bool) -> Sort:
    """Return the sorts that a loose slot can't hold. Only a text with lines gets more of them, and none at its end."""
    forbidden = _at_start(slots, slot, space)
    if slot and slots[slot - 1] is None and slot - 1 not in loose:
        forbidden |= Sort.BARE | Sort.NOT
    if not has_lines or slot + 1 not in loose:
        forbidden |= Sort.BREAK
    return forbidden


def _in_word(slots: Slots, slot: int, space: str, size: int | None) -> list[Sort]:
    """Return the sorts that each piece of one word can't hold. Without a `size`, it is a common word of one piece."""
    first = NO_WHOLE_WORD
    if size and (size > 1 or None not in slots[slot + 1 : slot + 2]):
        first &= ~Sort.START
    if space != " " and (space or slots[slot - 1] is not None):
        first &= ~Sort.BARE
    first |= _at_start(slots, slot, space)
    if not size or size == 1:
        return [first]
    return [first | Sort.MARK | CONTRACTED, *[NO_CONTINUATION] * (size - 1)]


def blueprint(
    pieces: Pieces,
    slots: Slots,
    *,
    loose: Container[int] = (),
    sizes: Mapping[int, int] | None = None,
    breaks: Mapping[int, str] | None = None,
    with_given: bool = False,
) -> Blueprint:
    """Lay out the `slots` as pieces.

    `sizes` has the number of pieces of some blanks, and `breaks` the line breaks between two holes. A given word is
    only context, unless `with_given` asks for a position at its first piece.
    """
    before = [normal_space((breaks or {}).get(slot, space)) for slot, space in enumerate(spaces(slots)[:-1])]
    before[0] = " "
    has_lines = "\n" in before
    ids = [pieces.start]
    positions = []

    for is_given, some in groupby(range(len(slots)), lambda slot: slots[slot] is not None):
        stretch = list(some)
        if is_given:
            words = [str(slots[slot]) for slot in stretch]
            own, firsts = _given_pieces(pieces, words, [before[slot] for slot in stretch])
            if with_given:
                positions += [Place(slot, len(ids) + first) for slot, first in zip(stretch, firsts, strict=True)]
            ids += own
            continue
        for slot in stretch:
            if before[slot] == "\n":
                ids += pieces.split("\n").ids
            if slot in loose:
                rules = [_in_stretch(slots, loose, slot, before[slot], has_lines)]
            else:
                rules = _in_word(slots, slot, before[slot], (sizes or {}).get(slot))
            for forbidden in rules:
                positions.append(Place(slot, len(ids), forbidden))
                ids.append(pieces.mask)
    return Blueprint(slots, loose, [*ids, pieces.end], positions)
