"""A table of results, for the Results tab and for the manual alike."""

from collections.abc import Sequence
from typing import NamedTuple

from softmask_app.findings.claims import Claim
from softmask_app.findings.rows import Json


class Table(NamedTuple):
    title: str
    note: str
    head: Sequence[str]
    rows: list[list[str]]
    # How to read a cell.
    key: str = ""


class Figure(str):
    """A cell that knows the `rows` of results that it comes from, and so their samples."""

    rows: Sequence[Json]

    def __new__(cls, text: str, *rows: Json) -> "Figure":
        figure = super().__new__(cls, text)
        figure.rows = rows
        return figure


def claims_table(title: str, note: str, claims: list[Claim]) -> Table:
    return Table(title, note, ("Claim", "Verdict", "Measured here"), [list(claim) for claim in claims])
