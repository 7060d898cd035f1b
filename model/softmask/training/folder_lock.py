"""Only one run at a time may train in a folder, since a second would write over the first one's checkpoints."""

import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import ParamSpec

from filelock import FileLock, Timeout

from softmask.support.errors import InputError
from softmask.support.files import PARTIAL, user_path

Arguments = ParamSpec("Arguments")


def alone_in_folder(train: Callable[Arguments, Path]) -> Callable[Arguments, Path]:
    """Make a training function lock its folder `out` while it runs.

    A killed process holds no lock, so its run can be resumed at once.
    """

    @wraps(train)
    def locked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Path:
        folder = user_path(inspect.signature(train).bind(*arguments, **keywords).arguments["out"])
        if os.environ.get("RANK", "0") != "0" or folder.is_file():  # Only the first process writes.
            return train(*arguments, **keywords)
        path = folder / f"lock{PARTIAL}"
        new = not folder.exists()
        try:
            lock = FileLock(path).acquire(blocking=False)
        except Timeout as error:
            raise InputError(f"Another run is training in {folder}. Let it finish, or stop it first.") from error
        except OSError as error:
            raise InputError(f"Can't write in {folder}: {error.strerror}. Choose another folder.") from error
        try:
            with lock:
                return train(*arguments, **keywords)
        finally:
            with suppress(OSError):  # A new folder goes again if nothing was written.
                path.unlink(missing_ok=True)
                if new:
                    folder.rmdir()

    return locked
