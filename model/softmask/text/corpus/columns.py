"""Which column of a corpus holds the texts, and which the records."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from statistics import fmean

from softmask.base.errors import InputError, as_meant, plain, shown
from softmask.text.corpus.rows import Row, Sheet

# These two names settle the matter. The others only help to find the header.
_TEXT_NAMES = ("ref", "text")
HEADER_NAMES = {
    *_TEXT_NAMES,
    *("texts", "texte", "texto", "testo", "sentence", "sentences", "review", "reviews", "reviewtext", "comment"),
    *("comments", "body", "content", "message", "description", "tweet", "utterance", "caption", "mr", "label", "id"),
}
_RECORD_NAMES = ("mr", "meaningrepresentation")
_TOKEN_NAMES = ("tokens", "words")
_LABEL = re.compile(r"[\w-]{1,20}")
_RECORD = re.compile(r"([^\[\]]{1,60}\[[^\[\]]+\])+")
_SAMPLE_ROWS, _PROSE_WORDS = 2000, 3


def _flat(cells: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """An object inside a JSON row gives columns such as `review.text`. Deeper objects and most lists give none."""
    for name, value in cells.items():
        if isinstance(value, str):
            yield prefix + name, value
        elif isinstance(value, int | float) and value == value:  # pandas writes NaN for a missing value.
            yield prefix + name, str(value).lower()
        elif isinstance(value, dict) and not prefix:
            yield from _flat(value, name + ".")
        elif isinstance(value, list) and plain(name) in _TOKEN_NAMES and all(isinstance(one, str) for one in value):
            written = any(isinstance(other, str) and " " in other for other in cells.values())
            yield from () if written else [(prefix + name, " ".join(value))]


class Columns:
    """A sheet's columns, as its first rows show them. JSON keys that differ only in case are one column."""

    def __init__(self, sheet: Sheet, file: str) -> None:
        self._sheet, self._file = sheet, file
        self._spellings: dict[str, str] = {}
        self._values: dict[str, list[str]] = {name: [] for name in sheet.columns}
        for row in islice(sheet.rows(), _SAMPLE_ROWS):
            for name, value in self.cells(row).items():
                self._values.setdefault(name, []).extend([value] if value.strip() else [])

    @property
    def names(self) -> list[str]:
        return list(self._values)

    def cells(self, row: Row) -> dict[str, str]:
        if self._sheet.columns:
            return dict(_flat(row.cells))
        return {self._spellings.setdefault(name.strip().lower(), name.strip()): text for name, text in _flat(row.cells)}

    def named(self, typed: str) -> str:
        """A column by its name in any case, or by its number from 1."""
        if typed not in self._values and typed.isdecimal() and len(typed) < 6 and 0 < int(typed) <= len(self._values):
            return self.names[int(typed) - 1]
        return as_meant(f"a column of {self._file}", typed, self.names)

    def record(self) -> str | None:
        for name, values in self._values.items():
            if plain(name) in _RECORD_NAMES or (values and all(map(_RECORD.fullmatch, values[:50]))):
                return name
        return None

    def text(self) -> str:
        """The only column that can be the text. Where there are several, the user must say."""
        for name in (name for wanted in _TEXT_NAMES for name in self._values if plain(name) == wanted):
            # "ref" is also what people call a reference number.
            if plain(name) == "text" or any(" " in value for value in self._values[name]):
                return name
        record = self.record()
        words = {
            name: fmean(sum(any(map(str.isalpha, word)) for word in value.split()[:100]) for value in values)
            for name, values in self._values.items()
            if values and name != record
        }
        ended = {name: fmean(value.rstrip()[-1] in ".?!" for value in self._values[name]) for name in words}
        prose = [name for name, count in words.items() if count >= _PROSE_WORDS or (count > 1 and ended[name] > 0.8)]
        varied = [name for name in words if len(set(self._values[name])) > len(self._values[name]) / 5]
        # Very short texts, or texts without spaces, are told from labels by their variety.
        possible = varied if len(self._values) > 1 else words
        brief = [name for name in possible if words[name] > 0.8 * max(words.values())]
        found = [name for name in prose if name in varied] or prose or brief
        if not found:
            columns = f" Its columns are {', '.join(self.names[:20])}." if self.names else ""
            raise InputError(f"{self._file}, read as {self._sheet.layout}, holds no text.{columns}")
        if len(found) > 1:
            listed = ", ".join(f"{name} ({shown(self._values[name][0], 30)})" for name in found[:8])
            raise InputError(
                f"{self._file} has {len(found)} columns that could hold the texts: {listed}. "
                f"Choose one, as in --column {shown(found[0])}."
            )
        values = self._values[found[0]]
        if all(map(_LABEL.fullmatch, values)) and len(set(values)) <= len(values) / 2:
            raise InputError(
                f"{self._file} holds no text, only labels such as {shown(values[0])}. "
                f"If those are the texts, say --column {shown(found[0])}."
            )
        return found[0]
