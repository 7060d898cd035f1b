"""The shipped results files: what each is called, and finding a row in them."""

from functools import cache
from typing import Any

import softmask

Json = dict[str, Any]
TASKS = {"content": "Content", "pos": "Parts of speech", "tree": "Tree", "span": "Span", "length": "Length"}
RECORDS = "record-to-text"
# Every variant differs from this system in one way.
OURS = "short"
# It was trained three times, with different seeds.
SEEDS = (OURS, "short-seed-1", "short-seed-2")
# This is the same system, trained for longer.
LONG = "soft-mask"
# What each results file is called on the page.
LABELS = {
    "pplm": "PPLM",
    "fudge": "FUDGE",
    "diffusion-lm": "Diffusion-LM",
    "diffusion-lm-bert": "Diffusion-LM + BERT",
    OURS: "Masked-Diffuse LM",
    "soft-mask-bert": "Masked-Diffuse LM + BERT",
    LONG: "Masked-Diffuse LM, trained long",
    "gaussian": "Gaussian noise, trained long",
    "noise-gaussian": "Gaussian noise",
    "noise-random": "Random order",
    "noise-pos": "By part of speech",
    "noise-entropy": "By entropy",
    "noise-relevance": "By relevance",
    "noise-printed": "Both, with Eq. 7 as printed",
    "l2": "L2",
    "l2-bert": "L2 + BERT",
    "two-term": "Two-term cross-entropy",
    "short-seed-1": "Masked-Diffuse LM, seed 1",
    "short-seed-2": "Masked-Diffuse LM, seed 2",
}
# The systems that write a text for a record, from left to right.
CONDITIONAL = {
    "lstm-seq2seq": "LSTM encoder and decoder",
    "csm-rnn": "RNN with a summary",
    "ngram-additive": "Additive n-gram network",
    "ngram-multiplicative": "Multiplicative n-gram network",
}
_PROTOCOL = {"split": "dev", "published": False, "steering": "paper", "candidates": 1, "search": "sample"}
DEFAULT_MODE: Json = {"steering": "default", "candidates": 8}
DEFAULT_LABEL = "Masked-Diffuse LM, trained long, in our default mode"


@cache
def shipped() -> Json:
    """Return all results files. They are read when they are first needed."""
    return softmask.published_results()


def row_of(name: str, task: str, **setting: object) -> Json | None:
    """Return a system's row for a task, if it has one.

    That is the row in the paper's steering mode on dev targets, unless `setting` says otherwise.
    """
    wanted = _PROTOCOL | setting
    for row in shipped()["evaluations"].get(name, {}).get("rows", ()):
        fits = all(row["setting"].get(key, value) == value for key, value in wanted.items())
        if fits and row["setting"]["task"] == task:
            return dict(row)
    return None


def measured(name: str, task: str, **setting: object) -> Json:
    """Return a system's row for a task, which the results files must have."""
    if (row := row_of(name, task, **setting)) is None:
        raise LookupError(f"“{LABELS.get(name, name)}” has no results for {task}.")
    return row


def on_test_records(name: str, **setting: object) -> Json:
    """Return the row that scores a system's texts for the records of the test set."""
    return measured(name, RECORDS, **{"split": "test", "search": "beam"} | setting)
