"""When the words of each bucket settle."""

from __future__ import annotations  # Plotly then loads its classes at the first plot, and not at start-up.

import plotly.graph_objects as go

from softmask import Timing
from softmask_app.figures.style import styled
from softmask_app.palette import bucket_colour, bucket_name

_DASHES = ("solid", "dash", "dot")


def settling_curves(title: str, timing: Timing) -> go.Figure:
    figure = go.Figure()
    for bucket, curve in timing.curves.items():
        figure.add_scatter(
            x=[index / (len(curve) - 1) for index in range(len(curve))],
            y=curve,
            name=bucket_name(bucket, max(timing.curves)),
            mode="lines",
            line={"color": bucket_colour(bucket), "dash": _DASHES[(bucket - 1) % len(_DASHES)], "width": 3},
            hovertemplate=f"Bucket {bucket}: %{{y:.0%}} settled at %{{x:.0%}} of the run<extra></extra>",
        )
    figure.update_layout(
        title={"text": title, "x": 0, "xref": "paper", "font": {"size": 16}},
        xaxis={"title": "Share of the run", "tickformat": ".0%"},
        yaxis={"title": "Words settled", "tickformat": ".0%", "range": [0, 1.02]},
        legend={"title": "Bucket", "orientation": "h", "y": -0.25, "bgcolor": "rgba(0, 0, 0, 0)"},
    )
    return styled(figure, 380)
