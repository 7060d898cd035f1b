"""What every layout of a file is read into."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Row(NamedTuple):
    """`line` counts from 1. A row with a `fault` has no cells, and the fault completes "Line 3 …"."""

    line: int
    cells: Mapping[str, object]
    fault: str | None = None


@dataclass(frozen=True)
class Sheet:
    """`layout` is for people. Each call of `rows` starts from the top, and leaves out empty rows.

    `columns` is empty where each row names its own.
    """

    layout: str
    rows: Callable[[], Iterator[Row]]
    columns: list[str] = field(default_factory=list)
