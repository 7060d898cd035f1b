"""Visitors' files. They lie in a folder of this process's own, which goes when the process does."""

import os
import signal
import threading
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from softmask import InputError


@cache
def _folder() -> "TemporaryDirectory[str]":
    if parent := os.environ.get("GRADIO_TEMP_DIR"):
        os.makedirs(parent, exist_ok=True)
    return TemporaryDirectory(prefix="softmask-", dir=parent or None, ignore_cleanup_errors=True)


def keep_uploads_apart() -> None:
    """Call it before a page is built."""
    os.environ["GRADIO_TEMP_DIR"] = os.path.realpath(_folder().name)


def delete_uploads_at_sigterm() -> None:
    """Python cleans up at any other end."""

    def end(number: int, _: object) -> None:
        _folder().cleanup()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, end)


def delete_parts() -> None:
    """An upload moves to a subfolder once it is whole."""
    for path in Path(_folder().name).iterdir():
        if path.is_file():
            path.unlink(missing_ok=True)


def uploaded(path: object) -> Path:
    """The browser names the file, so any path outside the folder is refused."""
    found = os.path.realpath(str(path).replace("\0", ""))
    if not (Path(found).is_relative_to(os.path.realpath(_folder().name)) and os.path.isfile(found)):
        raise InputError("The server no longer has that file, since it keeps uploads only briefly. Upload it again.")
    return Path(found)
