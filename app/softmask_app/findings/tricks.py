"""Whether three well-known tricks for sequence-to-sequence models gain the BLEU that they gained in translation."""

from collections.abc import Sequence
from statistics import fmean

from softmask_app.findings.claims import FAILED, HELD, UNTOLD, Claim
from softmask_app.findings.rows import Json, on_test_records

_SEEDS = range(3)


def lstm_rows(direction: str, search: str = "beam") -> list[Json]:
    """Return the row of each seed of the LSTM that reads its input in this `direction`."""
    return [on_test_records(f"lstm-{direction}-{seed}", search=search) for seed in _SEEDS]


def _judged(trick: str, promised: float, with_it: Sequence[float], without: Sequence[float]) -> Claim:
    """Judge a trick by the BLEU of each seed with it and without. A gain counts if it is beyond the seeds' range."""
    gain = fmean(with_it) - fmean(without)
    spread = max(max(scores) - min(scores) for scores in (with_it, without))
    verdict = HELD if gain > spread else UNTOLD
    if gain + spread < promised:
        verdict = FAILED
    evidence = (
        f"{gain:+.1f} BLEU, from {fmean(without):.1f} to {fmean(with_it):.1f}. Three seeds differ by up to "
        f"{spread:.1f}."
    )
    return Claim(f"{trick} gains {promised:g} BLEU", verdict, evidence, ("records",))


def conditional_claims() -> list[Claim]:
    """Return the claims about reversing, ensembles and a beam, each with its verdict on the test set."""
    backward = [row["bleu"] for row in lstm_rows("reversed")]
    forward = [row["bleu"] for row in lstm_rows("forward")]
    greedy = [row["bleu"] for row in lstm_rows("reversed", "greedy")]

    # A beam is tried on the same networks, so each seed has a gain of its own.
    beam = _judged("A beam", 1, backward, greedy)
    gains = ", ".join(f"{with_it - without:+.1f}" for with_it, without in zip(backward, greedy, strict=True))
    return [
        _judged("Reversing the input", 4, backward, forward),
        _judged("An ensemble of 2", 3, [on_test_records("lstm-ensemble-2")["bleu"]], backward),
        _judged("An ensemble of 5", 4.5, [on_test_records("lstm-ensemble-5")["bleu"]], backward),
        beam._replace(evidence=f"{beam.evidence} Their own gains are {gains}."),
    ]
