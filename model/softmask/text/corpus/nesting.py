"""Flattening JSON's nested values into rows and columns, so that every string in a file can be chosen."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from softmask.support.errors import bare_letters
from softmask.text.corpus.json_rows import json_row
from softmask.text.corpus.rows import Sheet

# A cell holds one value or, if it comes from a list, any number of them.
Cell = str | list[str]
_TOKEN_NAMES = ("tokens", "words", "text")


def values_in(cell: Cell) -> list[str]:
    """Return the values of a cell as a list, even if it has only one."""
    return [cell] if isinstance(cell, str) else cell


def _is_tokens(name: str, items: list[Any]) -> bool:
    """Tell whether a list holds the tokens of one text, by its `name` and by its items."""
    named = bare_letters(name.rpartition(".")[2]) in _TOKEN_NAMES
    return named and all(isinstance(item, str) and " " not in item for item in items)


def _item(item: object) -> object:
    """Return a list's item. A list within a list is read as a row is: as tokens, or as numbered columns."""
    if not isinstance(item, list):
        return item
    cells = json_row(0, item).cells
    return cells.get("text", cells)


def flat_cells(cells: Mapping[str, object]) -> dict[str, Cell]:
    """Return a row's values under their paths, such as `post.body`. All the items of a list share their path."""
    flat: dict[str, Cell] = {}
    # Each entry is a path, its value, and whether a list lies on that path. The next one to take stands last.
    waiting = [(name, value, False) for name, value in reversed(list(cells.items()))]
    while waiting:
        name, value, listed = waiting.pop()
        if isinstance(value, list) and _is_tokens(name, value):
            value = " ".join(value)
        if isinstance(value, dict):
            waiting += [(f"{name}.{key}", inner, listed) for key, inner in reversed(value.items())]
        elif isinstance(value, list):
            waiting += [(name, _item(item), True) for item in reversed(value)]
        elif value is not None and value == value:  # pandas writes NaN for a missing value.
            text = value if isinstance(value, str) else str(value).lower()
            if not listed:
                flat[name] = text
            elif isinstance(earlier := flat.get(name), list):
                earlier.append(text)
            else:
                flat[name] = [text]
    return flat


def _as_list(value: object) -> list[Any] | None:
    """Return the items of a list, or of an object whose keys are numbers, which is how pandas writes a list."""
    if isinstance(value, dict) and value and all(key.isdecimal() for key in value):
        return list(value.values())
    return value if isinstance(value, list) else None


def _holds_words(cells: Mapping[str, object]) -> bool:
    """Tell whether any value among some cells has a space in it, and so could be a text."""
    return any(" " in value for cell in flat_cells(cells).values() for value in values_in(cell))


def _rows_inside(whole: dict[str, Any]) -> list[Any] | None:
    """Return the rows of a table that is written as one object, or None if the object is itself a row."""
    # {"0": row, "1": row}
    if (rows := _as_list(whole)) is not None:
        return rows
    lists = {name: items for name, value in whole.items() if (items := _as_list(value)) is not None}
    # {"columns": [name, name], "data": [[cell, cell], [cell, cell]]}
    if "columns" in lists and "data" in lists and all(isinstance(row, list) for row in lists["data"]):
        return [dict(zip(map(str, lists["columns"]), row, strict=False)) for row in lists["data"]]
    # {"data": [row, row]}, unless something beside that list could be a text.
    for name, items in lists.items():
        beside = {key: value for key, value in whole.items() if key != name}
        if len(lists) == 1 and not _is_tokens(name, items) and not _holds_words(beside):
            return [item if isinstance(item, dict | list) else {name: item} for item in items]
    # {"text": [cell, cell], "mood": [cell, cell]}
    is_table = len(lists) == len(whole) > 1 and len({len(items) for items in lists.values()}) == 1
    if is_table and not any(_is_tokens(name, items) for name, items in lists.items()):
        return [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]
    return None


def opened_up(sheet: Sheet) -> Sheet:
    """Return the table inside a JSON file that is one object. Any other sheet stays as it is."""
    if sheet.columns:
        return sheet
    sound = (row for row in sheet.rows() if not row.fault)
    whole = next(sound, None)
    if whole is None or next(sound, None) or (inside := _rows_inside(dict(whole.cells))) is None:
        return sheet
    faulty = [row for row in sheet.rows() if row.fault]  # A comment above the object is one.
    return Sheet("JSON", lambda: chain(faulty, (json_row(whole.line, value) for value in inside)))
