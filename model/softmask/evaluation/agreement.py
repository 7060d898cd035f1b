"""How far one tagger and parser agree with another's labels."""

from collections.abc import Sequence
from statistics import fmean

from softmask.syntax.analyser import Analyser, Analysis


def agreement(texts: Sequence[Analysis], analyser: Analyser) -> dict[str, float]:
    """How far an analyser agrees with the labels of `texts`: the share of tags, and the mean F1 of a text."""
    tokens = [text.tokens for text in texts]
    tagged = zip(texts, analyser.tags(tokens), strict=True)
    return {
        "tags": fmean(ours == theirs for text, tags in tagged for ours, theirs in zip(tags, text.tags, strict=True)),
        "f1": fmean(text.tree.f1(tree) for text, tree in zip(texts, analyser.trees(tokens), strict=True)),
    }
