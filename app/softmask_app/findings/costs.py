"""Table 2: how long each system trains until it writes as fluently as Diffusion-LM ends up, and how fast it samples."""

import math
from itertools import pairwise
from typing import NamedTuple

from softmask_app.findings.rows import Json, Unmeasured, measured, shipped

REFERENCE = "diffusion-lm"


class Cost(NamedTuple):
    """Times are over Diffusion-LM's. If `bound` is < or >, the quality was reached outside the runs that were made."""

    steps: float
    bound: str
    training: float
    with_encoding: float
    sampling: float


def quality() -> float:
    return float(measured(REFERENCE, "length")["perplexity"])


def rungs(name: str) -> list[tuple[int, Json]]:
    """A system's whole runs of several lengths: each one's steps, and its row for the length task."""
    runs = (run for run in shipped()["evaluations"] if run == name or run.removeprefix(f"{name}-").isdigit())
    rows = ((shipped()["evaluations"][run]["model"]["training"]["steps"], measured(run, "length")) for run in runs)
    return sorted(rows, key=lambda rung: rung[0])


def ladder(name: str) -> list[tuple[int, float, float]]:
    """The steps, perplexity and variety of each rung."""
    return [(steps, row["perplexity"], row["variety"]) for steps, row in rungs(name)]


def steps_to_reach(goal: float, runs: list[tuple[int, float, float]]) -> tuple[float, str]:
    """Between two runs, the logarithm of the perplexity is taken to be straight in that of the steps."""
    if runs[0][1] <= goal:
        return runs[0][0], "<"
    for (fewer, worse, _), (more, better, _) in pairwise(runs):
        if better <= goal:
            return fewer * (more / fewer) ** (math.log(worse / goal) / math.log(worse / better)), ""
    return runs[-1][0], ">"


def cost_of(name: str) -> Cost:
    if not shipped()["costs"]:
        raise Unmeasured("The systems have no timings.")
    ours, theirs = (shipped()["costs"]["models"][model]["seconds"] for model in (name, REFERENCE))
    (steps, bound), whole = (
        steps_to_reach(quality(), ladder(name)),
        steps_to_reach(quality(), ladder(REFERENCE))[0] * theirs["step"],
    )
    training = steps * ours["step"]
    return Cost(steps, bound, training / whole, (training + ours["encoding"]) / whole, ours["fifty"] / theirs["fifty"])
