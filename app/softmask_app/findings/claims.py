"""Whether each of the paper's claims held. The verdicts follow from the results files by the rules here alone."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from softmask_app.findings.costs import REFERENCE, cost_of, quality
from softmask_app.findings.rows import LABELS, LONG, OURS, SEEDS, TASKS, Json, measured, shipped

HELD = "Held"
FAILED = "Failed"
UNTOLD = "Can't be told"
RULE = (
    "A difference counts if it is larger than both the two rows' 95% intervals combined and the range of three "
    "training seeds. Half-widths a and b combine to √(a² + b²), and perplexities are compared on a log scale. "
    "Where the Masked-Diffuse LM is compared, that must be so for each of its seeds, and the "
    "figures are seed 0's. A lower perplexity doesn't count if it comes with over 5% less variety. Nor does content "
    "accuracy, since the three seeds have no figure for it, and so no range. A claim held if "
    "some differences count for it and none against it, and failed in the opposite case. Otherwise it can't be told."
)
# A text is duller than another if it has less than this share of its variety.
_DULLER = 0.95
_MEASURES = ("accuracy", "perplexity")
# Times move by this factor between runs of the benchmark.
_TIMING_NOISE = 1.2


class Gap(NamedTuple):
    """How far a system is ahead of its rival in one `measure`, here and in the paper.

    For accuracy that is a difference in percentage points. For perplexity and time it is the rival's figure divided by
    the system's own. So more is always better for the claim.
    """

    measure: str
    about: str
    ours: float | None
    interval: tuple[float, float] | None
    paper: float | None
    sign: int  # It is 1 if the gap counts for the claim, −1 if it counts against it, and otherwise 0.
    is_dull: bool = False  # Whether it would count, but for the winner's duller text.


class Comparison(NamedTuple):
    """The gaps between two systems. The `title` says which they are."""

    title: str
    gaps: Sequence[Gap]


class Claim(NamedTuple):
    """A claim and its verdict, with the `evidence` in words, and the names of the `tables` that it comes from."""

    claim: str
    verdict: str
    evidence: str
    tables: Sequence[str]
    comparisons: Sequence[Comparison] = ()
    meaning: str = ""


class _Pair(NamedTuple):
    """The system that should win, its rival, and the paper's table that has both, if there is one."""

    ours: str
    theirs: str
    printed: str = ""


class _Contest(NamedTuple):
    """A claim that one system writes better than another."""

    claim: str
    meaning: str
    pairs: Sequence[_Pair]
    tables: Sequence[str]


_CONTESTS = (
    _Contest(
        "It beats Diffusion-LM",
        "The paper's model writes better than the diffusion model that came before it.",
        [_Pair(OURS, "diffusion-lm", "table_1")],
        ("controls", "variety", "published-targets", "seeds", "differences"),
    ),
    _Contest(
        "Soft-masking beats Gaussian noise",
        "Hiding the important words first is better than hiding all words at once.",
        [_Pair(OURS, "noise-gaussian", "table_4"), _Pair(LONG, "gaussian")],
        ("noise", "controls", "variety"),
    ),
    _Contest(
        "The order by importance beats a random one",
        "It matters which words are hidden first.",
        [_Pair(OURS, "noise-random", "table_4")],
        ("noise", "seeds"),
    ),
    _Contest(
        "Cross-entropy beats L2",
        "Training to guess the word is better than training to guess its vector.",
        [_Pair(OURS, "l2", "table_5"), _Pair("soft-mask-bert", "l2-bert", "table_5")],
        ("objective",),
    ),
    _Contest(
        "BERT helps",
        "Building on a pretrained network makes the model better.",
        [_Pair("soft-mask-bert", OURS, "table_1")],
        ("objective", "seeds"),
    ),
)


def verdict_of(signs: Iterable[int]) -> str:
    """Return the verdict on a claim, given the sign of each difference: 1 for it, −1 against it, or 0."""
    counted = set(signs) - {0}
    if counted == {1}:
        return HELD
    return FAILED if counted == {-1} else UNTOLD


def _scaled(measure: str, value: float) -> float:
    """Return a figure on the scale on which it is compared, where more is better."""
    return -math.log(value) if measure == "perplexity" else value


def _gain(measure: str, ours: Json, theirs: Json) -> tuple[float, float]:
    """Return by how much the row `ours` is ahead, and the half-width of that figure's 95% interval."""
    gain = _scaled(measure, ours[measure]) - _scaled(measure, theirs[measure])
    intervals = (row[f"{measure}_interval"] for row in (ours, theirs))
    half_widths = [(_scaled(measure, high) - _scaled(measure, low)) / 2 for low, high in intervals]
    return gain, math.hypot(*half_widths)


def _lead(measure: str, ours: Json, theirs: Json, repeats: Sequence[Json]) -> int:
    """Return 1 if `ours` is clearly ahead, −1 if it is clearly behind, and otherwise 0."""
    if any(measure not in row for row in (ours, theirs, *repeats)):
        return 0
    gain, half_width = _gain(measure, ours, theirs)
    seeds = [_scaled(measure, row[measure]) for row in repeats]
    if abs(gain) <= max(half_width, max(seeds) - min(seeds)):
        return 0
    return 1 if gain > 0 else -1


def sign_of(measure: str, ours: Json, theirs: Json, repeats: Sequence[Json]) -> int:
    """Return 1 if a difference counts for `ours`, −1 if it counts against it, and otherwise 0.

    `repeats` are the rows of three training seeds. A lead in perplexity doesn't count if it comes with duller text.
    """
    lead = _lead(measure, ours, theirs, repeats)
    winner, loser = (ours, theirs) if lead > 0 else (theirs, ours)
    is_dull = measure == "perplexity" and winner["variety"] < _DULLER * loser["variety"]
    return 0 if is_dull else lead


def _agreed(sign: Callable[[str, Json, Json, Sequence[Json]], int], pair: _Pair, task: str, measure: str) -> int:
    """Return the `sign` that every seed of the two systems gives, or 0. One lucky seed must not decide a claim."""
    repeats = [measured(seed, task) for seed in SEEDS]
    runs = (repeats if name == OURS else [measured(name, task)] for name in (pair.ours, pair.theirs))
    found = {sign(measure, one, other, repeats) for one, other in product(*runs)}
    return found.pop() if len(found) == 1 else 0


def _printed_gap(pair: _Pair, task: str, measure: str) -> float | None:
    """Return the gap between the paper's own two figures, if it has them."""
    table = shipped()["paper"][pair.printed] if pair.printed else {}
    if task not in table.get(pair.theirs, {}):
        return None
    our_accuracy, our_perplexity = table[pair.ours][task]
    their_accuracy, their_perplexity = table[pair.theirs][task]
    return float(our_accuracy - their_accuracy if measure == "accuracy" else their_perplexity / our_perplexity)


def _gap(pair: _Pair, task: str, measure: str) -> Gap:
    """Return how far the first of two systems is ahead in one task, and whether that counts."""
    ours = measured(pair.ours, task)
    theirs = measured(pair.theirs, task)
    paper = _printed_gap(pair, task, measure)
    if measure not in ours or measure not in theirs:
        return Gap(measure, TASKS[task], None, None, paper, 0)

    def unscaled(gain: float) -> float:
        return math.exp(gain) if measure == "perplexity" else 100 * gain

    gain, half_width = _gain(measure, ours, theirs)
    interval = (unscaled(gain - half_width), unscaled(gain + half_width))
    sign = _agreed(sign_of, pair, task, measure)
    is_dull = _agreed(_lead, pair, task, measure) != sign
    return Gap(measure, TASKS[task], unscaled(gain), interval, paper, sign, is_dull)


def _figures(pair: _Pair, task: str, measure: str) -> str:
    """Return the two systems' figures in one task, such as "Span 97.0 vs 88.0"."""
    values = (measured(name, task)[measure] for name in (pair.ours, pair.theirs))
    shown = (f"{100 * value:.1f}" if measure == "accuracy" else f"{value:.2f}" for value in values)
    return f"{TASKS[task]} {' vs '.join(shown)}"


def _finding(gap: Gap) -> str:
    """Return the heading under which a gap is reported, or nothing if it is too small to mention."""
    if gap.sign:
        return f"{'Better' if gap.sign > 0 else 'Worse'} {gap.measure}"
    if gap.is_dull and gap.ours is not None:
        way = "lower perplexity with less" if gap.ours > 1 else "higher perplexity with more"
        return f"Not counted, a {way} variety"
    return ""


def _compared(pair: _Pair) -> tuple[Comparison, str]:
    """Return all gaps between two systems, and the same in words."""
    gaps = {(task, measure): _gap(pair, task, measure) for measure, task in product(_MEASURES, TASKS)}
    found: dict[str, list[str]] = {}
    for (task, measure), gap in sorted(gaps.items(), key=lambda item: (not item[1].sign, -item[1].sign)):
        if finding := _finding(gap):
            found.setdefault(finding, []).append(_figures(pair, task, measure))

    title = f"“{LABELS[pair.ours]}” against “{LABELS[pair.theirs]}”"
    lines = [f"{title}:"]
    if not any(gap.sign for gap in gaps.values()):
        lines.append("• No difference counts.")
    lines += [f"• {finding}: {', '.join(figures)}." for finding, figures in found.items()]
    return Comparison(title, list(gaps.values())), "\n".join(lines)


def _judged(contest: _Contest) -> Claim:
    comparisons, evidence = zip(*map(_compared, contest.pairs), strict=True)
    verdict = verdict_of(gap.sign for comparison in comparisons for gap in comparison.gaps)
    return Claim(contest.claim, verdict, "\n".join(evidence), contest.tables, comparisons, contest.meaning)


def _cheaper(work: str, ratio: float, printed: float, evidence: str, tables: Sequence[str]) -> Claim:
    """Judge the claim that some `work` is cheaper. It takes `ratio` times Diffusion-LM's time, or `printed` times."""
    sign = int(ratio * _TIMING_NOISE < 1) - int(ratio > _TIMING_NOISE)
    speed = 1 / ratio
    gap = Gap("time", f"Time to {work}", speed, (speed / _TIMING_NOISE, speed * _TIMING_NOISE), 1 / printed, sign)
    comparison = Comparison(f"“{LABELS[OURS]}” against “{LABELS[REFERENCE]}”", [gap])
    evidence += f" Times within {_TIMING_NOISE - 1:.0%} count as equal."
    return Claim(f"It is cheaper to {work}", verdict_of([sign]), evidence, tables, [comparison])


def _cost_claims() -> list[Claim]:
    cost = cost_of(OURS)
    our_hours, our_seconds = shipped()["paper"]["table_2"][OURS]
    their_hours, their_seconds = shipped()["paper"]["table_2"][REFERENCE]
    training = (
        f"It reaches Diffusion-LM's final perplexity, {quality():.2f}, in {cost.bound}{cost.training:.2f} times its "
        "time."
    )
    sampling = f"Fifty samples take {cost.sampling:.2f} times as long as Diffusion-LM's, at the same size and steps."
    return [
        _cheaper("train", cost.training, our_hours / their_hours, training, ("cost", "budgets")),
        _cheaper("sample", cost.sampling, our_seconds / their_seconds, sampling, ("cost",)),
    ]


def paper_claims() -> list[Claim]:
    """Return the paper's claims, each with its verdict."""
    return [*map(_judged, _CONTESTS), *_cost_claims()]
