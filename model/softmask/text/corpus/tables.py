"""CSV and its relatives: which character separates the cells, and which row is the header."""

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
_SAMPLE_ROWS, _TITLE_ROWS = 300, 30
# How sure a guess is: the cells merely line up, or a header has a column of an expected name.
_SINGLE, _ALIGNED, _NAMED_SINGLE, _NAMED = range(4)


@dataclass(frozen=True)
class _Shape:
    """`first` is the line of the header or, if `header` is empty, of the first row."""

    separator: str
    first: int
    width: int
    header: list[str]
    evidence: tuple[int, float]
    quoted: bool = True


def _cells(file: TextFile, mark: str, quoted: bool = True, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row that isn't empty, with the line where it starts. `mark` separates its cells."""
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
    """Names are short, are no numbers or sentences, and don't come back in their column."""
    return not any(
        len(cell.split()) > 4
        or cell.endswith((".", "!"))
        or (cell and not any(map(str.isalpha, cell)) and cell != "#")
        or (cell and any(row != cells and row[index : index + 1] == [cell] for row in below))
        for index, cell in enumerate(cells)
    )


def _is_named(rows: list[list[str]], names: Collection[str]) -> bool:
    """Whether the first row is a header with one of the expected names."""
    return bool(rows) and any(bare_letters(cell) in names for cell in rows[0]) and _is_header(rows[0], rows[1:])


def _shapes(file: TextFile, separator: str, names: Collection[str]) -> Iterator[_Shape]:
    """The ways to read the top of the file with one separator."""
    sample = list(islice(_cells(file, separator), _SAMPLE_ROWS))
    rows = [cells for _, cells in sample]
    usual = Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0
    for index, (line, cells) in enumerate(sample[:_TITLE_ROWS]):
        below, width, filled = rows[index + 1 :], len(cells), sum(map(bool, cells))
        if width == 1 and separator != "\0":
            continue
        aligned = fmean([len(row) == width for row in below] or [1])
        titled = filled == 1 and any(sum(map(bool, row)) > 1 for row in below[:_TITLE_ROWS])
        named = _is_named(rows[index:], names)
        titled = titled or (width > 1 and below[:1] != [cells] and _is_named(below, names) and len(below[0]) > 1)
        if named and not titled and (aligned >= 0.3 or index == 0):
            yield _Shape(separator, line, width, cells, (_NAMED if width > 1 else _NAMED_SINGLE, round(aligned, 1)))
        elif width == 1:
            yield _Shape(separator, line, 1, [], (_SINGLE, 0))
        elif width == usual and aligned >= 0.8 and not titled:
            # Sentences with a comma each line up too, but no table puts a space after every separator.
            header = cells if _is_header(cells, below) else []
            if header or separator == "\t" or not _spaced(file, separator):
                yield _Shape(separator, line, width, header, (_ALIGNED, bool(header) + round(aligned, 1) * (not index)))
            usual = 0


def _spaced(file: TextFile, separator: str) -> bool:
    top = "".join(islice(file.lines(), _SAMPLE_ROWS))
    return top.count(separator + " ") > 0.9 * top.count(separator)


def _quotes_hold(file: TextFile, shape: _Shape) -> bool:
    """Files of tabs or of one column are often written with no quoting, so that a quote is part of the text."""
    try:
        rows = sum(1 for _ in _cells(file, shape.separator, strict=True))
    except InputError:
        if shape.separator in "\t\0":
            return False
        raise
    # Two stray quotes pair up too, but what lies between them is whole rows.
    widths = Counter(len(cells) for _, cells in _cells(file, "\t", quoted=False)) if shape.separator == "\t" else {}
    return not (len(widths) == 1 and widths.get(shape.width, 0) - rows >= (2 if shape.width == 2 else 1))


def _columns(shape: _Shape) -> list[str]:
    """A column without a name of its own is called by its number."""
    columns: dict[str, None] = {}
    for number, name in enumerate(shape.header or [""] * shape.width, start=1):
        name = " ".join(name.split())
        columns[f"{name} {number}".strip() if not name or name in columns else name] = None
    return list(columns)


def read_table(file: TextFile, names: Collection[str], certain: bool) -> Sheet | None:
    """A header probably has one of `names`. Unless it is `certain` that the file is a table, it must look like one."""
    declared = _DECLARATION.fullmatch(next(file.lines()).rstrip("\n"))
    separators = [declared[1], "\0"] if declared and declared[1] not in '" ' else list(_SEPARATORS)
    if any(map(TEXT_MARKER.search, islice(file.lines(), _SAMPLE_ROWS))):  # Its bars would pass for separators.
        separators = [separator for separator in separators if separator != "|"]
    shapes = [shape for separator in separators for shape in _shapes(file, separator, names)]
    if not shapes:
        raise InputError(f"{file.name} is empty: it has only separators.")
    shape = max(shapes, key=lambda shape: shape.evidence)
    tabular = shape.evidence >= (_NAMED, 0.8) or (shape.evidence[0] == _ALIGNED and shape.separator == "\t")
    if not (certain or declared or tabular):
        return None
    shape = replace(shape, quoted=_quotes_hold(file, shape))
    columns = _columns(shape)

    def rows() -> Iterator[Row]:
        for line, cells in _cells(file, shape.separator, shape.quoted):
            if line < shape.first:
                yield Row(line, {}, ABOVE_TABLE)
            elif cells == shape.header:
                yield from [Row(line, {}, REPEATED_HEADER)] if line > shape.first else []
            elif any(cells[shape.width :]):
                yield Row(line, {}, f"has more cells than the table's {shape.width}, perhaps for want of quotes")
            else:
                yield Row(line, dict(zip(columns, cells, strict=False)))

    between = _SEPARATORS.get(shape.separator, repr(shape.separator))
    layout = f"a table with {between} between its columns" if between else "a table of one column"
    return Sheet(layout + ("" if shape.header else ", without a header"), rows, columns)
