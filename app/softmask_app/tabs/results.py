"""The Results tab: does the paper hold up?"""

from collections.abc import Mapping

import gradio as gr

from softmask import InputError, Model
from softmask_app.figures.tradeoff import tradeoff
from softmask_app.findings.claims import FAILED, HELD
from softmask_app.findings.rows import DEFAULT_MODE, LABELS, LONG, TASKS, Json, row_of
from softmask_app.findings.tables import MAIN_SYSTEMS, Table, accuracy_of, sections
from softmask_app.player import data, views
from softmask_app.player.components import report
from softmask_app.tabs.ranking import RankingPanel
from softmask_app.tabs.wiring import Updates, listen

_POINTS: dict[str, tuple[str, Json]] = {LABELS[name]: (name, {}) for name in MAIN_SYSTEMS}
_POINTS["soft-mask, in our default mode"] = ("soft-mask", DEFAULT_MODE)


def _blocks(table: Table) -> list[data.Json]:
    if table.head[0] != "Claim":
        return [data.table(table.title, table.head, table.rows), data.message(table.note, "text")]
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
                with gr.Tab(name):
                    if name == "Controls":
                        self._lay_out_plot(tab)
                    report(
                        data.blocks(*(block for table in tables for block in _blocks(table))),
                        f"results-{number}",
                        "findings",
                    )
            with gr.Tab("Rank them yourself"):
                RankingPanel(models)

    def _lay_out_plot(self, tab: gr.Tab) -> None:
        task = gr.Radio([(label, name) for name, label in TASKS.items()], value="content", label="Task to plot")
        notices = report(None, "plot-notices")
        with gr.Row():
            self.plot = gr.Plot(show_label=False, min_width=290, elem_id="tradeoff")
            with gr.Column(min_width=290):
                scored = [label for label, (name, setting) in _POINTS.items() if row_of(name, "content", **setting)]
                point = gr.Radio(scored, value=LABELS[LONG], label="The samples behind a point")
                self.samples = report(None, "point-samples")
        listen([tab.select, task.input, point.input], self.show, [task, point], [self.plot, self.samples], notices)

    def show(self, task: str, point: str) -> Updates:
        if task not in TASKS or not isinstance(point, str) or point not in _POINTS:
            raise InputError("Choose a task and a system.")
        rows = {label: row_of(name, task, **setting) for label, (name, setting) in _POINTS.items()}
        if not (row := rows[point]):
            return {
                self.plot: tradeoff(rows),
                self.samples: data.blocks(data.message(f"{point} can't take this control.")),
            }
        shown = [
            [
                f"{one['score']:.0%}",
                views.target(one["target"]) if task in ("content", "span", "length") else f"Dev target {number}",
                one["text"],
            ]
            for number, one in enumerate(row["examples"], start=1)
        ]
        caption = (
            f"The first {len(shown)} targets' samples, of {row['samples']:,}. Accuracy {accuracy_of(row)}, perplexity "
            f"{row['perplexity']:.2f}"
        )
        return {
            self.plot: tradeoff(rows),
            self.samples: data.blocks(data.table(caption, ("Met", "Target", "Sample"), shown)),
        }
