"""Fluency against variety as the temperature rises, with a curve for each way out of noise."""

from __future__ import annotations  # Plotly then loads its classes at the first plot, and not at start-up.

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from softmask_app.figures.style import styled, unmarked

# By the words of a system's name: its order has a colour and a shape, and its kind of noise a dash.
_ORDERS = {
    "importance": ("#CC79A7", "circle"),
    "random": ("#E69F00", "square"),
    "confidence": ("#56B4E9", "diamond"),
    "left-to-right": ("#999933", "triangle-right"),
    "tuned": ("#8C6BB1", "star"),
    "gaussian": ("#888888", "x"),
}
_DASHES = {"soft": "solid", "hard": "dash", "remasking": "dashdot", "gaussian": "dot"}


def sweep(curves: Sequence[Mapping[str, Any]], labels: Mapping[str, str], variety: float) -> go.Figure:
    figure = go.Figure()
    for curve in curves:
        words, points, label = curve["system"].split(), curve["points"], labels[curve["system"]]
        (colour, symbol), (middle, low, high) = (
            _ORDERS[words[-1]],
            zip(*(one["perplexity"] for one in points), strict=True),
        )
        above, below = ([abs(a - b) for a, b in zip(end, middle, strict=True)] for end in (high, low))
        figure.add_scatter(
            x=[point["variety"] for point in points],
            y=middle,
            error_y={"array": above, "arrayminus": below, "thickness": 0.6, "width": 0},
            name=label,
            line={"color": colour, "dash": _DASHES[words[0]]},
            marker={"size": 9, "symbol": symbol},
            text=[f"at temperature {point['temperature']}<br>{unmarked(point['examples'][0])}" for point in points],
            hovertemplate=f"<b>{label}</b>: %{{y:.2f}}, %{{text}}<extra></extra>",
        )
    figure.add_vline(variety, line={"color": "gray", "width": 1}, annotation_text="compared here")
    figure.update_layout(
        xaxis={"title": "Variety, over human", "tickformat": ".0%"},
        yaxis={"title": "Perplexity, over human", "type": "log", "tickvals": [0.2, 0.5, 1, 2, 5, 10, 20, 50, 100]},
        legend={"orientation": "h", "y": -0.2, "yanchor": "top", "itemwidth": 50, "bgcolor": "rgba(0, 0, 0, 0)"},
    )
    return styled(figure, 640)
