"""Every layout of a file is read into a sheet of rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Row(NamedTuple):
    """One row of a file."""

    line: int  # The line at which it starts, counted from 1.
    cells: Mapping[str, object]  # A row with a fault has none.
    fault: str | None = None  # What is wrong with it, in words that can follow "Line 3".


@dataclass(frozen=True)
class Sheet:
    """A file as rows that can be gone through any number of times."""

    layout: str  # How the file is laid out, in words.
    rows: Callable[[], Iterator[Row]]  # Each call starts from the top, and leaves out the empty rows.
    columns: list[str] = field(default_factory=list)  # It is empty if each row names its own.
