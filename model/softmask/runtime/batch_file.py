"""Reading the `--batch` file, which has the controls of one target in each row."""

import re
from contextlib import suppress
from pathlib import Path

from softmask.controls import CONTROLS
from softmask.support.errors import InputError, as_meant
from softmask.text.corpus.decoding import open_text
from softmask.text.corpus.layouts import read_sheet
from softmask.text.corpus.tables import ABOVE_TABLE, REPEATED_HEADER

MAX_BATCH_BYTES = 10 * 10**6
# A line may be a target if it has braces, a blank, or a control's name before its value.
_TARGET_MARKS = re.compile(rf"[{{}}]|___|\b({'|'.join(CONTROLS)})\W?\s*[:=]", re.IGNORECASE)
_ADVICE = 'Write one object a line, such as {"length": 7}, or a table with a control\'s name above each column.'


def _as_number(cell: str, example: object) -> object:
    """Return a cell as a number of the `example`'s kind. Any other cell stays text, for the control to refuse."""
    digits = cell.strip().removesuffix(".0")
    if isinstance(example, int) and digits.isdecimal() and len(digits) < 10:
        return int(digits)
    if isinstance(example, float):
        with suppress(ValueError):
            return float(cell.replace(",", "."))
    return cell


def _is_like_a_target(line: str) -> bool:
    """Return whether a line above a table's header may be a target, and so must not be passed over as a title."""
    return bool(_TARGET_MARKS.search(line)) or not any(map(str.isalpha, line))


def _controls(cells: dict[str, object], tabular: bool) -> dict[str, object]:
    """Return a row's cells as controls. In a `tabular` file, an empty cell leaves its control out."""
    controls: dict[str, object] = {}
    for key, value in cells.items():
        if tabular and not value:
            continue
        name = as_meant("a control", key, CONTROLS)
        if name in controls:
            raise InputError(f"It gives {name} twice. Keep one.")
        controls[name] = _as_number(value, CONTROLS[name].example) if isinstance(value, str) else value
    return controls


def read_batch(file: str | Path, encoding: str | None = None) -> dict[int, dict[str, object]]:
    """Return the targets for `Model.generate_batch`, each under its line's number from 0.

    The file is JSON Lines, a JSON list or a table. Empty lines, comments and a table's title are passed over, but keep
    their numbers.
    """
    text = open_text(file, encoding, limit=MAX_BATCH_BYTES)
    sheet = read_sheet(text, CONTROLS, otherwise="json")
    targets: dict[int, dict[str, object]] = {}
    lines = [line.strip() for line in text.lines()]
    for row in sheet.rows():
        place = f"{text.name}, line {row.line}"
        typed = lines[row.line - 1]
        if row.fault:
            title = row.fault == ABOVE_TABLE and not _is_like_a_target(typed)
            if title or typed.startswith(("#", "//")) or row.fault == REPEATED_HEADER:
                continue
            raise InputError(f"{place}, {row.fault}. {_ADVICE} A comment starts with #.")
        number = max(row.line - 1, next(reversed(targets), -1) + 1)  # A list on one line takes those that follow.
        try:
            targets[number] = _controls(dict(row.cells), bool(sheet.columns))
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    if not targets:
        raise InputError(f"{text.name}, line 1 and all below, has no target. {_ADVICE}")
    return targets
