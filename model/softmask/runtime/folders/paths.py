"""Keeping the paths of the trainer's machine out of a trained folder."""

import re
import shlex
from pathlib import Path, PureWindowsPath
from typing import Any

# These settings, and these flags of a recorded command, may have a folder as their value.
_SETTINGS = ("base", "encoder", "tagger", "parser", "pretrained_model", "base_model_name_or_path")
_FLAGS = ("--base", "--encoder", "--tagger", "--parser", "--from")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.@-]*")


def is_path(name: str) -> bool:
    """Return whether `name` is a folder's path, here or on another machine, and not the name of a model."""
    has_separator = "/" in name or "\\" in name
    return Path(name).is_dir() or (has_separator and not _HUB_NAME.fullmatch(name))


def without_path(name: str) -> str:
    """Return a folder's own name in place of its path. A model's name stays as it is."""
    if name in (".", ".."):
        return Path(name).resolve().name
    return PureWindowsPath(name).name if is_path(name) else name  # This class splits at both kinds of slash.


def command_without_paths(command: str) -> str:
    """Return a command line with every folder that a flag names reduced to its own name."""
    words = shlex.split(command)
    cleaned = [without_path(word) if flag in _FLAGS else word for flag, word in zip(["", *words], words, strict=False)]
    return command if cleaned == words else shlex.join(cleaned)


def without_paths(value: Any, key: str = "") -> Any:
    """Return a copy of a run's record, or of any settings, with every folder reduced to its own name."""
    if isinstance(value, dict):
        return {name: without_paths(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [without_paths(inner) for inner in value]
    if isinstance(value, str) and key == "command":
        return command_without_paths(value)
    if isinstance(value, str) and key in _SETTINGS:
        return without_path(value)
    return value
