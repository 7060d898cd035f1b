"""The control `rewrite` noises a text part of the way and denoises it again. `strength` and `lock` adjust it.

The text's important words turn into noise first, so they are the ones that come back changed.
"""

from collections.abc import Iterator, Sequence

from softmask.controls.avoid import clean_list, folded, listed_words
from softmask.controls.control import Control, Outline, Written
from softmask.controls.verdict import Verdict
from softmask.support.errors import InputError, number, shown
from softmask.text.tokens import checked_text, rejoined, typed_tokens

DEFAULT_STRENGTH = 0.4
_LOCK_EXAMPLE = "sister, yesterday"


def _apply(value: object, outline: Outline) -> object:
    """Make the text the outline's source, and fix the length to its own."""
    outline.exclude("rewrite", "template", "complete", "keywords")
    text = checked_text("The text to rewrite", value)
    tokens: Sequence[str] = typed_tokens(text)
    outline.source = rejoined(tokens, outline.known.__contains__)
    outline.strength = DEFAULT_STRENGTH
    outline.check_size(len(outline.source), "text to rewrite")
    outline.fix_length(len(outline.source), "text to rewrite")
    return text


def _apply_strength(value: object, outline: Outline) -> object:
    """Set how far the source is noised. At 0, all its words are given."""
    if not outline.source:
        raise InputError("A strength says how far to noise a text. Give a text to rewrite too.")
    outline.strength = number("The strength", value, 0, 1)
    if not outline.strength:
        outline.words = outline.filled(outline.source).words
    return outline.strength


def _apply_lock(value: object, outline: Outline) -> object:
    """Mark the positions of the source whose words must stay."""
    words = listed_words("The list of locked words", value, outline, _LOCK_EXAMPLE)
    if words and not outline.source:
        raise InputError("A locked word stays as it is in a rewrite. Give a text to rewrite too.")
    source = [*map(folded, outline.source)]
    for word in words:
        if folded(word) not in source:
            raise InputError(f"{shown(word)} can't be locked, since it is not in the text to rewrite.")
    locked = set(map(folded, words))
    outline.locked = frozenset(position for position, word in enumerate(source) if word in locked)
    return clean_list(words)


def _judge(text: str, written: Written) -> Iterator[Verdict]:
    """Judge whether the text changed. A rewrite that gives it back is a miss, unless the strength was 0."""
    source = written.source or typed_tokens(text)
    tokens = written.tokens
    changed = tuple(position for position, (old, new) in enumerate(zip(source, tokens, strict=True)) if old != new)
    finding = f"{len(tokens) - len(changed)} of {len(tokens)} tokens stayed."
    met = bool(changed) == (written.asked.get("strength") != 0)
    yield Verdict("rewrite", text, "comparing the tokens", float(met), finding, changed)


_HELP = "noise this text part of the way, and write it again at the same length"
CONTROL = Control("Rewrite", "a text to rewrite", _HELP, "My sister bought a new bicycle yesterday.", _apply, _judge)
_STRENGTH_HELP = "how far the text to rewrite is noised, from 0 (not at all) to 1 (wholly)"
STRENGTH = Control("Strength", "a strength", _STRENGTH_HELP, DEFAULT_STRENGTH, _apply_strength, part_of="rewrite")
_LOCK_HELP = "words of the text to rewrite, with commas between them, that must stay"
LOCK = Control("Lock", "locked words", _LOCK_HELP, _LOCK_EXAMPLE, _apply_lock, part_of="rewrite")
