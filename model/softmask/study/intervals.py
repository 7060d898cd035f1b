"""Finding the 95% interval of a figure by the bootstrap."""

from collections.abc import Callable

import numpy as np
from scipy import stats


def with_interval(rows: np.ndarray, figure: Callable[[np.ndarray], float], resamples: int) -> list[float]:
    """Return a `figure` of the sum of `rows`, and the ends of its 95% interval. Each row is drawn whole."""
    numbers = np.arange(max(2, len(rows))) % len(rows)  # SciPy wants two.
    options = {"n_resamples": resamples, "method": "percentile", "rng": 0}
    drawn = stats.bootstrap([numbers], lambda some: figure(rows[some].sum(0)), **options)
    return [float(value) for value in (figure(rows.sum(0)), *drawn.confidence_interval)]
