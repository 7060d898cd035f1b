"""The Results tab: does the paper hold up?"""

from collections.abc import Mapping

import gradio as gr

from softmask import Model
from softmask_app.findings.claims import FAILED, HELD
from softmask_app.findings.rows import DEFAULT_LABEL, DEFAULT_MODE, LABELS, LONG, OURS
from softmask_app.findings.tables import MAIN_SYSTEMS, NOISES, OBJECTIVES, Table, sections
from softmask_app.player import data
from softmask_app.player.components import report
from softmask_app.tabs.points import Points, PointsPanel
from softmask_app.tabs.ranking import RankingPanel

_SYSTEMS: Points = {LABELS[name]: (name, {}) for name in MAIN_SYSTEMS} | {DEFAULT_LABEL: (LONG, DEFAULT_MODE)}
_ABLATIONS: Points = {LABELS[name]: (name, {}) for name in (OURS, *NOISES, *OBJECTIVES)}


def _blocks(table: Table) -> list[data.Json]:
    if table.head[0] != "Claim":
        return [data.table(table.title, table.head, table.rows, table.key), data.message(table.note, "text")]
    rulings = []
    for claim, verdict, evidence in table.rows:
        mark, met = {HELD: ("✓", True), FAILED: ("✗", False)}.get(verdict, ("?", None))
        rulings.append(data.verdict(met, f"{mark} {verdict}: {claim}", evidence))
    return [*rulings, data.message(table.note, "text")]


class ResultsTab:
    def __init__(self, tab: gr.Tab, models: Mapping[str, Model]) -> None:
        """`models` are those that a visitor can rank."""
        gr.Markdown(
            "Our systems have a fiftieth of the size of the paper's, and are all scored in one way. "
            "Rows marked *measured* are ours, and rows marked *published* are the paper's."
        )
        with gr.Tabs():
            for number, (name, tables) in enumerate(sections().items()):
                with gr.Tab(name) as section:
                    if name == "Controls":
                        PointsPanel("systems", _SYSTEMS, LABELS[LONG], tab.select)
                    elif name == "Ablations":
                        PointsPanel("ablations", _ABLATIONS, LABELS[OURS], section.select)
                    report(
                        data.blocks(*(block for table in tables for block in _blocks(table))),
                        f"results-{number}",
                        "findings",
                    )
            with gr.Tab("Rank them yourself"):
                RankingPanel(models)
