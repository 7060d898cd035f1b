"""Choosing among candidates by Minimum Bayes Risk (§5), and by the two faults that the default mode adds."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean

from softmask.samples.sample import Rival

# These weigh disagreement, doubt and roughness in the risk.
_WEIGHTS = (1.0, 0.3, 0.1)
# A candidate is about as good as the best if doubt and roughness add at most this much more to its risk.
_SLACK = 0.3


def disagreements(texts: Sequence[Sequence[str]]) -> list[float]:
    """Return each text's expected loss, 1 − BLEU, if one of the others is the truth. It runs from 0 to 1."""
    if len(texts) == 1:
        return [0.0]
    from sacrebleu.metrics.bleu import BLEU

    bleu = BLEU(tokenize="none", effective_order=True, force=True)
    joined = [" ".join(text) for text in texts]
    losses = [[1 - bleu.sentence_score(text, [other]).score / 100 for other in joined] for text in joined]
    return [fmean(row[:own] + row[own + 1 :]) for own, row in enumerate(losses)]


def rank(candidates: Sequence[tuple[str, float | None, float | None, float | None]]) -> dict[int, Rival]:
    """Return the candidates as rivals, under their numbers and with the lowest risk first.

    Each candidate is a text with its disagreement, its doubt and its roughness. A part that is None doesn't count.
    """
    rivals = [
        Rival(text, sum(weight * (part or 0) for weight, part in zip(_WEIGHTS, parts, strict=True)), *parts)
        for text, *parts in candidates
    ]
    return dict(sorted(enumerate(rivals), key=lambda item: item[1].risk))


def choose(ranked: Mapping[int, Rival], taken: Collection[str]) -> int:
    """Return the number of the best candidate. One whose text is `taken` gives way to any that is about as good.

    The best of several is usually the most typical text, so the samples of one request would repeat each other. Only
    roughness can tell that a less typical one is good too.
    """
    best = next(iter(ranked))
    if ranked[best].text not in taken or ranked[best].roughness is None:
        return best
    faults = {number: rival.risk - _WEIGHTS[0] * (rival.disagreement or 0) for number, rival in ranked.items()}
    fresh = (number for number, rival in ranked.items() if rival.text not in taken)
    return next((number for number in fresh if faults[number] <= faults[best] + _SLACK), best)
