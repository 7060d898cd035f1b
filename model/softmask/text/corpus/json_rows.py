"""JSON Lines, and a JSON list."""

import json
import re
from collections.abc import Iterator

from softmask.base.errors import InputError
from softmask.text.corpus.decoding import TextFile
from softmask.text.corpus.rows import Row, Sheet

_GAP = re.compile(r"[\s,]*")
# Not strict: people leave real tabs inside strings.
_DECODER = json.JSONDecoder(strict=False)


def _row(line: int, value: object) -> Row:
    if isinstance(value, str):
        return Row(line, {"text": value})
    if isinstance(value, list) and all(isinstance(cell, str) for cell in value):
        tokens = not any(" " in cell for cell in value)
        return Row(line, {"text": " ".join(value)} if tokens else {str(n): cell for n, cell in enumerate(value, 1)})
    return Row(line, value) if isinstance(value, dict) else Row(line, {}, "is not a JSON object")


def json_line(number: int, line: str) -> Row:
    try:
        return _row(number, _DECODER.decode(line.strip().removesuffix(",")))
    except (ValueError, RecursionError):
        return Row(number, {}, "is not JSON")


def _lines(file: TextFile) -> Iterator[Row]:
    return (json_line(number, line) for number, line in enumerate(file.lines(), start=1) if line.strip(" \t\n\x1a"))


def _values(file: TextFile) -> Iterator[Row]:
    """The items of a list, or objects that each take several lines."""
    text = "".join(file.lines()).rstrip()
    line, counted, position = 1, 0, 0
    if text.lstrip().startswith("["):
        position, text = text.index("[") + 1, text.removesuffix("]")
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        line, counted = line + text.count("\n", counted, gap.end()), gap.end()
        try:
            value, position = _DECODER.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            place = getattr(error, "lineno", line)
            raise InputError(f"{file.name}, line {place}, is not JSON. Mend it, or write one object a line.") from error
        yield _row(line, value)


def read_json(file: TextFile) -> Sheet:
    top = (line.strip() for line in file.lines() if line.strip())
    first, second = next(top), next(top, "")
    a_list_a_line = bool(second) and not json_line(0, first).fault
    if (first.startswith("[") and not a_list_a_line) or (
        first.startswith("{") and "}" not in first and second.startswith('"')
    ):
        return Sheet("JSON", lambda: _values(file))
    return Sheet("JSON Lines", lambda: _lines(file))
