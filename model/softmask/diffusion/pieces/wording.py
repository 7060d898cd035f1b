"""From the pieces that a run holds to the words that people see."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, groupby

import regex

from softmask.diffusion.alphabet import Blueprint
from softmask.diffusion.recording import Word
from softmask.text.pieces import Pieces
from softmask.text.tokens import Token, lookup_form, typed_tokens

_CHUNK = regex.compile(r"(\s*)(\S+)")


@lru_cache(50_000)
def _tokens(chunk: str) -> tuple[str, ...]:
    """Split a text without spaces as a typed one would be."""
    return tuple(token.typed for token in typed_tokens(chunk)) or (chunk,)


def _stretch_words(pieces: Pieces, plan: Blueprint, ids: Sequence[int], positions: Sequence[int]) -> Iterator[Word]:
    """Yield the words that the pieces at some neighbouring `positions` spell. A piece may end one and begin another."""
    spellings = [pieces.spellings[ids[position]] for position in positions]
    ends = list(accumulate(map(len, spellings)))
    starts = [0, *ends[:-1]]
    for chunk in _CHUNK.finditer("".join(spellings)):
        before = "\n" if "\n" in chunk[1] else chunk[1]
        start = chunk.start()
        end = chunk.start(2)
        for token in _tokens(chunk[2]):
            end += len(token)
            own = tuple(
                at for at, first, last in zip(positions, starts, ends, strict=True) if first < end and last > start
            )
            yield Word(Token(token, before) if pieces.keeps_spaces else token, plan.positions[own[0]].slot, own)
            before = ""
            start = end


def _with_whole_negations(words: list[Word]) -> list[Word]:
    """Move the n of don|'t where one position is one word, since people's tokens are do|n't."""
    for at in range(1, len(words)):
        host, negation = words[at - 1 : at + 1]
        is_negation = negation.token == "'t" if negation.positions else lookup_form(negation.token) == "n't"
        if is_negation and host.positions and len(host.token) > 1 and host.token.endswith("n"):
            words[at - 1] = host._replace(token=host.token[:-1])
            words[at] = negation._replace(token="n't") if negation.positions else negation
    return words


def _whole_word(pieces: Pieces, ids: Sequence[int], positions: Sequence[int]) -> str:
    """Return the word at one slot. A straight quote keeps its space, which tells whether it opens or closes."""
    word = spelled(pieces, ids, positions)
    if word not in ("'", '"') or not pieces.keeps_spaces:
        return word
    return Token(word, " " if pieces.spellings[ids[positions[0]]].startswith(" ") else "")


def words_of(pieces: Pieces, plan: Blueprint, ids: Sequence[int], hidden: Sequence[bool] | None = None) -> list[Word]:
    """Return the words of a text whose positions hold `ids`.

    It isn't known yet which word a `hidden` piece of a stretch will belong to, so it stands as a word of its own.
    """
    of_slot: dict[int, list[int]] = {}
    for number, position in enumerate(plan.positions):
        of_slot.setdefault(position.slot, []).append(number)

    def joins(slot: int) -> bool:
        """Tell whether a slot is read together with its neighbours of that kind."""
        if slot not in plan.loose or plan.slots[slot] is not None:
            return False
        return not (hidden and hidden[of_slot[slot][0]])

    words: list[Word] = []
    for is_stretch, slots in groupby(range(len(plan.slots)), joins):
        if is_stretch:
            words += _stretch_words(pieces, plan, ids, [of_slot[slot][0] for slot in slots])
            continue
        for slot in slots:
            if (given := plan.slots[slot]) is not None:
                words.append(Word(given, slot))
            else:
                words.append(Word(_whole_word(pieces, ids, of_slot[slot]), slot, tuple(of_slot[slot])))
    return _with_whole_negations(words)


def spelled(pieces: Pieces, ids: Sequence[int], positions: Sequence[int]) -> str:
    """Return what the pieces at some positions spell, without white space. A line break alone is shown as ↵."""
    return "".join("".join(pieces.spellings[ids[position]] for position in positions).split()) or "↵"
