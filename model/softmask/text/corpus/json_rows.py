"""Reading JSON Lines, or a JSON list, as rows."""

import json
import re
from collections.abc import Iterator

from softmask.support.errors import InputError
from softmask.text.corpus.decoding import TextFile
from softmask.text.corpus.rows import Row, Sheet

_GAP = re.compile(r"[\s,]*")
# Not strict: people leave real tabs inside strings.
_DECODER = json.JSONDecoder(strict=False)


def json_row(line: int, value: object) -> Row:
    """Return a JSON value as a row. A string or a list of tokens is a text, and any other list has numbered cells."""
    if isinstance(value, str):
        return Row(line, {"text": value})
    if isinstance(value, list):
        if all(isinstance(cell, str) and " " not in cell for cell in value):
            return Row(line, {"text": " ".join(value)})
        if all(isinstance(cell, dict) for cell in value):  # Such as the messages of one chat.
            return Row(line, {"items": value})
        return Row(line, {str(number): cell for number, cell in enumerate(value, 1)})
    return Row(line, value) if isinstance(value, dict) else Row(line, {}, "is not a JSON object")


def json_line(number: int, line: str) -> Row:
    """Return the line with this `number` as a row, which has a fault if the line is not JSON."""
    try:
        return json_row(number, _DECODER.decode(line.strip().removesuffix(",")))
    except (ValueError, RecursionError):
        return Row(number, {}, "is not JSON")


def _lines(file: TextFile) -> Iterator[Row]:
    """Yield a row for each line of a JSON Lines file that isn't empty."""
    return (json_line(number, line) for number, line in enumerate(file.lines(), start=1) if line.strip(" \t\n\x1a"))


def _values(file: TextFile) -> Iterator[Row]:
    """Yield a row for each item of a JSON list, or for each of several objects that take more than one line."""
    text = "".join(file.lines()).rstrip()
    position = 0
    if text.lstrip().startswith("["):
        position = text.index("[") + 1
        text = text.removesuffix("]")

    line = 1
    start = 0
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, position = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            place = getattr(error, "lineno", line)
            raise InputError(f"{file.name}, line {place}, is not JSON. Mend it, or write one object a line.") from error
        yield json_row(line, value)


def read_json(file: TextFile) -> Sheet:
    """Return a JSON file as a sheet. Its first two lines tell whether it has one value a line."""
    top = (line.strip() for line in file.lines() if line.strip())
    first = next(top)
    second = next(top, "")
    a_list_a_line = bool(second) and not json_line(0, first).fault
    one_list = first.startswith("[") and not a_list_a_line
    spread_object = first.startswith("{") and "}" not in first and (second.startswith('"') or first[-1] in "[{")
    if one_list or spread_object:
        return Sheet("JSON", lambda: _values(file))
    return Sheet("JSON Lines", lambda: _lines(file))
