"""Accuracy against fluency, with a point for each system."""

from __future__ import annotations  # Plotly then loads its classes at the first plot, and not at start-up.

import textwrap
from collections.abc import Mapping
from typing import Any

import plotly.graph_objects as go

from softmask_app.figures.style import styled, unmarked

# Not the buckets' colours. Each point has a shape of its own too.
_COLOURS = ("#CC79A7", "#E69F00", "#56B4E9", "#8C6BB1", "#999933", "#888888")
_SYMBOLS = (
    "circle",
    "square",
    "diamond",
    "triangle-up",
    "triangle-down",
    "cross",
    "x",
    "star",
    "pentagon",
    "hourglass",
    "bowtie",
)
# Plotly's own ticks would write 20 and 200 as 2.
_TICKS = [digit * 10**power for power in range(3) for digit in (1, 2, 3, 4, 5, 7)]


def _bars(row: Mapping[str, Any], measure: str) -> dict[str, Any]:
    (low, high), value = row[f"{measure}_interval"], row[measure]
    return {"array": [high - value], "arrayminus": [value - low], "thickness": 1, "width": 0}


def tradeoff(systems: Mapping[str, Mapping[str, Any] | None]) -> go.Figure:
    """Each system's row of one task, by label. Pointing at one shows its first samples.

    A system that can't take the task has None, so that the others keep their colours and shapes. A row without an
    accuracy has no point either.
    """
    figure, rows = go.Figure(), {name: row for name, row in systems.items() if row and "accuracy" in row}
    for name, row in rows.items():
        number = list(systems).index(name)
        texts = (
            "<br>".join(map(unmarked, textwrap.wrap(f"• {example['text']}", 48))) for example in row["examples"][:2]
        )
        figure.add_scatter(
            x=[row["perplexity"]],
            y=[row["accuracy"]],
            error_x=_bars(row, "perplexity"),
            error_y=_bars(row, "accuracy"),
            name=name,
            mode="markers",
            marker={"size": 13, "color": _COLOURS[number % len(_COLOURS)], "symbol": _SYMBOLS[number % len(_SYMBOLS)]},
            text=["<br>".join(texts)],
            hovertemplate=f"<b>{name}</b>: %{{y:.1%}}, perplexity %{{x:.2f}}<br>%{{text}}<extra></extra>",
        )
    human = next(iter(rows.values()))["human"]["perplexity"]
    line = {"color": "gray", "dash": "dot"}
    accuracies = [row["accuracy"] for row in rows.values()]
    figure.add_scatter(
        x=[human] * 2, y=[min(accuracies) - 0.02, 1], mode="lines", line=line, name="Human texts", hoverinfo="skip"
    )
    figure.update_layout(
        xaxis={"title": "Perplexity: lower is more fluent", "type": "log", "tickvals": _TICKS},
        yaxis={"title": "Accuracy", "tickformat": ".0%"},
        legend={"orientation": "h", "y": -0.2, "yanchor": "top", "bgcolor": "rgba(0, 0, 0, 0)"},
        hoverlabel={"align": "left"},
    )
    return styled(figure, 520)
