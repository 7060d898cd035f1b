"""The server's limits on one request, which are tighter than the library's. The library checks the rest."""

from collections.abc import Mapping
from typing import Any

from softmask import InputError, Model

MAX_SAMPLES, MAX_CANDIDATES, MAX_UPLOAD_MB, MAX_REQUEST_MB = 8, 16, 10, 1
MAX_BEAM, MAX_STEPS = 10, 500
# Samples × candidates × steps, which are all held in memory.
MAX_WORK = 4000
# Of `Model.cost`. While one visitor's request runs, the others wait.
MAX_SECONDS = 30


def at_most(name: str, value: Any, limit: int) -> Any:
    """A count from 1 to `limit`. The library's own message would name its wider range."""
    if isinstance(value, int | float) and not (1 <= value <= limit and value % 1 == 0):
        typed = str(value).removesuffix(".0")[:20]
        allowed = f"can be at most {limit:,}" if value > limit else f"must be a whole number from 1 to {limit:,}"
        raise InputError(f"{name} {allowed} on this page, not {typed}.")
    return value


def affordable(seconds: float, advice: str) -> float:
    """Return a request's estimated `seconds`, or refuse it with `advice` if they are too many."""
    if seconds > MAX_SECONDS:
        raise InputError(
            f"That would take about {seconds:.0f} seconds, and this page allows {MAX_SECONDS}, since others may be "
            f"waiting. {advice}"
        )
    return seconds


def checked_cost(model: Model, keywords: Mapping[str, Any]) -> float:
    """For the keywords of `generate`."""
    work = 1.0
    factors = (
        ("Samples", "n", 1, MAX_SAMPLES),
        ("Candidates", "candidates", model.default_candidates, MAX_CANDIDATES),
        ("The beam", "beam", 5 if keywords.get("search") == "beam" else 1, MAX_BEAM),
        ("Steps", "steps", model.default_steps, MAX_STEPS),
    )
    for name, keyword, default, limit in factors:
        value = at_most(name, keywords.get(keyword), limit)
        work *= value if isinstance(value, int | float) else default
    if work > MAX_WORK:
        raise InputError(
            f"Samples × candidates × steps can be at most {MAX_WORK:,} on this page, not {work:,.0f}. Lower one."
        )
    return affordable(model.cost(**keywords), "Ask for fewer samples, candidates or steps, or for a shorter text.")
