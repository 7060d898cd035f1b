"""Finding where files lie, and reading and writing them whole."""

import hashlib
import os
from importlib.resources import files
from pathlib import Path

from softmask.support.errors import InputError, shown

ASSETS = Path(str(files("softmask_assets")))
PARTIAL = ".partial"


def cache_folder(name: str) -> Path:
    """Return a folder in the user's cache, for files that take long to make but can be made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "softmask" / name


def user_path(typed: str | Path) -> Path:
    """Return a path that a user typed, with the home folder in the place of a leading ~."""
    try:
        return Path(typed).expanduser()
    except RuntimeError as error:
        raise InputError(f"{shown(str(typed), 200)} starts with the home folder of no known user.") from error


def sha256_of(path: Path) -> str:
    """Return the SHA-256 checksum of a file, in hexadecimal digits."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_whole(file: str | Path, name: str, limit: int) -> bytes:
    """Return the bytes of a file, or refuse it if it has more than `limit`. An error calls it `name`."""
    try:
        with (path := user_path(file)).open("rb") as stream:  # A pipe has no size until it is read.
            if path.stat().st_size <= limit and len(content := stream.read(limit + 1)) <= limit:
                return content
    except OSError as error:
        raise InputError(f"Can't read {name}: {error.strerror}.") from error
    raise InputError(f"{name} is larger than the limit of {limit / 10**6:g} MB. Use a part of it.")


def write_whole(path: Path, content: bytes) -> None:
    """Write a file either whole or not at all, so that an interruption leaves the old one as it was."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}. Free space, or choose another folder.") from error
