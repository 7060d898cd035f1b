"""Reading and writing our own JSON files. Each has a format's number, and whatever is wrong in one is damage."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from softmask.support.errors import InputError, shown
from softmask.support.files import write_whole

_HARMLESS_BYTES = 10**7
_LARGEST = 10**6
Json = dict[str, Any]
Settings = TypeVar("Settings")


class NewerFormat(InputError):
    """The error for a file that a later release wrote, in a format that this one can't read."""


def check_format(name: object, found: int, newest: int) -> None:
    """Refuse the file `name` if the format that was `found` in it is later than the `newest` that we read."""
    if found > newest:
        raise NewerFormat(f"{name} has format {found}, and this softmask reads up to {newest}. Upgrade softmask.")


def _cause(error: Exception) -> str:
    """Return the cause of an error in a few words, on one line."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{shown('.'.join(map(str, first['loc'])), 80)}: {first['msg'].lower()}"
    return f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0].rstrip(".:")


@contextmanager
def reading(name: object, advice: str = "Copy the folder again, or train it anew") -> Iterator[None]:
    """Turn whatever the block finds missing or malformed into an error that calls the file `name` damaged."""
    try:
        yield
    except NewerFormat:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, OverflowError) as error:
        raise InputError(f"{name} is damaged or incomplete ({_cause(error)}). {advice}.") from error


@contextmanager
def reading_config(path: Path, newest: int, *advice: str) -> Iterator[Json]:
    """Read a JSON file of format `newest` or earlier. An error within the block counts as damage in that file."""
    with reading(path, *advice):
        config = json.loads(path.read_bytes())
        check_format(path, config["format"], newest)
        yield config


def write_json(path: Path, content: object, indent: int | None = 2) -> None:
    """Write `content` to a JSON file in UTF-8, either whole or not at all."""
    # A file name that isn't UTF-8 holds half characters, which JSON's own escapes can keep.
    write_whole(path, json.dumps(content, indent=indent, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")


def check_layers(weights: Path, layers: int, width: int) -> None:
    """Refuse sizes that can't be those of a file of weights, before memory is spent on a network of them."""
    needed = 2 * layers * width**2  # Each layer has a matrix of width² numbers, at two bytes each.
    stored = weights.stat().st_size if weights.is_file() else 0
    is_too_small = 0 < stored < needed
    if is_too_small and needed > _HARMLESS_BYTES:
        raise ValueError(f"{layers:,} layers of width {width:,} can't be in {weights.name}")


def sensible(settings: Settings) -> Settings:
    """Return a dataclass if none of its numbers is negative or huge, and none of its counts is 0."""
    for name, value in vars(settings).items():
        least = 1 if isinstance(value, int) else 0
        if type(value) in (int, float) and not least <= value < _LARGEST:
            raise ValueError(f"{name} can't be {shown(value)}")
    return settings


Sensible = Annotated[Settings, AfterValidator(sensible)]


class Config(BaseModel):
    """The content of one of our JSON files. A subclass lists its parts with their types, and no value is converted."""

    model_config = ConfigDict(strict=True, frozen=True)

    @classmethod
    def read(cls, content: Json) -> Self:
        """Check what was read from a file. A wrong value raises `ValueError`."""
        return cls.model_validate_json(json.dumps(content))
