"""Writing a file so that an interruption leaves the old one whole."""

import os
from pathlib import Path

from softmask.base.errors import InputError

PARTIAL = ".partial"


def cache_folder(name: str) -> Path:
    """For what takes long to make, but can be made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "softmask" / name


def write_whole(path: Path, content: bytes) -> None:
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
