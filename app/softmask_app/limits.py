"""The server's limits on one request, which are tighter than the library's. The library checks the rest."""

from collections.abc import Mapping
from typing import Any

from softmask import InputError, Model

MAX_SAMPLES, MAX_CANDIDATES, MAX_UPLOAD_MB, MAX_REQUEST_MB = 8, 16, 10, 1
MAX_BEAM = 10
# Samples × candidates × steps. While one visitor's request runs, the others wait.
MAX_WORK = 4000


def at_most(name: str, value: Any, limit: int) -> Any:
    if isinstance(value, int | float) and value > limit:
        raise InputError(f"{name} can be at most {limit:,} on this page, not {str(value).removesuffix('.0')[:20]}.")
    return value


def check_work(model: Model, keywords: Mapping[str, Any]) -> None:
    """For the keywords of `generate`."""
    work = 1.0
    factors = (
        ("Samples", "n", 1, MAX_SAMPLES),
        ("Candidates", "candidates", model.default_candidates, MAX_CANDIDATES),
        ("The beam", "beam", 5 if keywords.get("search") == "beam" else 1, MAX_BEAM),
        ("Steps", "steps", model.default_steps, 500),
    )
    for name, keyword, default, limit in factors:
        value = at_most(name, keywords.get(keyword), limit)
        work *= value if isinstance(value, int | float) and value > 0 else default
    if work > MAX_WORK:
        raise InputError(
            f"Samples × candidates × steps can be at most {MAX_WORK:,} on this page, not {work:,.0f}. "
            "Lower one of them, or use `softmask generate`."
        )
