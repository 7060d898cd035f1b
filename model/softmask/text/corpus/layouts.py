"""Telling a file's layout from its content and its name."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice, pairwise
from pathlib import PurePath

from softmask.support.errors import InputError, one_of
from softmask.text.corpus.decoding import TextFile
from softmask.text.corpus.json_rows import json_line, read_json
from softmask.text.corpus.rows import Row, Sheet
from softmask.text.corpus.tables import read_table

FORMATS = ("lines", "table", "json", "records")
PLAIN_TEXT = "plain text"
RECORDS = "record||text lines"
_BY_SUFFIX = {".csv": "table", ".tsv": "table", ".tab": "table", ".json": "json", ".jsonl": "json", ".ndjson": "json"}
_SAMPLE_LINES = 100
# Formats that would pass for plain text or a table, by a line that is typical of each.
_UNREAD = {
    "CoNLL, with a line for each word": re.compile(r"1\t(?:[^\t]+\t){5}\d+\t[^\t]+\t[^\t]+\t[^\t]+$"),
    "subtitles with their times": re.compile(r"[\d:]+[,.]\d{3} --> "),
    "rich text": re.compile(r"\{\\rtf"),
    "trees in brackets": re.compile(r"\(\S* ?(?:\(\S+ )+[^\s()]+\).*\)\)$"),
}
# Lines are wrapped at a width in this range. A line is full if the next word would take it past this share of that.
_WIDTHS = range(40, 121)
_FULL = 0.8
# In a wrapped text, more than this share of the lines that break off are full.
_MOSTLY = 0.9


def _line_rows(file: TextFile) -> Iterator[Row]:
    """Yield a row for each line that isn't empty."""
    for number, line in enumerate(file.lines(), start=1):
        yield from (Row(number, {"text": part}) for part in line.splitlines() if part.strip())


def _is_wrapped(file: TextFile) -> bool:
    """Tell whether a text is wrapped like a book's, so that its lines break off within sentences for want of room."""
    top = [line.rstrip() for line in islice(file.lines(), 10 * _SAMPLE_LINES)]
    width = max(map(len, top))
    broken = [(line, following) for line, following in pairwise(top) if line and following and line[-1].isalnum()]
    full = sum(len(line) + 1 + len(following.split()[0]) > _FULL * width for line, following in broken)
    return (
        width in _WIDTHS
        and full > _MOSTLY * len(broken)
        and any(following[0].islower() for _, following in broken)
        and any(". " in line for line in top)
    )


def _paragraphs(file: TextFile) -> Iterator[Row]:
    """Yield a row for each run of lines between empty ones."""
    lines: list[str] = []
    for number, line in enumerate(chain(file.lines(), [""]), start=1):
        if line.strip():
            lines.append(line)
        elif lines:
            yield Row(number - len(lines), {"text": " ".join(lines)})
            lines = []


def unwrapped(sheet: Sheet, file: TextFile) -> Sheet:
    """Return a sheet with a row for each paragraph if the file is wrapped plain text, and otherwise `sheet` itself."""
    if sheet.layout == PLAIN_TEXT and _is_wrapped(file):
        return Sheet(PLAIN_TEXT, lambda: _paragraphs(file), ["text"])
    return sheet


def _record_rows(file: TextFile) -> Iterator[Row]:
    """Yield a row for each line of the form `record||text`."""
    for row in _line_rows(file):
        record, bars, text = str(row.cells["text"]).partition("||")
        yield Row(row.line, {"mr": record, "text": text}) if bars else Row(row.line, {}, "has no || after a record")


def _evident_format(file: TextFile) -> str | None:
    """Return the format that a file's first lines plainly show, if any. Refuse one that softmask doesn't read."""
    top = list(islice((line.strip() for line in file.lines() if line.strip()), _SAMPLE_LINES))
    for kind, typical in _UNREAD.items():
        if any(typical.match(line[:2000]) for line in top[:10]):
            raise InputError(
                f"{file.name} holds {kind}, which softmask doesn't read. Save its sentences one a line, or say "
                "--format lines to take it as it is."
            )
    objects = sum(line.startswith("{") and not json_line(0, line).fault for line in top)
    if objects > len(top) / 2:
        return "json"
    records = sum("||" in line and any(mark in line.partition("||")[0] for mark in ":[=") for line in top)
    if records > len(top) / 2:
        return "records"
    return "json" if top[0] in ("[", "{") or top[0].startswith("[{") else None


def read_sheet(file: TextFile, names: Collection[str], format: str | None = None, otherwise: str = "lines") -> Sheet:
    """Return a file as a sheet, in the given `format` or in the one that it seems to have.

    `names` are the columns to expect, as `bare_letters` spells them. A file with no sign of a format has `otherwise`.
    """
    if format is None:
        format = _evident_format(file) or _BY_SUFFIX.get(PurePath(file.name).suffix.lower())
    else:
        one_of("The format", format, FORMATS)
    if format in (None, "table") and (table := read_table(file, names, certain=format == "table")):
        return table
    if (format or otherwise) == "json":
        return read_json(file)
    if format == "records":
        return Sheet(RECORDS, lambda: _record_rows(file), ["mr", "text"])
    return Sheet(PLAIN_TEXT, lambda: _line_rows(file), ["text"])
