"""Finding the column of a corpus that holds the texts, and the one that holds the records."""

import re
from itertools import islice
from statistics import fmean

import regex

from softmask.support.errors import InputError, as_meant, bare_letters, shown
from softmask.text.corpus.nesting import Cell, flat_cells, values_in
from softmask.text.corpus.rows import Row, Sheet

# These names help to find a table's header. They don't choose its column of texts.
HEADER_NAMES = {
    *("ref", "text", "texts", "texte", "texto", "testo", "sentence", "sentences", "review", "reviews", "reviewtext"),
    *("comment", "comments", "body", "content", "message", "description", "tweet", "utterance", "caption"),
    *("mr", "label", "id"),
}
_RECORD_NAMES = ("mr", "meaningrepresentation")
_RECORD = re.compile(r"([^\[\]]{1,60}\[[^\[\]]+\])+")
_SENTENCE_END = regex.compile(r"\p{L}\p{Sentence_Terminal}")
_SAMPLE_ROWS = 2000
_SENTENCE_WORDS = 3
# A column may hold the texts if this share of its values look like sentences. A low bar makes doubt a question.
_SENTENCE_SHARE = 0.25
_LISTED = 20
# A column holds records if this many of its first values look like one.
_RECORDS_TO_TELL = 50
_MOST_DIGITS = 5


def _is_like_a_sentence(value: str) -> bool:
    """Return whether a value has three words, or ends with a word and a mark such as a full stop."""
    words = [word for word in value[:1000].split() if any(map(str.isalpha, word))]
    return len(words) >= _SENTENCE_WORDS or bool(_SENTENCE_END.fullmatch(value.rstrip()[-2:]))


class Columns:
    """The columns of a sheet, as its first rows show them. JSON keys that differ only in case are one column."""

    def __init__(self, sheet: Sheet, file: str) -> None:
        self._sheet = sheet
        self._file = file
        self._spellings: dict[str, str] = {}
        self._values: dict[str, list[str]] = {name: [] for name in sheet.columns}
        for row in islice(sheet.rows(), _SAMPLE_ROWS):
            for name, cell in self.cells(row).items():
                filled = filter(str.strip, values_in(cell))
                self._values.setdefault(name, []).extend(islice(filled, _SAMPLE_ROWS))

    @property
    def names(self) -> list[str]:
        """The names of the columns, in the order in which they first appear."""
        return list(self._values)

    def sample(self, name: str) -> list[str]:
        """Return a column's values in the first rows."""
        return self._values[name]

    def cells(self, row: Row) -> dict[str, Cell]:
        """Return a row's cells by the names of their columns. A nested JSON value is named by its path."""
        if self._sheet.columns:
            return {name: str(cell) for name, cell in row.cells.items()}
        cells = flat_cells(row.cells).items()
        return {self._spellings.setdefault(name.strip().lower(), name.strip()): cell for name, cell in cells}

    def named(self, typed: str) -> str:
        """Return a column by its name in any case, or by its number from 1."""
        is_number = typed not in self._values and typed.isdecimal() and len(typed) <= _MOST_DIGITS
        if is_number and 1 <= int(typed) <= len(self._values):
            return self.names[int(typed) - 1]
        return as_meant(f"a column of {self._file}", typed, self.names)

    def record(self) -> str | None:
        """Return the column of records such as `name[Zizzi], food[French]`, if there is one."""
        for name, values in self._values.items():
            looks_like_records = values and all(map(_RECORD.fullmatch, values[:_RECORDS_TO_TELL]))
            if bare_letters(name) in _RECORD_NAMES or looks_like_records:
                return name
        return None

    def text(self) -> str:
        """Return the column named `ref` or `text`, or else the only one of sentences. Otherwise the user must say."""
        record = self.record()
        filled = {name: values for name, values in self._values.items() if name != record and values}
        prose = [name for name, values in filled.items() if fmean(map(_is_like_a_sentence, values)) >= _SENTENCE_SHARE]
        # "ref" is also what people call a reference number, so the name alone is not enough.
        named = [name for name in prose if bare_letters(name) == "ref"]
        named += [name for name in self.names if bare_letters(name) == "text"]
        if named:
            return named[0]
        if len(prose) == 1:
            return prose[0]
        if self._sheet.columns == ["1"]:  # Bare lines leave nothing to choose from.
            return "1"
        raise self._question(prose, list(filled))

    def _question(self, prose: list[str], filled: list[str]) -> InputError:
        """Return the error that asks for the column, and lists them all."""
        choices = prose or filled
        if not choices:
            faults = (f" Line {row.line:,} {row.fault}." for row in self._sheet.rows() if row.fault)
            return InputError(f"{self._file}, read as {self._sheet.layout}, holds no text.{next(faults, '')}")
        if prose:
            problem = f"has {len(prose):,} columns that could hold the texts:"
        else:
            problem = "has no column of sentences, and so perhaps no text. It has"
        listed = ", ".join(f"{name} ({shown(self._values[name][0], 30)})" for name in choices[:_LISTED])
        listed += ", …" if len(choices) > _LISTED else ""
        others = [name for name in self.names if name not in set(choices[:_LISTED])][:_LISTED]
        rest = f" The other columns are {', '.join(others)}." if others and len(choices) <= _LISTED else ""
        longest = max(choices, key=lambda name: fmean(map(len, self._values[name])))
        return InputError(f"{self._file} {problem} {listed}.{rest} Choose one, as in --column {shown(longest)}.")
