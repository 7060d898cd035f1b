"""Reading CSV and its relatives: finding the character that separates the cells, and the row that is the header."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean
from typing import Any

from softmask.support.errors import InputError, bare_letters
from softmask.text.corpus.decoding import MAX_FILE_BYTES, TextFile
from softmask.text.corpus.rows import Row, Sheet
from softmask.text.corpus.splitting import TEXT_MARKER

ABOVE_TABLE = "stands above the table"
REPEATED_HEADER = "repeats the header"
# No text holds a NUL, so that separator gives one column.
_SEPARATORS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", "\0": ""}
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)
_SAMPLE_ROWS = 300
# The table must start within this many rows. Whatever stands above it is taken for a title.
_TITLE_ROWS = 30
_MOST_WORDS_A_NAME = 4
# These shares of the rows must be as wide as the first, without a header of an expected name and with one.
_ALIGNED_SHARE = 0.8
_ALIGNED_SHARE_IF_NAMED = 0.3
# A character separates no cells if a space follows it more often than this.
_SPACED_SHARE = 0.9
# The kinds of evidence for a way to read the file, from the weakest.
_SINGLE = 0  # Any file can be read as one column.
_ALIGNED = 1  # The cells line up.
_NAMED_SINGLE = 2  # The only column has an expected name.
_NAMED = 3  # One of several columns has an expected name.


@dataclass(frozen=True)
class _Shape:
    """One way to read a file as a table."""

    separator: str
    first: int  # The line of the header or, if there is none, of the first row.
    width: int
    header: list[str]
    evidence: tuple[int, float]  # The kind of evidence for it, and a number that decides within that kind.
    quoted: bool = True  # Whether quotes enclose cells, and so are no part of the text.


def _cells(file: TextFile, mark: str, quoted: bool = True, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that isn't empty as the line where it starts and its cells, which `mark` separates."""
    csv.field_size_limit(MAX_FILE_BYTES)
    # The strict reader would refuse a space after a closing quote.
    lines = (line.rstrip(" \n") + "\n" for line in file.lines())
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=mark, quoting=quoting, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip(" ,;\t\n\x1a") and not (line == 1 and cells[0].lower().startswith("sep=")):
                yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {line}, has a quote that isn't closed where its cell ends. Close it, and write a "
            'quote inside a quoted cell twice: "".'
        ) from error


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    """Tell whether some cells could be the names of the columns `below` them."""

    def is_name(cell: str, column: int) -> bool:
        is_sentence = len(cell.split()) > _MOST_WORDS_A_NAME or cell.endswith((".", "!"))
        is_number = cell != "#" and not any(map(str.isalpha, cell))
        if is_sentence or is_number:
            return False
        comes_back = any(row != cells and row[column : column + 1] == [cell] for row in below)
        return not comes_back

    return all(is_name(cell, column) for column, cell in enumerate(cells) if cell)


def _is_named(rows: list[list[str]], names: Collection[str]) -> bool:
    """Tell whether the first of some rows is a header that has one of the expected `names`."""
    return bool(rows) and any(bare_letters(cell) in names for cell in rows[0]) and _is_header(rows[0], rows[1:])


def _shapes(file: TextFile, separator: str, names: Collection[str]) -> Iterator[_Shape]:
    """Yield the ways to read the top of the file with one separator."""
    sample = list(islice(_cells(file, separator), _SAMPLE_ROWS))
    rows = [cells for _, cells in sample]
    usual_width = Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0
    for index, (line, cells) in enumerate(sample[:_TITLE_ROWS]):
        below = rows[index + 1 :]
        width = len(cells)
        if width == 1 and separator != "\0":
            continue
        if width > 1 and _is_title(cells, below, names):
            continue
        aligned = fmean([len(row) == width for row in below] or [1])
        if _is_named(rows[index:], names) and (aligned >= _ALIGNED_SHARE_IF_NAMED or index == 0):
            yield _Shape(separator, line, width, cells, (_NAMED if width > 1 else _NAMED_SINGLE, round(aligned, 1)))
        elif width == 1:
            yield _Shape(separator, line, 1, [], (_SINGLE, 0))
        elif width == usual_width and aligned >= _ALIGNED_SHARE:
            # Sentences with a comma each line up too, but no table puts a space after every separator.
            header = cells if _is_header(cells, below) else []
            if header or separator == "\t" or not _spaced(file, separator):
                strength = bool(header) + (round(aligned, 1) if index == 0 else 0)
                yield _Shape(separator, line, width, header, (_ALIGNED, strength))
            usual_width = 0  # Only the first such row can start the table.


def _is_title(cells: list[str], below: list[list[str]], names: Collection[str]) -> bool:
    """Tell whether a row of several cells stands above the table: it fills only one, or the header comes next."""
    fills_one = sum(map(bool, cells)) == 1
    if fills_one and any(sum(map(bool, row)) > 1 for row in below[:_TITLE_ROWS]):
        return True
    return below[:1] != [cells] and _is_named(below, names) and len(below[0]) > 1


def _spaced(file: TextFile, separator: str) -> bool:
    """Tell whether a space nearly always follows the separator, as it follows a comma in a sentence."""
    top = "".join(islice(file.lines(), _SAMPLE_ROWS))
    return top.count(separator + " ") > _SPACED_SHARE * top.count(separator)


def _quotes_hold(file: TextFile, shape: _Shape) -> bool:
    """Tell whether quotes enclose cells. In a file of tabs or of one column, they are often just part of the text."""
    try:
        rows = sum(1 for _ in _cells(file, shape.separator, strict=True))
    except InputError:
        if shape.separator in "\t\0":
            return False
        raise
    if shape.separator != "\t":
        return True

    # Two stray quotes pair up too, but what lies between them is whole rows.
    widths = Counter(len(cells) for _, cells in _cells(file, "\t", quoted=False))
    swallowed = widths[shape.width] - rows
    are_stray = len(widths) == 1 and swallowed >= (2 if shape.width == 2 else 1)
    return not are_stray


def _columns(shape: _Shape) -> list[str]:
    """Return a different name for each column. One without a name of its own is called by its number."""
    columns: dict[str, None] = {}
    for number, name in enumerate(shape.header or [""] * shape.width, start=1):
        name = " ".join(name.split())
        columns[f"{name} {number}".strip() if not name or name in columns else name] = None
    return list(columns)


def read_table(file: TextFile, names: Collection[str], certain: bool) -> Sheet | None:
    """Return a file as a table, or None if it doesn't look like one and it isn't `certain` that it is one.

    A header probably has one of the `names`.
    """
    declared = _DECLARATION.fullmatch(next(file.lines()).rstrip("\n"))
    separators = [declared[1], "\0"] if declared and declared[1] not in '" ' else list(_SEPARATORS)
    if any(map(TEXT_MARKER.search, islice(file.lines(), _SAMPLE_ROWS))):  # Its bars would pass for separators.
        separators = [separator for separator in separators if separator != "|"]
    shapes = [shape for separator in separators for shape in _shapes(file, separator, names)]
    if not shapes:
        raise InputError(f"{file.name} is empty: it has only separators.")
    shape = max(shapes, key=lambda shape: shape.evidence)
    has_header = shape.evidence >= (_NAMED, _ALIGNED_SHARE)
    tabular = has_header or (shape.evidence[0] == _ALIGNED and shape.separator == "\t")
    if not (certain or declared or tabular):
        return None
    shape = replace(shape, quoted=_quotes_hold(file, shape))
    columns = _columns(shape)

    def rows() -> Iterator[Row]:
        for line, cells in _cells(file, shape.separator, shape.quoted):
            if line < shape.first:
                yield Row(line, {}, ABOVE_TABLE)
            elif cells == shape.header:
                if line > shape.first:
                    yield Row(line, {}, REPEATED_HEADER)
            elif any(cells[shape.width :]):
                yield Row(line, {}, f"has more cells than the table's {shape.width}, perhaps for want of quotes")
            else:
                yield Row(line, dict(zip(columns, cells, strict=False)))

    between = _SEPARATORS.get(shape.separator, repr(shape.separator))
    layout = f"a table with {between} between its columns" if between else "a table of one column"
    return Sheet(layout + ("" if shape.header else ", without a header"), rows, columns)
