"""Table 2: how long each system trains until it writes as fluently as Diffusion-LM ends up, and how fast it samples."""

import math
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from softmask_app.findings.rows import Json, measured, shipped

REFERENCE = "diffusion-lm"


class Cost(NamedTuple):
    """What a system costs. Each time is divided by Diffusion-LM's."""

    steps: float  # The training steps until it is as fluent as Diffusion-LM ends up.
    bound: str  # It is < or > if that point lies outside the runs that were made, and otherwise empty.
    training: float
    with_encoding: float  # The time for training, and for BERT to read the corpus first.
    sampling: float


def quality() -> float:
    """Return the perplexity that every system is trained to reach: Diffusion-LM's final one."""
    return float(measured(REFERENCE, "length")["perplexity"])


def runs_of(name: str) -> list[tuple[int, Json]]:
    """Return the steps of each whole training run of a system, with its row for the length task, shortest first."""
    found = []
    for run, results in shipped()["evaluations"].items():
        if run == name or run.removeprefix(f"{name}-").isdigit():
            found.append((results["model"]["training"]["steps"], measured(run, "length")))
    return sorted(found, key=itemgetter(0))


def steps_to_reach(goal: float, runs: list[tuple[int, float]]) -> tuple[float, str]:
    """Return the steps at which `runs` of (steps, perplexity) reach the perplexity `goal`, and a `Cost`'s bound.

    Between two runs, the logarithm of the perplexity is taken to be a straight line in that of the steps.
    """
    fewest, first_perplexity = runs[0]
    if first_perplexity <= goal:
        return fewest, "<"
    for (fewer, worse), (more, better) in pairwise(runs):
        if better <= goal:
            share = math.log(worse / goal) / math.log(worse / better)
            return fewer * (more / fewer) ** share, ""
    return runs[-1][0], ">"


def _steps_needed(name: str) -> tuple[float, str]:
    return steps_to_reach(quality(), [(steps, row["perplexity"]) for steps, row in runs_of(name)])


def cost_of(name: str) -> Cost:
    """Return what a system costs, from its runs and the benchmark's timings."""
    ours = shipped()["costs"]["models"][name]["seconds"]
    theirs = shipped()["costs"]["models"][REFERENCE]["seconds"]
    steps, bound = _steps_needed(name)
    their_steps, _ = _steps_needed(REFERENCE)
    training = steps * ours["step"]
    their_training = their_steps * theirs["step"]
    return Cost(
        steps=steps,
        bound=bound,
        training=training / their_training,
        with_encoding=(training + ours["encoding"]) / their_training,
        sampling=ours["fifty"] / theirs["fifty"],
    )
