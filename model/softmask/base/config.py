"""Our own JSON files: each has a format, and whatever is wrong in one is named as damage."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from softmask.base.errors import InputError, shown

_COPY_AGAIN = "Copy the folder again, or train it anew"
Settings = TypeVar("Settings")


def damaged(path: Path, error: Exception, advice: str = _COPY_AGAIN) -> InputError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).splitlines()[0].rstrip(".:")
    return InputError(f"{path} is damaged or incomplete ({cause}). {advice}.")


@contextmanager
def reading_config(path: Path, newest: int, advice: str = _COPY_AGAIN) -> Iterator[dict[str, Any]]:
    """A JSON file of format `newest` or earlier. Whatever the block finds missing or malformed is named as damage."""
    try:
        config = json.loads(path.read_bytes())
        if config["format"] > newest:
            raise InputError(
                f"{path} has format {config['format']}, and this softmask reads up to {newest}. Upgrade softmask."
            )
        yield config
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(path, error, advice) from error


def read_settings(kind: Callable[..., Settings], values: dict[str, Any]) -> Settings:
    """A dataclass of numbers, each of the type of its default. Counts start from 1, and nothing is negative."""
    defaults = vars(kind())
    for name, value in values.items():
        whole = isinstance(defaults.get(name), int)
        if not isinstance(value, int if whole else int | float) or not whole <= value < 10**6:
            raise ValueError(f"{name} can't be {shown(value)}")
    return kind(**values)
