"""The control `keywords` lists words or phrases that must all stand in the text. The model chooses where."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, groupby

import numpy as np

from softmask.controls.capitals import without_stray_capitals
from softmask.controls.control import Control, Outline, Reader, Written, typed
from softmask.controls.lists import read_list
from softmask.controls.verdict import Verdict
from softmask.support.errors import InputError, shown
from softmask.text.spacing import detokenize
from softmask.text.statistics import Occurrences
from softmask.text.tokens import SENTENCE_ENDS, Slots, Token, as_token, checked_text, typed_tokens

MAX_KEYWORDS = 5
_EXAMPLE = "dog, park"
# A sentence reads well with this many other tokens for each keyword, and as many again.
_TOKENS_BETWEEN = 2
# A keyword's place is drawn by its probability there, to this power.
_SHARPNESS = 2


def _capital(phrase: Sequence[str]) -> list[str]:
    """Return a phrase as it is written at the start of a sentence."""
    first = as_token(phrase[0])
    if first.islower():
        first = Token(first.capitalize(), first.before, first.after, first.typed.capitalize())
    return [first, *phrase[1:]]


def _find(phrase: Sequence[str], slots: Slots) -> range | None:
    """Return where a phrase first stands among the slots, or None. It may have a capital where a sentence starts."""
    for start in range(len(slots)):
        opens = start == 0 or slots[start - 1] in SENTENCE_ENDS
        there = list(slots[start : start + len(phrase)])
        if there == list(phrase) or (opens and there == _capital(phrase)):
            return range(start, start + len(phrase))
    return None


def _with(slots: Slots, start: int, phrase: Sequence[str]) -> Slots:
    """Return the slots with a phrase at `start`. It keeps its own spacing, and has a soft space on each side."""
    end = start + len(phrase)
    tokens = [as_token(word) for word in (phrase if start else _capital(phrase))]
    tokens[0] = tokens[0].spaced(before=" " if start else "")
    tokens[-1] = tokens[-1].spaced(after=" " if end < len(slots) else "")
    return [*slots[:start], *tokens, *slots[end:]]


def _runs(slots: Slots) -> tuple[int, ...]:
    """Return the length of each stretch of free positions."""
    return tuple(len(list(stretch)) for is_given, stretch in groupby(slots, bool) if not is_given)


def _fits(sizes: Sequence[int], runs: tuple[int, ...]) -> bool:
    """Tell whether phrases of these `sizes` can all be put into free stretches whose lengths are `runs`."""
    if not sizes:
        return True
    size, *others = sizes
    # Stretches of one length are alike, so only one of them is tried.
    roomy = {run: number for number, run in enumerate(runs) if run >= size}
    return any(_fits(others, (*runs[:number], run - size, *runs[number + 1 :])) for run, number in roomy.items())


def _missing(phrases: Sequence[Sequence[str]], slots: Slots) -> list[Sequence[str]]:
    """Return the phrases that aren't among the slots yet, or raise an error if there is no room for them."""
    missing = [phrase for phrase in phrases if not _find(phrase, slots)]
    if not _fits([*map(len, missing)], _runs(slots)):
        listed = ", ".join(shown(detokenize(phrase)) for phrase in missing)
        raise InputError(f"The keywords {listed} don't fit between the given words. Leave more room, or ask for fewer.")
    return missing


def _options(phrase: Sequence[str], slots: Slots, later: Sequence[Sequence[str]]) -> Iterator[tuple[range, Slots]]:
    """Yield each free span for a phrase that leaves room for the `later` ones, and the slots with the phrase there."""
    for start in range(len(slots) - len(phrase) + 1):
        span = range(start, start + len(phrase))
        option = _with(slots, start, phrase)
        if not any(slots[at] for at in span) and _fits([*map(len, later)], _runs(option)):
            yield span, option


def _place(
    phrases: Sequence[Sequence[str]], sentences: Sequence[Slots], reader: Reader, randoms: Sequence[np.random.Generator]
) -> list[Slots]:
    """Put the phrases into each sentence one by one, where the model expects them beside those already there."""
    words = list(dict.fromkeys(word for phrase in phrases for word in (*phrase, *_capital(phrase))))
    placed = list(sentences)
    waiting = [_missing(phrases, slots) for slots in sentences]
    for own, random in zip(waiting, randoms, strict=True):
        random.shuffle(own)

    while any(waiting):
        for row, logs in enumerate(reader.logs(placed, words)):
            if not waiting[row]:
                continue
            phrase = waiting[row].pop()
            options = []
            scores = []
            for span, option in _options(phrase, placed[row], waiting[row]):
                options.append(option)
                scores.append(_SHARPNESS * np.mean([logs[at, words.index(str(option[at]))] for at in span]))
            # The largest of the scores plus Gumbel noise is a draw from their softmax.
            placed[row] = options[int(np.argmax(scores + randoms[row].gumbel(size=len(scores))))]
    return placed


def _read(texts: Sequence[str], words: Mapping[str, Occurrences]) -> list[str]:
    """Return the keywords that the texts list, each once."""
    return list(dict.fromkeys(without_stray_capitals(read_list(texts), words)))


def _clean(names: list[str], words: Mapping[str, Occurrences]) -> list[str]:
    """Return the keywords in a form that is read as the same ones again, also from a link: in quotes, if need be."""
    if _read(names, words) == _read([", ".join(names)], words) == names:
        return names
    return [f'"{name}"' for name in names]


def _apply(value: object, outline: Outline) -> object:
    """Add the keywords to the outline. They may be typed with commas between them, or given as a list."""
    listed = value if isinstance(value, list | tuple) else [value]
    texts = [checked_text("The list of keywords", typed("The list of keywords", text, _EXAMPLE)) for text in listed]
    names = _read(texts, outline.known)
    if len(names) > MAX_KEYWORDS or (listed and not names):
        raise InputError(f"Give from 1 to {MAX_KEYWORDS} keywords, not {len(names)}, as in {_EXAMPLE}")
    phrases = [*map(typed_tokens, names)]
    if outline.words:
        _missing(phrases, outline.slots)
    elif phrases:
        # Beside a text with gaps, the shortest length has one token a gap.
        around = outline.shortest - 1 if outline.frame else 0
        outline.need_length(around + sum(map(len, phrases)), "list of keywords")
        stretches = len(phrases) if outline.frame else len(phrases) + 1
        outline.roomy = outline.shortest + _TOKENS_BETWEEN * stretches
    outline.unplaced = [*outline.unplaced, *chain(*phrases)]
    outline.place = partial(_place, phrases) if phrases else None
    return _clean(names, outline.known)


def _judge(clean: Sequence[str], written: Written) -> Iterator[Verdict]:
    """Judge whether each keyword stands in the text as whole words."""
    for name, _ in read_list(clean):
        place = _find(typed_tokens(name), written.tokens)
        finding = f"It starts at token {place.start + 1}." if place else "It is not there."
        yield Verdict("keywords", name, "whole-word matching", float(bool(place)), finding, tuple(place or ()))


_HELP = f"up to {MAX_KEYWORDS} words or phrases, with commas between them, that the model puts where they fit"
CONTROL = Control("Keywords", "keywords", _HELP, _EXAMPLE, _apply, _judge)
