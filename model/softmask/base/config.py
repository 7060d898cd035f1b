"""Our own JSON files, in UTF-8. Each has a format, and whatever is wrong in one is named as damage."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub.dataclasses import type_validator

from softmask.base.errors import InputError, shown
from softmask.base.files import write_whole

_HARMLESS_BYTES = 10**7
Json = dict[str, Any]
Settings = TypeVar("Settings")


class NewerFormat(InputError):
    """A later release wrote the file."""


def check_format(name: object, found: int, newest: int) -> None:
    if found > newest:
        raise NewerFormat(f"{name} has format {found}, and this softmask reads up to {newest}. Upgrade softmask.")


def _cause(error: Exception) -> str:
    if hasattr(error, "errors"):  # pydantic's. A model loads without that package.
        first = error.errors()[0]
        return f"{shown('.'.join(map(str, first['loc'])), 80)}: {first['msg'].lower()}"
    return f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0].rstrip(".:")


@contextmanager
def reading(name: object, advice: str = "Copy the folder again, or train it anew") -> Iterator[None]:
    """Whatever the block finds missing or malformed is damage in the file called `name`."""
    try:
        yield
    except NewerFormat:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, OverflowError) as error:
        raise InputError(f"{name} is damaged or incomplete ({_cause(error)}). {advice}.") from error


@contextmanager
def reading_config(path: Path, newest: int, *advice: str) -> Iterator[Json]:
    """A JSON file of format `newest` or earlier."""
    with reading(path, *advice):
        config = json.loads(path.read_bytes())
        check_format(path, config["format"], newest)
        yield config


def write_json(path: Path, content: object, indent: int | None = 2) -> None:
    # A file name that isn't UTF-8 holds half characters, which JSON's own escapes can keep.
    write_whole(path, json.dumps(content, indent=indent, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")


def check_layers(weights: Path, layers: int, width: int) -> None:
    """Before memory is spent on a network: each layer has a matrix of width², at two bytes a number."""
    if weights.is_file() and 0 < weights.stat().st_size < 2 * layers * width**2 > _HARMLESS_BYTES:
        raise ValueError(f"{layers:,} layers of width {width:,} can't be in {weights.name}")


def read_settings(kind: Callable[..., Settings], values: Json) -> Settings:
    """A dataclass of numbers, each of the type of its default. Counts start from 1, and nothing is negative."""
    defaults = vars(kind())
    for name, value in values.items():
        whole = isinstance(defaults.get(name), int)
        if not isinstance(value, int if whole else int | float) or not whole <= value < 10**6:
            raise ValueError(f"{name} can't be {shown(value)}")
    return kind(**values)


def typed(values: Json, **kinds: Any) -> Json:
    """Those of the `values` that are named, each checked against its type."""
    for name in kinds.keys() & values.keys():
        type_validator(name, values[name], kinds[name])
    return {name: values[name] for name in kinds if name in values}
