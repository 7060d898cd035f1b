"""The two terms of Eq. 8, for each word."""

from __future__ import annotations  # Plotly then loads its classes at the first plot, and not at start-up.

import plotly.graph_objects as go

from softmask import Importance
from softmask_app.figures.style import label, styled
from softmask_app.palette import bucket_colour


def shares(result: Importance) -> go.Figure:
    """Stacked bars in the buckets' colours: solid for tf-idf, hatched for entropy."""
    numbers = list(range(len(result.words)))
    colours = [bucket_colour(word.bucket) for word in result.words]
    names = [label(word.word) for word in result.words]
    figure = go.Figure()
    for name, measure, shape in (("tf-idf share", "tfidf_share", ""), ("entropy share", "entropy_share", "/")):
        pattern = {"shape": shape, "solidity": 0.4, "size": 6}
        figure.add_bar(
            y=numbers,
            x=[getattr(word, measure) for word in result.words],
            orientation="h",
            marker={"color": colours, "pattern": pattern, "line": {"color": colours, "width": 1}},
            customdata=names,
            hovertemplate=f"%{{customdata}}: {name} %{{x:.3f}}<extra></extra>",
            showlegend=False,
        )
        # The legend explains the pattern alone, so its entry is grey.
        figure.add_bar(x=[None], y=[None], orientation="h", name=name, marker={"color": "gray", "pattern": pattern})
    ticks = [f"{name} ({word.bucket})" for name, word in zip(names, result.words, strict=True)]
    figure.update_layout(
        barmode="stack",
        legend={
            "orientation": "h",
            "y": 1,
            "yanchor": "bottom",
            "traceorder": "normal",
            "itemclick": False,
            "itemdoubleclick": False,
        },
        yaxis={
            "tickvals": numbers,
            "ticktext": ticks,
            "autorange": "reversed",
            "showgrid": False,
            "zeroline": False,
            "ticklabelstandoff": 4,
            "title": "Word (bucket)",
        },
        xaxis={"title": "Share of the sentence's total", "rangemode": "tozero"},
    )
    return styled(figure, 120 + 26 * max(len(numbers), 3))
