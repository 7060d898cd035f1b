"""The fields are what a corpus says about each of its texts, in its label columns or its records."""

import copy
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache

from softmask.support.errors import InputError
from softmask.text.records import read_pairs
from softmask.text.spacing import detokenize
from softmask.text.statistics import LEAST_TEXTS
from softmask.text.tokens import tokenize

MAX_FIELDS = 32
MAX_VALUES = 2000
# A column that nobody named counts as labels if it has few values, each of them short and in several texts.
_USUAL_VALUES = 50
_TEXTS_A_VALUE = 3
_MAX_LENGTH = 60
_DIFFUSION_LM_FIELDS = {"Type": "eatType", "price": "priceRange", "family friendly": "familyFriendly"}


@lru_cache(4096)
def _typable(text: str) -> str:
    """Return a name or a value as a user can type it in the control `content`, without what separates its parts.

    A spreadsheet's 5.0 becomes 5.
    """
    text = " ".join(re.sub(r"[,;|=:\[\]\0-\x1f\ud800-\udfff]", " ", unicodedata.normalize("NFC", text)).split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


@lru_cache(4096)
def _respaced(value: str) -> str:
    """Return a tokenised value with ordinary spacing, so that "£ 20 - 25" is "£20-25"."""
    return detokenize(tokenize(value))


@lru_cache(4096)
def record_pairs(record: str, tokenised: bool) -> list[tuple[str, str]] | None:
    """Return a record's pairs of a field and its value, or None if the text is no record.

    Diffusion-LM's `tokenised` records get E2E's own spelling back.
    """
    try:
        pairs = read_pairs(record)
    except InputError:
        return None
    return [(_DIFFUSION_LM_FIELDS.get(name, name), _respaced(value)) for name, value in pairs] if tokenised else pairs


class _Field:
    """One field of a corpus: its `values`, and in `codes` the number of each text's value, with 0 for none.

    Values that differ only in case or by a last full stop are one.
    """

    def __init__(self) -> None:
        self.values = [""]
        self.codes = array("H")
        self._known = {"": 0}
        # For each value's number, how many rows of the file have it.
        self.rows: Counter[int] = Counter()

    def put(self, texts: range, value: str) -> None:
        """Give a value to the `texts` of one row."""
        form = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        code = self._known.setdefault(form, len(self.values))
        if code == len(self.values):
            self.values.append(value)
        if len(self.codes) > texts.start:  # The row names this field twice, and the last value counts.
            self.rows[self.codes[-1]] -= 1
            del self.codes[texts.start :]
        self.codes.extend([0] * (texts.start - len(self.codes)) + [code] * len(texts))
        self.rows[code] += 1

    def shareable(self) -> "_Field":
        """Return a copy in which a value of only one row is empty."""
        shared = copy.copy(self)
        shared.values = [value if self.rows[code] >= LEAST_TEXTS else "" for code, value in enumerate(self.values)]
        return shared


class FieldTable:
    """The fields of a corpus, which are collected as its rows go by. Each takes two bytes a text.

    Without a list of the `wanted` fields, it keeps every one that looks like labels. `dropped` names those that had
    too many values or too long ones.
    """

    def __init__(self, wanted: Collection[str] | None) -> None:
        self._wanted = None if wanted is None else set(map(_typable, wanted))
        self._fields: dict[str, _Field] = {}
        self._recorded: set[str] = set()
        self.dropped: set[str] = set()

    def add(self, texts: range, pairs: Iterable[tuple[str, str]], recorded: bool) -> None:
        """Note the values of one row, which gave the `texts`. `recorded` ones come from a record, and are no guess."""
        for typed, value in pairs:
            name = _typable(typed)
            if name in self.dropped or not name or (self._wanted is not None and name not in self._wanted):
                continue
            if name not in self._fields:
                if len(self._fields) == MAX_FIELDS:
                    continue
                self._fields[name] = _Field()
                if recorded or self._wanted:
                    self._recorded.add(name)
            field = self._fields[name]
            field.put(texts, _typable(value[: _MAX_LENGTH + 1]))
            limit = MAX_VALUES if name in self._recorded else _USUAL_VALUES
            if len(field.values) > limit + 1 or len(field.values[-1]) > _MAX_LENGTH:
                self.dropped.add(name)
                del self._fields[name]

    def finish(self, texts: int, file: str) -> None:
        """Check that the wanted fields were found, and forget the columns that proved to be no labels."""
        if missing := (self._wanted or set()) - self._fields.keys():
            raise InputError(
                f"{file} has no field {min(missing)} with from 1 to {MAX_VALUES:,} values of at most {_MAX_LENGTH} "
                "characters. `softmask corpus` lists the columns and fields, in the spelling that --fields takes."
            )
        for name, field in list(self._fields.items()):
            count = len(field.values) - 1  # The empty value doesn't count.
            looks_like_labels = 2 <= count <= texts / _TEXTS_A_VALUE
            if name not in self._recorded and not looks_like_labels:
                del self._fields[name]
        self.dropped &= self._recorded

    def shareable(self) -> "FieldTable":
        """Return a copy without the values that only one row has, such as a person's name."""
        shared = copy.copy(self)
        shared._fields = {name: field.shareable() for name, field in self._fields.items()}
        return shared

    @property
    def values(self) -> dict[str, list[str]]:
        """The values of each field, in alphabetical order."""
        return {name: sorted(filter(None, field.values)) for name, field in self._fields.items() if any(field.values)}

    def record(self, text: int) -> dict[str, str]:
        """Return the value of each field that the text with this number has."""
        values = {
            name: field.values[field.codes[text]] for name, field in self._fields.items() if text < len(field.codes)
        }
        return {name: value for name, value in values.items() if value}
