"""The shipped results files: what each is called, and finding a row in them."""

from functools import cache
from typing import Any

import softmask

Json = dict[str, Any]
TASKS = {"content": "Content", "pos": "POS", "tree": "Tree", "span": "Span", "length": "Length"}
RECORDS = "record-to-text"
# The row that every other one differs from in one way, and its repeats with other seeds.
OURS, SEEDS = "short", ("short", "short-seed-1", "short-seed-2")
LONG = "soft-mask"
LABELS = {
    "pplm": "PPLM",
    "fudge": "FUDGE",
    "diffusion-lm": "Diffusion-LM",
    "diffusion-lm-bert": "Diffusion-LM + BERT",
    OURS: "Masked-Diffuse LM",
    "soft-mask-bert": "Masked-Diffuse LM + BERT",
    LONG: "soft-mask, trained long",
    "gaussian": "gaussian, trained long",
    "noise-gaussian": "Gaussian noise",
    "noise-random": "Random order",
    "noise-pos": "By POS",
    "noise-entropy": "By entropy",
    "noise-relevance": "By relevance",
    "noise-printed": "Both, with Eq. 7 as printed",
    "l2": "L2",
    "l2-bert": "L2 + BERT",
    "two-term": "Two-term cross-entropy",
    "short-seed-1": "Masked-Diffuse LM, seed 1",
    "short-seed-2": "Masked-Diffuse LM, seed 2",
}
_PROTOCOL = {"split": "dev", "published": False, "steering": "paper", "candidates": 1, "search": "sample"}
DEFAULT_MODE: Json = {"steering": "default", "candidates": 8}
DEFAULT_LABEL = "soft-mask, in our default mode"


class Unmeasured(LookupError):
    """The results files lack a row."""


@cache
def shipped() -> Json:
    return softmask.published_results()


def row_of(name: str, task: str, **setting: object) -> Json | None:
    """The row in the paper's steering mode on dev targets, unless `setting` says otherwise."""
    wanted = _PROTOCOL | setting
    for row in shipped()["evaluations"].get(name, {}).get("rows", ()):
        if row["setting"]["task"] == task and all(
            row["setting"].get(key, wanted[key]) == wanted[key] for key in wanted
        ):
            return dict(row)
    return None


def measured(name: str, task: str, **setting: object) -> Json:
    """As `row_of`, for a row that must be there."""
    if (row := row_of(name, task, **setting)) is None:
        raise Unmeasured(f"“{LABELS.get(name, name)}” has no results for {task}.")
    return row


def on_test_records(name: str, **setting: object) -> Json:
    return measured(name, RECORDS, **{"split": "test", "search": "beam"} | setting)
