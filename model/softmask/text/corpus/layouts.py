"""Which layout a file has, by its content and its name."""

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
PLAIN_TEXT, RECORDS = "plain text", "record||text lines"
_BY_SUFFIX = {".csv": "table", ".tsv": "table", ".tab": "table", ".json": "json", ".jsonl": "json", ".ndjson": "json"}
_SAMPLE_LINES = 100
# Formats that would pass for plain text or a table, by a line that is typical of each.
_UNREAD = {
    "CoNLL, with a line for each word": re.compile(r"1\t(?:[^\t]+\t){5}\d+\t[^\t]+\t[^\t]+\t[^\t]+$"),
    "subtitles with their times": re.compile(r"[\d:]+[,.]\d{3} --> "),
    "rich text": re.compile(r"\{\\rtf"),
    "trees in brackets": re.compile(r"\(\S* ?(?:\(\S+ )+[^\s()]+\).*\)\)$"),
}
# Lines are wrapped at a width in this range, and not always at the last word that would fit.
_WIDTHS, _FULL = range(40, 121), 0.8


def _plain_rows(file: TextFile) -> Iterator[Row]:
    for number, line in enumerate(file.lines(), start=1):
        yield from (Row(number, {"text": part}) for part in line.splitlines() if part.strip())


def _is_wrapped(file: TextFile) -> bool:
    """Whether the lines that break off within a sentence do so for want of room."""
    top = [line.rstrip() for line in islice(file.lines(), 10 * _SAMPLE_LINES)]
    width, broken = max(map(len, top)), [pair for pair in pairwise(top) if all(pair) and pair[0][-1].isalnum()]
    full = sum(len(line) + 1 + len(following.split()[0]) > _FULL * width for line, following in broken)
    return (
        width in _WIDTHS
        and full > 0.9 * len(broken)
        and any(following[0].islower() for _, following in broken)
        and any(". " in line for line in top)
    )


def _paragraphs(file: TextFile) -> Iterator[Row]:
    lines: list[str] = []
    for number, line in enumerate(chain(file.lines(), [""]), start=1):
        if line.strip():
            lines.append(line)
        elif lines:
            yield Row(number - len(lines), {"text": " ".join(lines)})
            lines = []


def unwrapped(sheet: Sheet, file: TextFile) -> Sheet:
    """Before sentences are split: a text that is wrapped like a book's gets a row for each paragraph."""
    return (
        Sheet(PLAIN_TEXT, lambda: _paragraphs(file), ["text"])
        if sheet.layout == PLAIN_TEXT and _is_wrapped(file)
        else sheet
    )


def _record_rows(file: TextFile) -> Iterator[Row]:
    for row in _plain_rows(file):
        record, bars, text = str(row.cells["text"]).partition("||")
        yield Row(row.line, {"mr": record, "text": text}) if bars else Row(row.line, {}, "has no || after a record")


def _evident_format(file: TextFile) -> str | None:
    top = list(islice((line.strip() for line in file.lines() if line.strip()), _SAMPLE_LINES))
    for kind in (kind for kind, typical in _UNREAD.items() if any(typical.match(line[:2000]) for line in top[:10])):
        raise InputError(
            f"{file.name} holds {kind}, which softmask doesn't read. Save its sentences one a line, or say "
            "--format lines to take it as it is."
        )
    if sum(line.startswith("{") and not json_line(0, line).fault for line in top) > len(top) / 2:
        return "json"
    if sum("||" in line and any(mark in line.partition("||")[0] for mark in ":[=") for line in top) > len(top) / 2:
        return "records"
    return "json" if top[0] in ("[", "{") or top[0].startswith("[{") else None


def read_sheet(file: TextFile, names: Collection[str], format: str | None = None, otherwise: str = "lines") -> Sheet:
    """`names` are the columns to expect, in `plain` spelling. A file with no sign of a format has `otherwise`."""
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
    return Sheet(PLAIN_TEXT, lambda: _plain_rows(file), ["text"])
