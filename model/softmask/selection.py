"""Minimum Bayes Risk selection among candidates (§5)."""

from collections.abc import Sequence


def least_risky(candidates: Sequence[Sequence[str]]) -> int:
    """The index of the candidate with the highest mean sentence BLEU against each of the others."""
    if len(candidates) == 1:
        return 0
    from sacrebleu.metrics.bleu import BLEU

    bleu = BLEU(tokenize="none", effective_order=True)
    texts = [" ".join(tokens) for tokens in candidates]

    def agreement(index: int) -> float:
        others = texts[:index] + texts[index + 1 :]
        return sum(bleu.sentence_score(texts[index], [other]).score for other in others)

    return max(range(len(texts)), key=agreement)
