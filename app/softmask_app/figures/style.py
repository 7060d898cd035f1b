"""What all figures share."""

from __future__ import annotations  # Plotly then loads its classes at the first plot, and not at start-up.

import html

import plotly.graph_objects as go

_GRID = "rgba(128, 128, 128, 0.25)"


def unmarked(text: str) -> str:
    """Plotly reads tags in labels."""
    return html.escape(text, quote=False)


def label(text: str) -> str:
    """A user's word. Very long ones would crowd out the plot."""
    return unmarked(text if len(text) <= 24 else text[:23] + "…")


def styled(figure: go.Figure, height: int) -> go.Figure:
    """Transparent, so that it suits light and dark, and fixed, so that a finger scrolls the page."""
    figure.update_layout(
        template="none",
        height=height,
        margin={"l": 10, "r": 10, "t": 40, "b": 10},
        paper_bgcolor="rgba(0, 0, 0, 0)",
        plot_bgcolor="rgba(0, 0, 0, 0)",
        font={"family": "system-ui, sans-serif", "size": 13},
        modebar={"remove": ["lasso", "select"], "bgcolor": "rgba(0, 0, 0, 0)", "color": "gray"},
        dragmode=False,
    )
    axes = {"automargin": True, "fixedrange": True, "gridcolor": _GRID, "zerolinecolor": _GRID}
    return figure.update_xaxes(**axes).update_yaxes(**axes)
