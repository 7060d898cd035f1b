"""A blind ranking, like the paper's Table 3: each system writes for one target, and a person orders the texts."""

import json
import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from softmask import InputError, Model
from softmask_app.findings.rows import shipped
from softmask_app.worker import checkpoint

LETTERS = "ABCDE"
MAX_ROUNDS, FORMAT = 500, 1


@dataclass(frozen=True)
class Round:
    """`texts` is by system, in the order in which they are shown. Rank 1 is the best."""

    task: str
    target: Mapping[str, Any]
    seed: int
    texts: Mapping[str, str]
    ranks: Sequence[int] = ()


def packed(rounds: Sequence[Round]) -> str:
    """As the visitor's browser stores them. The last has no ranks while it is open."""
    return json.dumps({"format": FORMAT, "rounds": [*map(asdict, rounds)]})


def unpacked(stored: str | None) -> list[Round]:
    saved = json.loads(stored or packed([]))
    if saved["format"] != FORMAT:
        raise InputError("This browser holds ranks from a later softmask. Upgrade, or press “Forget my ranks”.")
    return [Round(**one) for one in saved["rounds"]]


def new_round(models: Mapping[str, Model], task: str) -> Round:
    """One run of each system in the paper's steering mode, with no selection."""
    chance = random.SystemRandom()
    target, seed = chance.choice(shipped()["targets"][task]), chance.randrange(10**6)
    settings: dict[str, Any] = {"seed": seed, "steering": "paper", "candidates": 1, "on_progress": checkpoint}
    texts = {
        name: models[name].generate(**settings, **target)[0].text for name in chance.sample(list(models), len(models))
    }
    return Round(task, target, seed, texts)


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
