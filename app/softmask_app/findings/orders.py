"""The study of orders, masks and noises on english. Its verdicts follow from its file by the rule here."""

from collections.abc import Sequence

from softmask_app.findings.claims import UNTOLD, Claim, Comparison, Gap, verdict_of
from softmask_app.findings.rows import Json, shipped
from softmask_app.findings.table import Figure, Table, claims_table
from softmask_app.names import orders

SYSTEMS = {
    "soft importance": "Soft masks, easy first",
    "soft random": "Soft masks, at random",
    "soft confidence": "Soft masks, by confidence",
    "soft left-to-right": "Soft masks, left to right",
    "hard importance": "Hard masks, easy first",
    "hard confidence": "Hard masks, by confidence",
    "hard left-to-right": "Hard masks, left to right",
    "remasking importance": "Remasking, easy first",
    "gaussian": "Gaussian noise",
    "soft tuned": "The default, tuned",
    "gaussian tuned": "Gaussian noise, tuned",
}
_OURS = "soft importance"
# Each claim's system that should win, and its rival.
_PAIRS = {
    "Easy first beats a random order": (_OURS, "soft random"),
    "Easy first beats the order by confidence": (_OURS, "soft confidence"),
    "Easy first beats left to right": (_OURS, "soft left-to-right"),
    "Soft masks beat hard ones": (_OURS, "hard importance"),
    "Soft masks beat hard ones with remasking": (_OURS, "remasking importance"),
    "Soft masks, easy first, beat hard ones by confidence": (_OURS, "hard confidence"),
    "Soft masks, easy first, beat hard ones from the left": (_OURS, "hard left-to-right"),
    "Soft masks beat Gaussian noise": (_OURS, "gaussian"),
    "Soft masks beat Gaussian noise when both are tuned": ("soft tuned", "gaussian tuned"),
}


def study() -> Json:
    """Return the study's results file."""
    return dict(shipped()["orders"])


def _with_interval(figures: Sequence[float]) -> str:
    return "{:.2f} ({:.2f}–{:.2f})".format(*figures)


def _reach(curve: Json) -> str:
    """Say where a curve begins and ends, since it misses the variety at which the systems are compared."""
    ends = (
        f"{point['perplexity'][0]:.2f} times human perplexity at {point['variety']:.0%}"
        for point in (curve["points"][0], curve["points"][-1])
    )
    return f"“{SYSTEMS[curve['system']]}” never has the variety that is compared. It goes from {' to '.join(ends)}."


def _claim(claim: str, ours: str, theirs: str) -> Claim:
    """Judge the claim that the system `ours` is more fluent than `theirs`, at equal variety."""
    tables = ("equal-variety", "default-orders")
    found = study()["ratios"][ours][theirs]
    if found is None:
        curves = (curve for curve in study()["curves"] if curve["system"] in (ours, theirs))
        evidence = " ".join(_reach(curve) for curve in curves if not curve["at_equal_variety"])
        return Claim(claim, UNTOLD, evidence, tables)

    ratio, low, high = found["ratio"]
    sign = int(high < 1) - int(low > 1)
    steps = ", ".join(map(str, found["steps"]))
    evidence = (
        f"“{SYSTEMS[ours]}” has {_with_interval(found['ratio'])} times the perplexity of “{SYSTEMS[theirs]}”, "
        f"over {steps} steps."
    )
    gap = Gap("perplexity", "Fluency", 1 / ratio, (1 / high, 1 / low), None, sign)
    comparison = Comparison(f"“{SYSTEMS[ours]}” against “{SYSTEMS[theirs]}”", [gap])
    return Claim(claim, verdict_of([sign]), evidence, tables, [comparison])


def order_verdicts() -> Table:
    note = (
        f"All are one network, Everyday English, at {study()['variety']:.0%} of human variety. "
        "A claim held if the whole 95% interval of its ratio is under 1, failed if it is over 1, and otherwise "
        "can't be told. The rule was fixed before the study ran. Unless they are called tuned, all run the "
        "plain loop. The base was pretrained on masks, which counts against Gaussian noise."
    )
    claims = [_claim(claim, *pair) for claim, pair in _PAIRS.items()]
    return claims_table("order-claims", "Orders, masks and noises, on one network", note, claims)


def _samples(point: Json, about: str = "") -> Json:
    pairs = zip(study()["lengths"], point["examples"], strict=False)
    examples = [{"target": {"length": f"{length} tokens{about}"}, "text": text} for length, text in pairs]
    return {"samples": study()["samples"], "examples": examples}


def _cell(curve: Json | None) -> str:
    if curve is None:
        return "–"
    nearest = min(curve["points"], key=lambda point: abs(point["variety"] - study()["variety"]))
    figure = _with_interval(curve["at_equal_variety"]) if curve["at_equal_variety"] else "out of reach"
    return Figure(f"{figure}\n{nearest['lead']:.2f}", _samples(nearest, f", at temperature {nearest['temperature']}"))


def at_equal_variety() -> Table:
    curves = {(curve["system"], curve["steps"]): curve for curve in study()["curves"]}
    counts = sorted({steps for _, steps in curves})
    rows = [[label, *(_cell(curves.get((name, steps))) for steps in counts)] for name, label in SYSTEMS.items()]
    key = (
        "Each cell has GPT-2's perplexity over that of human sentences, with its 95% interval, and then the share of "
        "the run by which function words lead, at the nearest temperature."
    )
    note = (
        f"Each temperature has {study()['samples']} sentences of {min(study()['lengths'])} to "
        f"{max(study()['lengths'])} tokens. Of 16 steps, fading and unmasking take only about one a word."
    )
    head = ("System", *(f"{steps} steps" for steps in counts))
    return Table("equal-variety", "Fluency at equal variety", note, head, rows, key)


def at_defaults() -> Table:
    rows = [
        [
            orders()[name],
            Figure(_with_interval(one["perplexity"]), _samples(one)),
            *map("{:.2f}".format, (one["variety"], one["lead"])),
        ]
        for name, one in study()["defaults"].items()
    ]
    head = ("Order", "Perplexity, over human", "Variety, over human", "Function words lead by")
    note = (
        "Soft masks, with Everyday English's own settings and one candidate. Their variety differs, so this is no "
        "ranking."
    )
    return Table("default-orders", "Each order at the default settings", note, head, rows)
