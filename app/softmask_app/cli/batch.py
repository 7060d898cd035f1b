"""The `--batch` file: one JSON object of controls a line."""

import json
from pathlib import Path

from softmask import InputError


def read_batch(file: str) -> dict[int, dict[str, object]]:
    """Each line's controls, by its number from 0. Empty lines are passed over, but keep their numbers."""
    try:
        content = Path(file).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Can't read {file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
    lines = {}
    for number, line in enumerate(content.split("\n")):
        if not line.strip():
            continue
        advice = 'Write one object a line, such as {"length": 7}.'
        try:
            lines[number] = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file}, line {number + 1}, is not JSON. {advice}") from error
        if not isinstance(lines[number], dict):
            raise InputError(f"{file}, line {number + 1}, is not a JSON object. {advice}")
    if not lines:
        raise InputError(f"{file} is empty.")
    return lines
