"""Telling a name from an ordinary word that got its capital from a list's style or a phone's keyboard."""

import json
from collections.abc import Mapping, Sequence
from functools import cache

from softmask.controls.lists import Item
from softmask.support.files import ASSETS
from softmask.text.statistics import Occurrences
from softmask.text.tokens import lookup_form, typed_tokens

# A word that is this many times commoner in lower case, as "dog" is and "rose" is not, is hardly ever a name.
_HARDLY_A_NAME = 20


def _lowered(text: str) -> str:
    """Return a text with its first letter in lower case."""
    return text[0].lower() + text[1:]


@cache
def _everyday_words() -> dict[str, Occurrences]:
    """Return the word counts of the corpus of `english`. Unlike those of wordfreq, they keep each word's case."""
    stored = json.loads((ASSETS / "adapters" / "english" / "words.json").read_bytes())
    return {word: Occurrences(*seen) for word, seen in stored["occurrences"].items()}


def _lower_case_odds(item: Item, words: Mapping[str, Occurrences]) -> float:
    """Return how many times commoner an item's first word is without its capital, or 0 if the capital must stay."""
    has_one_capital = item.text[0].isupper() and _lowered(item.text).islower()
    if item.quoted or not has_one_capital:
        return 0
    first = lookup_form(typed_tokens(item.text)[0])
    if first not in words and _lowered(first) not in words:
        words = _everyday_words()
    with_capital = words[first].times if first in words else 1
    without = words[_lowered(first)].times if _lowered(first) in words else 0
    return without / with_capital


def without_stray_capitals(items: Sequence[Item], words: Mapping[str, Occurrences]) -> list[str]:
    """Return the items' texts, without the capitals that make no name. `words` are the counts of the model's corpus."""
    odds = [_lower_case_odds(item, words) for item in items]

    # 1. In "Dog, Park" each has a capital that it usually lacks, so that is the list's style.
    if len(items) > 1 and min(odds) > 1:
        return [_lowered(item.text) for item in items]

    # 2. Otherwise only a plainly ordinary word loses it: the first, or any if none was typed in lower case.
    all_have_capitals = not any(item.text[0].islower() for item in items)
    return [
        _lowered(item.text) if (number == 0 or all_have_capitals) and odds[number] >= _HARDLY_A_NAME else item.text
        for number, item in enumerate(items)
    ]
