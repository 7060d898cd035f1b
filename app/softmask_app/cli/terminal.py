"""Printing what may hold a user's text, and printing to a reader who may have left."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

_CONTROL = re.compile(r"[\0-\t\v-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A terminal would obey a control character in the name of a file or a column, so it is spelled out."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def silence(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def heard_or_not(stream: TextIO) -> Iterator[None]:
    """For output beside work that makes files: if the reader, such as `head`, has left, the work goes on."""
    try:
        yield
    except BrokenPipeError:
        silence(stream)
