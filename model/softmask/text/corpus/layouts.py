"""Which layout a file has, by its content and its name."""

from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import PurePath

from softmask.base.errors import one_of
from softmask.text.corpus.decoding import TextFile
from softmask.text.corpus.json_rows import json_line, read_json
from softmask.text.corpus.rows import Row, Sheet
from softmask.text.corpus.tables import read_table

FORMATS = ("lines", "table", "json", "records")
PLAIN, RECORDS = "plain text", "record||text lines"
_BY_SUFFIX = {".csv": "table", ".tsv": "table", ".tab": "table", ".json": "json", ".jsonl": "json", ".ndjson": "json"}
_SAMPLE_LINES = 100


def _plain_rows(file: TextFile) -> Iterator[Row]:
    for number, line in enumerate(file.lines(), start=1):
        yield from (Row(number, {"text": part}) for part in line.splitlines() if part.strip())


def _record_rows(file: TextFile) -> Iterator[Row]:
    for row in _plain_rows(file):
        record, bars, text = str(row.cells["text"]).partition("||")
        yield Row(row.line, {"mr": record, "text": text}) if bars else Row(row.line, {}, "has no || after a record")


def _evident_format(file: TextFile) -> str | None:
    top = list(islice((line.strip() for line in file.lines() if line.strip()), _SAMPLE_LINES))
    if sum(line.startswith("{") and not json_line(0, line).fault for line in top) > len(top) / 2:
        return "json"
    if sum("||" in line and any(mark in line.partition("||")[0] for mark in ":[=") for line in top) > len(top) / 2:
        return "records"
    return "json" if top[0] == "[" or top[0].startswith("[{") else None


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
    return Sheet(PLAIN, lambda: _plain_rows(file), ["text"])
