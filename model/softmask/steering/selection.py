"""Minimum Bayes Risk selection (§5), and what the default mode adds to it."""

from collections.abc import Sequence
from statistics import fmean

from softmask.samples.sample import Rival

# Of disagreement, doubt and roughness in the risk.
_WEIGHTS = (1.0, 0.3, 0.1)


def disagreements(texts: Sequence[Sequence[str]]) -> list[float]:
    """Each text's expected loss, 1 − BLEU, if one of the others is the truth. From 0 to 1."""
    from sacrebleu.metrics.bleu import BLEU

    bleu = BLEU(tokenize="none", effective_order=True, force=True)
    joined = [" ".join(text) for text in texts]
    return [
        fmean(
            [1 - bleu.sentence_score(text, [other]).score / 100 for n, other in enumerate(joined) if n != mine] or [0]
        )
        for mine, text in enumerate(joined)
    ]


def rank(
    texts: Sequence[str], disagreement: list[float] | None, doubt: list[float] | None, roughness: list[float] | None
) -> dict[int, Rival]:
    """The candidates by number, the lowest risk first. A part that is None doesn't count."""
    rivals = {}
    for number, text in enumerate(texts):
        parts = [None if values is None else values[number] for values in (disagreement, doubt, roughness)]
        risk = sum(weight * (part or 0) for weight, part in zip(_WEIGHTS, parts, strict=True))
        rivals[number] = Rival(text, risk, *parts)
    return dict(sorted(rivals.items(), key=lambda item: item[1].risk))
