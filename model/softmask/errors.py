"""The error for bad input, and the checks that raise it."""

from collections.abc import Collection
from numbers import Integral, Real

MAX_SEED = 2**32 - 1


class InputError(ValueError):
    """Something that the user can mend. The message names the value, the cause and the fix."""


class TargetError(InputError):
    """Bad input in one target of a batch, counted from 0."""

    def __init__(self, target: int, cause: str) -> None:
        super().__init__(target, cause)
        self.target, self.cause = target, cause

    def __str__(self) -> str:
        return f"Target {self.target}: {self.cause}"


def shown(value: object, limit: int = 40) -> str:
    """A value as it is quoted in a message: short, and on one line."""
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


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {shown(value)}.")
    return value
