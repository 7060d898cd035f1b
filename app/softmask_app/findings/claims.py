"""Whether each claim held. The verdicts follow from the results files by the rules here, and by nothing else."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

from softmask_app.findings.costs import cost_of, quality
from softmask_app.findings.rows import LABELS, OURS, SEEDS, TASKS, Json, Unmeasured, measured, on_test_records

HELD, FAILED, UNTOLD, UNTESTED = "Held", "Failed", "Can't be told", "Not tested"
RULE = (
    "A difference counts if it is larger than both the two rows' 95% intervals combined and the range of three "
    "training seeds. A lower perplexity doesn't count if it comes with over 5% less variety. A claim held if some "
    "differences count for it and none against it, and failed in the opposite case. Otherwise it can't be told."
)
_DULLER = 0.95
# Times move by this factor between runs of the benchmark.
_TIMING_NOISE = 1.2
# Each claim's pairs of rows: the one that should win, and its rival.
_PAIRS = {
    "Soft-masking beats Gaussian noise": [(OURS, "noise-gaussian"), ("soft-mask", "gaussian")],
    "The order by importance beats a random one": [(OURS, "noise-random")],
    "Cross-entropy beats L2": [(OURS, "l2"), ("soft-mask-bert", "l2-bert")],
    "BERT helps": [("soft-mask-bert", OURS)],
}
_LSTM_SEEDS = range(3)


class Claim(NamedTuple):
    claim: str
    verdict: str
    evidence: str


def verdict_of(signs: Iterable[int]) -> str:
    return {frozenset({1}): HELD, frozenset({-1}): FAILED}.get(frozenset(signs) - {0}, UNTOLD)


def sign_of(measure: str, ours: Json, theirs: Json, repeats: Sequence[Json]) -> int:
    """1 if `ours` is clearly better, −1 if it is clearly worse. Perplexities are compared by their ratio."""

    def scaled(value: float) -> float:
        return -math.log(value) if measure == "perplexity" else value

    widths = [(scaled(high) - scaled(low)) / 2 for low, high in (row[f"{measure}_interval"] for row in (ours, theirs))]
    seeds, gain = [scaled(row[measure]) for row in repeats], scaled(ours[measure]) - scaled(theirs[measure])
    winner, loser = (ours, theirs) if gain > 0 else (theirs, ours)
    dull = measure == "perplexity" and winner["variety"] < _DULLER * loser["variety"]
    return 0 if dull or abs(gain) <= max(math.hypot(*widths), max(seeds) - min(seeds)) else 1 if gain > 0 else -1


def _listed(signs: dict[tuple[str, str], int], wanted: int) -> str:
    found = (
        (measure, [TASKS[task] for (task, of), sign in signs.items() if (of, sign) == (measure, wanted)])
        for measure in ("accuracy", "perplexity")
    )
    return " and ".join(f"{measure} ({', '.join(tasks)})" for measure, tasks in found if tasks)


def _compared(pairs: list[tuple[str, str]]) -> tuple[str, str]:
    every, sentences = list[int](), []
    for ours, theirs in pairs:
        signs = {
            (task, measure): sign_of(
                measure, measured(ours, task), measured(theirs, task), [measured(seed, task) for seed in SEEDS]
            )
            for task in TASKS
            for measure in ("accuracy", "perplexity")
        }
        every += signs.values()
        parts = [
            f"{word} in {listed}" for word, sign in (("better", 1), ("worse", -1)) if (listed := _listed(signs, sign))
        ]
        sentences.append(f"“{LABELS[ours]}” against “{LABELS[theirs]}”: {'; '.join(parts) or 'no difference counts'}.")
    return verdict_of(every), " ".join(sentences)


def _cheaper(work: str) -> tuple[str, str]:
    cost = cost_of(OURS)
    if work == "train":
        ratio, goal = cost.training, f"Diffusion-LM's final perplexity, {quality():.2f}"
        evidence = f"It reaches {goal}, in {cost.bound}{ratio:.2f} times its time."
    else:
        ratio = cost.sampling
        evidence = f"Fifty samples take {ratio:.2f} times as long as Diffusion-LM's, at the same size and steps."
    verdict = verdict_of([(ratio * _TIMING_NOISE < 1) - (ratio > _TIMING_NOISE)])
    return verdict, f"{evidence} Times within {_TIMING_NOISE - 1:.0%} count as equal."


def _tested(claim: str, test: Callable[[], tuple[str, str]]) -> Claim:
    try:
        return Claim(claim, *test())
    except Unmeasured:
        return Claim(claim, UNTESTED, "It needs systems of equal budget, whose results aren't in this release.")


def paper_claims() -> list[Claim]:
    tests = {claim: partial(_compared, pairs) for claim, pairs in _PAIRS.items()}
    tests |= {f"It is cheaper to {work}": partial(_cheaper, work) for work in ("train", "sample")}
    return [_tested(claim, test) for claim, test in tests.items()]


def lstm_rows(direction: str, search: str = "beam") -> list[Json]:
    return [on_test_records(f"lstm-{direction}-{seed}", search=search) for seed in _LSTM_SEEDS]


def conditional_claims() -> list[Claim]:
    """The lecture notes' three tricks, in BLEU on the test set. A gain counts if it is beyond the seeds' range."""
    reversed_, forward, greedy = (
        [row["bleu"] for row in rows]
        for rows in (lstm_rows("reversed"), lstm_rows("forward"), lstm_rows("reversed", "greedy"))
    )
    tricks = {
        "Reversing the input gains 4 BLEU": (reversed_, forward),
        "An ensemble of 2 gains 3 BLEU": ([on_test_records("lstm-ensemble-2")["bleu"]], reversed_),
        "An ensemble of 5 gains 4.5 BLEU": ([on_test_records("lstm-ensemble-5")["bleu"]], reversed_),
        "A beam gains 1 BLEU": (reversed_, greedy),
    }
    claims = []
    for claim, (with_it, without) in tricks.items():
        gain, spread = fmean(with_it) - fmean(without), max(max(scores) - min(scores) for scores in (with_it, without))
        promised = float(claim.split()[-2])
        verdict = FAILED if gain + spread < promised else HELD if gain > spread else UNTOLD
        evidence = (
            f"{gain:+.1f} BLEU, from {fmean(without):.1f} to {fmean(with_it):.1f}. Three seeds differ by up to "
            f"{spread:.1f}."
        )
        if without is greedy:
            gains = (f"{beam - plain:+.1f}" for beam, plain in zip(with_it, without, strict=True))
            evidence += f" Their own gains are {', '.join(gains)}."
        claims.append(Claim(claim, verdict, evidence))
    return claims
