"""The Results tab: does the paper hold up?"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import gradio as gr

from softmask import Model
from softmask_app.findings.claims import FAILED, HELD
from softmask_app.findings.rows import DEFAULT_LABEL, DEFAULT_MODE, LABELS, LONG, OURS
from softmask_app.findings.table import Figure, Table
from softmask_app.findings.tables import MAIN_SYSTEMS, NOISES, OBJECTIVES, sections
from softmask_app.player import data, views
from softmask_app.player.components import component
from softmask_app.tabs.points import Points, PointsPanel
from softmask_app.tabs.ranking import RankingPanel
from softmask_app.tabs.sweeps import SweepsPanel
from softmask_app.tabs.wiring import Updates, listen, result

_SYSTEMS: Points = {LABELS[name]: (name, {}) for name in MAIN_SYSTEMS} | {DEFAULT_LABEL: (LONG, DEFAULT_MODE)}
_ABLATIONS: Points = {LABELS[name]: (name, {}) for name in (OURS, *NOISES, *OBJECTIVES)}
# By how a claim begins: how the titles of its tables do.
_BENEATH = {
    "It beats": ("Table 1", "Variety", "On Diffusion-LM's", "Three seeds", "How ours"),
    "Soft-masking": ("Table 4", "Table 1", "Variety"),
    "The order": ("Table 4", "Three seeds"),
    "Cross-entropy": ("Table 5",),
    "BERT": ("Table 5", "Three seeds"),
    "It is cheaper to train": ("Table 2", "Fluency by budget"),
    "It is cheaper to sample": ("Table 2",),
    "Easy first": ("Fluency at equal", "Each order"),
    "Soft masks": ("Fluency at equal",),
    "": ("From a record",),
}
_TEMPLATE = '<div class="sm sm-stage"><div class="sm-report"></div><div class="sm-takeaway"></div></div>'


def _cell(cell: str) -> str | data.Json:
    rows = [row for row in cell.rows if row.get("examples")] if isinstance(cell, Figure) else []
    return data.fold(cell, *map(views.samples, rows)) if rows else cell


def _table(table: Table) -> list[data.Json]:
    rows = [[*map(_cell, row)] for row in table.rows]
    return [data.table(table.title, table.head, rows, table.key), data.message(table.note, "text")]


def _claims(claims: Table, tables: list[Table]) -> Iterator[data.Json]:
    yield data.message(claims.title, "heading")
    for claim, verdict, evidence in claims.rows:
        mark, met = {HELD: ("✓", True), FAILED: ("✗", False)}.get(verdict, ("?", None))
        titles = next(titles for start, titles in _BENEATH.items() if claim.startswith(start))
        own = [block for title in titles for one in tables if one.title.startswith(title) for block in _table(one)]
        fold = data.fold("The tables behind it", *own) | {"name": re.sub(r"\W+", "-", claim.lower())}
        yield data.verdict(met, f"{mark} {verdict}: {claim}", evidence, fold)
    yield data.message(claims.note, "text")


@cache
def claim_blocks() -> list[data.Json]:
    tables = [table for some in sections().values() for table in some]
    return [block for table in tables if table.head[0] == "Claim" for block in _claims(table, tables)]


class ResultsTab:
    def __init__(self, tab: gr.Tab, models: Mapping[str, Model], store: gr.BrowserState) -> None:
        """`models` are those that a visitor can rank, and `store` reads ranks of format 1."""
        gr.Markdown(
            "We tested the paper's claims on restaurant texts, with systems a fiftieth of the size of its own, and its "
            "order and noise on english. Rows "
            "marked *measured* are ours, and *published* the paper's. Click a figure of ours to see its samples."
        )
        claim = gr.Textbox("", visible=False)
        self.linked: dict[str, dict[str, Any]] = {"results": {"claim": claim}, "ranking": {}}
        with gr.Tabs() as self.parts:
            with gr.Tab("Claims", id="results"), result("claims") as notices:
                self.claims = component("mountClaims(root)", _TEMPLATE, None, "claims", ["findings"])
            with gr.Tab("Systems, plotted", id="systems") as systems:
                panel = PointsPanel("systems", _SYSTEMS, LABELS[LONG], "content", systems.select)
                self.linked["systems"] = panel.linked
            with gr.Tab("Ablations, plotted", id="ablations") as ablations:
                panel = PointsPanel("ablations", _ABLATIONS, LABELS[OURS], "pos", ablations.select)
                self.linked["ablations"] = panel.linked
            with gr.Tab("Orders, plotted", id="orders") as orders:
                self.linked["orders"] = SweepsPanel(orders).linked
            with gr.Tab("Rank them yourself", id="ranking") as ranking:
                RankingPanel(ranking, models, store)
        listen([tab.select], self.show_claims, [claim], [self.claims], notices)

    def show_claims(self, claim: str) -> Updates:
        return {self.claims: data.packed({"blocks": claim_blocks(), "claim": claim})}
