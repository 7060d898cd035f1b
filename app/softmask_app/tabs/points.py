"""Accuracy against fluency for some systems, beside the samples behind one of their points."""

from collections.abc import Mapping
from typing import Any

import gradio as gr

from softmask import InputError
from softmask_app import links
from softmask_app.figures.tradeoff import tradeoff
from softmask_app.findings.rows import TASKS, Json, row_of
from softmask_app.findings.tables import accuracy_of
from softmask_app.player import data, views
from softmask_app.player.components import report, takeaway
from softmask_app.tabs.wiring import Updates, listen

# By label: a results file's name, and how its rows differ from the usual protocol.
Points = Mapping[str, tuple[str, Json]]


def _samples(row: Json) -> list[data.Json]:
    figures = f"Perplexity {row['perplexity']:.2f}. It has no figure for accuracy on this task, and so no point."
    if "accuracy" in row:
        figures = f"Accuracy {accuracy_of(row)}, perplexity {row['perplexity']:.2f}."
    return [data.message(figures, "text"), views.samples(row)]


class PointsPanel:
    def __init__(self, name: str, points: Points, first: str, task_first: str, opened: Any) -> None:
        """Build a panel that is first drawn at the event `opened`, for `task_first` and the point `first`.

        Its `name` is its tab in a link, and begins the ids of its elements.
        """
        self.name = name
        self.points = points
        gr.Markdown(
            "Each point is one system. **Higher** means that it meets the task more often, and **further left** that "
            "its texts are more fluent: their perplexity, which is a judge's surprise at them, is lower."
        )
        task = gr.Radio([(label, task) for task, label in TASKS.items()], value=task_first, label="Task to plot")
        notices = report(None, f"{name}-notices")
        with gr.Row():
            self.plot = gr.Plot(show_label=False, min_width=290, elem_id=f"{name}-plot")
            with gr.Column(min_width=290):
                point = gr.Radio(list(points), value=first, label="The samples behind a point")
                self.samples = report(None, f"{name}-samples")
        self.link = takeaway(f"{name}-takeaway")
        self.linked: dict[str, Any] = {"task": task, "point": point}
        outputs = [self.plot, self.samples, self.link]
        listen([opened, task.input, point.input], self.show, [task, point], outputs, notices)

    def show(self, task: str, point: str) -> Updates:
        if task not in TASKS or not isinstance(point, str) or point not in self.points:
            raise InputError("Choose a task and a system.")
        rows = {label: row_of(name, task, **setting) for label, (name, setting) in self.points.items()}
        row = rows[point]
        blocks = _samples(row) if row else [data.message(f"“{point}” has no results for this task.")]
        query = links.query({"tab": self.name, "task": task, "point": point})
        return {self.plot: tradeoff(rows), self.samples: data.blocks(*blocks), self.link: data.takeaway(query)}
