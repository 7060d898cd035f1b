"""A blind ranking, like the paper's Table 3: each system writes for one target, and a person orders the texts."""

import json
import random
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from softmask import InputError, Model
from softmask_app.findings.rows import shipped
from softmask_app.results import generate

LETTERS = "ABCDE"
MAX_ROUNDS = 500
# Of the stored rounds, which rounds.js writes.
FORMAT = 2


@dataclass(frozen=True)
class Round:
    """One target, and each system's text for it, in the order in which they are shown.

    Rank 1 is the best. A round is open until it has `ranks`, and `chosen` has those that are ticked so far.
    """

    task: str
    target: Mapping[str, Any]
    seed: int
    texts: Mapping[str, str]
    ranks: Sequence[int] = ()
    chosen: Sequence[int | None] = ()
    id: str = ""


def unpacked(stored: str | None) -> list[Round]:
    """Read the rounds that a browser stores. Those of format 1 have no id, and get the same one every time."""
    if not stored:
        return []
    saved = json.loads(stored)
    if saved["format"] > FORMAT:
        raise InputError("This browser holds ranks from a later softmask. Upgrade, or press “Forget my ranks”.")
    rounds = [Round(**one) for one in saved["rounds"]]
    return [replace(one, id=one.id or f"{number}-{one.seed}") for number, one in enumerate(rounds)]


@dataclass(frozen=True)
class Ledger:
    """What a browser holds when one of its tabs asks for something.

    `rounds` are those of all its tabs, and the `converted` ones among them are not stored in today's format yet.
    `shown` is the open round on this tab's screen, and `resume` the id of the one that it showed before a reload.
    """

    rounds: list[Round]
    converted: list[Round]
    shown: Round | None
    resume: str | None

    @classmethod
    def read(cls, held: str) -> "Ledger":
        """Read what `heldRounds` in rounds.js sends."""
        parts = json.loads(held)
        stored = unpacked(parts["stored"])
        known = {one.id for one in stored}
        converted = [one for one in unpacked(parts["first"]) if one.id not in known]
        shown = Round(**parts["shown"]) if parts["shown"] else None
        return cls([*stored, *converted], converted, shown, parts["resume"])

    @property
    def ranked(self) -> list[Round]:
        return [one for one in self.rounds if one.ranks]

    @property
    def ranked_elsewhere(self) -> bool:
        """Whether another tab has kept ranks for the round that this one shows."""
        return self.shown is not None and self.shown.id in {one.id for one in self.ranked}

    def round_to_show(self) -> Round | None:
        """Return this tab's own open round, or else the latest that any tab left open."""
        if self.shown and not self.ranked_elsewhere:
            return self.shown
        waiting = [one for one in self.rounds if not one.ranks]
        resumed = [one for one in waiting if one.id == self.resume]
        return (resumed or waiting)[-1] if waiting else None


def new_round(models: Mapping[str, Model], task: str) -> Round:
    """One run of each system in the paper's steering mode, with no selection."""
    chance = random.SystemRandom()
    target, seed = chance.choice(shipped()["targets"][task]), chance.randrange(10**6)
    settings: dict[str, Any] = {"seed": seed, "steering": "paper", "candidates": 1}
    texts = {
        name: generate(models[name], **settings, **target)[0].text for name in chance.sample(list(models), len(models))
    }
    return Round(task, target, seed, texts, id=secrets.token_hex(8))


def checked_ranks(ranks: Sequence[object]) -> list[int]:
    """Ties are allowed."""
    for letter, rank in zip(LETTERS, ranks, strict=False):
        if rank not in range(1, len(ranks) + 1):
            raise InputError(f"Text {letter} has no rank yet. Give each text one, from 1 for the best.")
    return [int(str(rank)) for rank in ranks]


def fair_ranks(ranks: Sequence[int]) -> list[float]:
    """Texts that tie share the mean of their places, so that every round weighs the same."""
    return [sum(other < rank for other in ranks) + (ranks.count(rank) + 1) / 2 for rank in ranks]


def mean_ranks(rounds: Sequence[Round]) -> dict[str, float]:
    """By system, the best first."""
    found: dict[str, list[float]] = {}
    for one in rounds:
        for name, rank in zip(one.texts, fair_ranks(one.ranks), strict=True):
            found.setdefault(name, []).append(rank)
    return dict(sorted(((name, fmean(ranks)) for name, ranks in found.items()), key=lambda item: item[1]))
