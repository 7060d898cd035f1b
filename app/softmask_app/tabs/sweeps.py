"""The curves behind the study of orders, masks and noises."""

from typing import Any

import gradio as gr

from softmask import InputError
from softmask_app import links
from softmask_app.figures.sweep import sweep
from softmask_app.findings.orders import SYSTEMS, study
from softmask_app.player import data
from softmask_app.player.components import takeaway
from softmask_app.tabs.wiring import Updates, listen, result


class SweepsPanel:
    def __init__(self, tab: gr.Tab) -> None:
        gr.Markdown(
            "Any sampler gets more fluent as its temperature falls, by saying less varied things. So each has a curve "
            "here, and **lower at the same variety is better**. All are one network, Everyday English. "
            "Point at a mark for a sample, and click a name to hide its curve."
        )
        steps = gr.Radio(sorted({curve["steps"] for curve in study()["curves"]}), value=16, label="Steps to plot")
        with result("sweeps") as notices:
            self.plot, self.link = gr.Plot(show_label=False, elem_id="sweeps-plot"), takeaway("sweeps-takeaway")
        self.linked: dict[str, Any] = {"steps": steps}
        listen([tab.select, steps.input], self.show_sweeps, [steps], [self.plot, self.link], notices)

    def show_sweeps(self, steps: int) -> Updates:
        if not (curves := [curve for curve in study()["curves"] if curve["steps"] == steps]):
            raise InputError("Choose a number of steps.")
        query = links.query({"tab": "orders", "steps": steps})
        return {self.plot: sweep(curves, SYSTEMS, study()["variety"]), self.link: data.takeaway(query)}
