"""A table of results, for the Results tab and for the manual alike."""

from collections.abc import Sequence
from typing import NamedTuple

from softmask_app.findings.claims import Claim
from softmask_app.findings.rows import Json


class Table(NamedTuple):
    """A table with a `title` above it and a `note` below. Links and claims refer to it by its `name`."""

    name: str
    title: str
    note: str
    head: Sequence[str]
    rows: list[list[str]]
    key: str = ""  # How to read a cell.
    claims: Sequence[Claim] = ()  # A table of verdicts has one for each row.


class Figure(str):
    """The text of a cell, with the `rows` of results that it comes from. The page shows their samples on a click."""

    rows: Sequence[Json]

    def __new__(cls, text: str, *rows: Json) -> "Figure":
        figure = super().__new__(cls, text)
        figure.rows = rows
        return figure


def claims_table(name: str, title: str, note: str, claims: list[Claim]) -> Table:
    """Return a table with the verdict on each of the `claims`."""
    rows = [[claim.claim, claim.verdict, claim.evidence] for claim in claims]
    return Table(name, title, note, ("Claim", "Verdict", "Measured here"), rows, claims=claims)
