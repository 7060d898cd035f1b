"""A run at a glance: position by time."""

import plotly.graph_objects as go

from softmask import Sample
from softmask_app.figures.style import label, styled

_SCALE = [[0, "rgba(124, 108, 230, 0.04)"], [1, "rgba(124, 108, 230, 1)"]]


def heatmap(sample: Sample) -> go.Figure:
    """Two panels with a row a position: its signal level, and the model's confidence in the word that it held."""
    frames = list(sample.trajectory)
    rows = list(zip(*(frame.positions for frame in frames), strict=True))
    # Rows are numbered, because a repeated word would merge them.
    numbers = list(range(1, len(rows) + 1))
    held = [["mask" if state.masked else label(str(state.word)) for state in row] for row in rows]
    figure = go.Figure()
    for axis, title, measure in (("x", "Signal level", "signal"), ("x2", "Confidence", "confidence")):
        figure.add_heatmap(
            x=[frame.t for frame in frames],
            y=numbers,
            z=[[getattr(state, measure) for state in row] for row in rows],
            text=held,
            xaxis=axis,
            coloraxis="coloraxis",
            ygap=1,
            hoverongaps=False,
            hovertemplate=f"Position %{{y}} at t = %{{x}}: %{{text}}<br>{title} %{{z:.0%}}<extra></extra>",
        )
    time = {"autorange": "reversed", "showgrid": False, "zeroline": False, "side": "top", "anchor": "y"}
    figure.update_layout(
        xaxis={"domain": [0, 0.48], "title": {"text": "Signal by t", "font": {"size": 13}}, **time},
        xaxis2={"domain": [0.52, 1], "title": {"text": "Confidence by t", "font": {"size": 13}}, **time},
        yaxis={
            "tickvals": numbers,
            "ticktext": [label(token) for token in sample.tokens],
            "autorange": "reversed",
            "showgrid": False,
        },
        coloraxis={
            "colorscale": _SCALE,
            "cmin": 0,
            "cmax": 1,
            "colorbar": {"thickness": 10, "tickformat": ".0%", "outlinewidth": 0},
        },
    )
    return styled(figure, 110 + 19 * max(len(rows), 4))
