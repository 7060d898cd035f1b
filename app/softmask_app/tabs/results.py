"""The Results tab: does the paper hold up?

No table or plot is built, and no model is loaded, until a visitor opens the part that shows it.
"""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import gradio as gr

from softmask import Model
from softmask_app.findings.claims import FAILED, HELD, Claim
from softmask_app.findings.rows import DEFAULT_LABEL, DEFAULT_MODE, LABELS, LONG, OURS
from softmask_app.findings.table import Figure, Table
from softmask_app.findings.tables import MAIN_SYSTEMS, NOISES, OBJECTIVES, all_tables
from softmask_app.player import data, views
from softmask_app.player.assets import read
from softmask_app.player.components import component
from softmask_app.tabs.points import Points, PointsPanel
from softmask_app.tabs.ranking import RankingPanel
from softmask_app.tabs.sweeps import SweepsPanel
from softmask_app.tabs.wiring import Updates, listen, result

_SYSTEMS: Points = {LABELS[name]: (name, {}) for name in MAIN_SYSTEMS} | {DEFAULT_LABEL: (LONG, DEFAULT_MODE)}
_ABLATIONS: Points = {LABELS[name]: (name, {}) for name in (OURS, *NOISES, *OBJECTIVES)}
_SIGNS = {HELD: 1, FAILED: -1}


def _cell(cell: str) -> str | data.Json:
    """Return a cell as text, or as a fold that opens on its samples if it has any."""
    rows = [row for row in cell.rows if row.get("examples")] if isinstance(cell, Figure) else []
    return data.fold(cell, *map(views.samples, rows)) if rows else cell


def _table(table: Table) -> data.Json:
    rows = [[*map(_cell, row)] for row in table.rows]
    blocks = [data.table(table.title, table.head, rows, table.key), data.message(table.note, "text")]
    return {"title": table.title, "blocks": blocks}


def _claim(claim: Claim) -> data.Json:
    comparisons = [{"title": title, "gaps": [gap._asdict() for gap in gaps]} for title, gaps in claim.comparisons]
    return claim._asdict() | {
        "name": re.sub(r"\W+", "-", claim.claim.lower()),
        "sign": _SIGNS.get(claim.verdict, 0),
        "comparisons": comparisons,
    }


def _card(table: Table) -> data.Json:
    return {"name": table.name, "title": table.title, "rule": table.note, "claims": [*map(_claim, table.claims)]}


@cache
def findings() -> data.Json:
    """Return what claims.js draws: a card for each group of claims, and all other tables by name."""
    tables = all_tables()
    return {
        "cards": [_card(table) for table in tables if table.claims],
        "tables": {table.name: _table(table) for table in tables if not table.claims},
    }


class ResultsTab:
    """The tab has five parts: the claims, three kinds of plot, and a blind ranking. Each has a link of its own."""

    def __init__(self, tab: gr.Tab, models: Mapping[str, Model], store: gr.BrowserState) -> None:
        """Build the tab. A visitor can rank the `models`, and `store` reads the ranks of format 1."""
        # A link may name a claim, or a card or table as its part.
        claim = gr.Textbox("", visible=False)
        part = gr.Textbox("", visible=False)
        self.linked: dict[str, dict[str, Any]] = {"results": {"claim": claim, "part": part}, "ranking": {}}
        with gr.Tabs() as self.parts:
            with gr.Tab("Claims", id="results"), result("claims") as notices:
                self.claims = component("mountClaims(root)", read("claims.html"), None, "claims", ["findings"])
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
        listen([tab.select], self.show_claims, [claim, part], [self.claims], notices)

    def show_claims(self, claim: str, part: str) -> Updates:
        return {self.claims: data.packed(findings() | {"linked": {"claim": claim, "part": part}})}
