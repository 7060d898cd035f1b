"""Whether each claim held. The verdicts follow from the results files by the rules here, and by nothing else."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import product
from statistics import fmean
from typing import NamedTuple

from softmask_app.findings.costs import cost_of, quality
from softmask_app.findings.rows import LABELS, OURS, SEEDS, TASKS, Json, Unmeasured, measured, on_test_records

HELD, FAILED, UNTOLD, UNTESTED = "Held", "Failed", "Can't be told", "Not tested"
RULE = (
    "A difference counts if it is larger than both the two rows' 95% intervals combined and the range of three "
    "training seeds. Half-widths a and b combine to √(a² + b²), and perplexities are compared on a log scale. "
    "Where the Masked-Diffuse LM is compared, that must be so for each of its seeds, and the "
    "figures are seed 0's. A lower perplexity doesn't count if it comes with over 5% less variety. Nor does content "
    "accuracy, since the three seeds have no figure for it, and so no range. A claim held if "
    "some differences count for it and none against it, and failed in the opposite case. Otherwise it can't be told."
)
_DULLER = 0.95
_MEASURES = ("accuracy", "perplexity")
# By task and measure.
Signs = dict[tuple[str, str], int]
# Times move by this factor between runs of the benchmark.
_TIMING_NOISE = 1.2
# Each claim's pairs of rows: the one that should win, and its rival.
_PAIRS = {
    "It beats Diffusion-LM": [(OURS, "diffusion-lm")],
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


def _lead(measure: str, ours: Json, theirs: Json, repeats: Sequence[Json]) -> int:
    """1 if `ours` is clearly ahead, −1 if it is clearly behind. Perplexities are compared by their ratio."""
    if any(measure not in row for row in (ours, theirs, *repeats)):
        return 0

    def scaled(value: float) -> float:
        return -math.log(value) if measure == "perplexity" else value

    widths = [(scaled(high) - scaled(low)) / 2 for low, high in (row[f"{measure}_interval"] for row in (ours, theirs))]
    seeds, gain = [scaled(row[measure]) for row in repeats], scaled(ours[measure]) - scaled(theirs[measure])
    return 0 if abs(gain) <= max(math.hypot(*widths), max(seeds) - min(seeds)) else 1 if gain > 0 else -1


def sign_of(measure: str, ours: Json, theirs: Json, repeats: Sequence[Json]) -> int:
    """As `_lead`, but 0 for a lead in perplexity that comes with duller text."""
    lead = _lead(measure, ours, theirs, repeats)
    winner, loser = (ours, theirs) if lead > 0 else (theirs, ours)
    return 0 if measure == "perplexity" and winner["variety"] < _DULLER * loser["variety"] else lead


def _agreed(sign: Callable[[str, Json, Json, Sequence[Json]], int], ours: str, theirs: str) -> Signs:
    """The sign that every seed of the two rows gives, or 0. Otherwise one lucky seed could decide a claim."""
    signs: Signs = {}
    for task, measure in product(TASKS, _MEASURES):
        repeats = [measured(seed, task) for seed in SEEDS]
        runs = (repeats if name == OURS else [measured(name, task)] for name in (ours, theirs))
        found = {sign(measure, one, other, repeats) for one, other in product(*runs)}
        signs[task, measure] = found.pop() if len(found) == 1 else 0
    return signs


def _figures(names: tuple[str, str], signs: Signs, measure: str, wanted: int) -> str:
    """The two rows' figures, in each task that has this sign."""

    def figure(name: str, task: str) -> str:
        value = measured(name, task)[measure]
        return f"{100 * value:.1f}" if measure == "accuracy" else f"{value:.2f}"

    tasks = (task for task in TASKS if signs[task, measure] == wanted)
    return ", ".join(f"{TASKS[task]} {' vs '.join(figure(name, task) for name in names)}" for task in tasks)


def _evidence(names: tuple[str, str], signs: Signs) -> str:
    lines = [
        f"• {word} {measure}: {figures}."
        for (word, sign), measure in product((("Better", 1), ("Worse", -1)), _MEASURES)
        if (figures := _figures(names, signs, measure, sign))
    ] or ["• No difference counts."]
    dull = {key: lead - signs[key] for key, lead in _agreed(_lead, *names).items()}
    lines += [
        f"• Not counted, a {way} perplexity with {variety} variety: {figures}."
        for way, variety, sign in (("lower", "less", 1), ("higher", "more", -1))
        if (figures := _figures(names, dull, "perplexity", sign))
    ]
    return "\n".join(["“{}” against “{}”:".format(*(LABELS[name] for name in names)), *lines])


def _compared(pairs: list[tuple[str, str]]) -> tuple[str, str]:
    found = {pair: _agreed(sign_of, *pair) for pair in pairs}
    verdict = verdict_of(sign for signs in found.values() for sign in signs.values())
    return verdict, "\n".join(_evidence(pair, signs) for pair, signs in found.items())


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
