"""Write docs/tables.md from the shipped results files."""

from collections.abc import Sequence
from pathlib import Path

from softmask_app.findings.tables import all_tables

PAGE = Path(__file__).parents[1] / "docs" / "tables.md"
_OPENING = """# Tables of results

The Results tab shows the same tables. `python scripts/write_results.py` writes this page from
`assets/softmask_assets/results/`, and [Results](results.md) has the protocol. Rows marked *measured* are ours,
and rows marked *published* are those of Chen et al. (2023)."""


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("\n", "<br>") for cell in cells) + " |"


def page() -> str:
    parts = [_OPENING]
    for table in all_tables():
        rows = map(_row, [table.head, ["---"] * len(table.head), *table.rows])
        parts += [f"## {table.title}", table.key, "\n".join(rows), table.note]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
