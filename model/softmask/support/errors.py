"""The error for bad input, and the checks that raise it with a helpful message."""

import difflib
import unicodedata
from collections.abc import Collection, Mapping
from numbers import Integral, Real

MAX_SEED = 2**32 - 1
_LISTED = 40


class InputError(ValueError):
    """The error for something that the user can mend. Its message names the value, the cause and the fix."""


class NotDownloaded(InputError):
    """A pretrained base is missing from this machine, or incomplete. The message has the command that fetches it."""


class TargetError(InputError):
    """The error for bad input in one `target` of a batch, which is counted from 0."""

    def __init__(self, target: int, cause: str) -> None:
        super().__init__(target, cause)
        self.target = target
        self.cause = cause

    def __str__(self) -> str:
        return f"Target {self.target}: {self.cause}"


def shown(value: object, limit: int = 40) -> str:
    """Return a value as it is quoted in a message: on one line, and cut to `limit` characters."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int within [low, high]. 7.0 passes, since browsers send it for 7."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {shown(value)}.")
    return int(value)


def number(name: str, value: object, low: float, high: float) -> float:
    """Return `value` as a float within [low, high]."""
    if isinstance(value, bool) or not isinstance(value, Real) or value < low or not value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {shown(value)}.")
    return float(value)


def checked_seed(value: object) -> int:
    """Return `value` as a seed, or refuse it if it is no whole number from 0 to `MAX_SEED`."""
    return whole_number("The seed", value, 0, MAX_SEED)


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {shown(value)}.")
    return value


def bare_letters(text: str) -> str:
    """Return a text's letters and digits without case or accents, so that `Price-range` equals `priceRange`."""
    return "".join(character for character in unicodedata.normalize("NFKD", text).casefold() if character.isalnum())


def as_meant(name: str, typed: str, choices: Collection[str], aliases: Mapping[str, str] | None = None) -> str:
    """Return the choice that `typed` spells in any case or spacing, or raise an error that names the nearest one."""
    if exact := [choice for choice in choices if choice.casefold() == typed.casefold()]:  # -1 is not 1.
        return typed if typed in exact else exact[0]
    spellings = {bare_letters(alias): choice for alias, choice in (aliases or {}).items() if choice in choices}
    spellings |= {bare_letters(choice): choice for choice in choices}
    if bare_letters(typed) in spellings:
        return spellings[bare_letters(typed)]
    nearest = spellings[difflib.get_close_matches(bare_letters(typed)[:40], spellings, 1, 0)[0]]
    listed = ", ".join(list(choices)[:_LISTED]) + (", …" if len(choices) > _LISTED else ".")
    raise InputError(f"{shown(typed)} is not {name}. The nearest is {nearest}. Choose from: {listed}")
