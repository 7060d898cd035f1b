"""How well steering works: targets drawn from labelled texts, and the scores of the samples made for them."""

import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from softmask.api.judging import judge
from softmask.controls.goal import Fields
from softmask.samples.sample import Sample
from softmask.syntax.analyser import Analyser, Analysis
from softmask.text.corpus.reader import read_corpus
from softmask.training.labelling import Labels

TASKS = ("content", "pos", "tree", "span", "record")
Target = dict[str, object]


def targets_for(task: str, fields: Fields, labels: Labels, e2e: Path, count: int) -> list[Target]:
    """One target from each of the first `count` labelled texts, which lie in random order.

    A span is any one of the text's phrases, whatever its label or width. Content takes no texts: it asks for
    every value of `fields`, as many times over as fit into `count`.
    """
    if task == "content":
        every: list[Target] = [{"content": {field: value}} for field, values in fields.items() for value in values]
        return every * max(1, count // len(every))
    numbers = [number for number, text in labels.texts.items() if text.tree.spans][:count]
    if task == "record":
        corpus = read_corpus(e2e / labels.header["file"])
        return [{"content": corpus.record(number)} for number in numbers]
    chance, texts = random.Random(0), [labels.texts[number] for number in numbers]
    return [{task: {"pos": t.tags, "tree": t.tree, "span": chance.choice(t.tree.spans)}[task]} for t in texts]


def success(samples: Sequence[Sample], analyser: Analyser) -> dict[str, float]:
    """`score` is the share of all tags, values or spans that are right, or the mean F1 of the trees.

    `whole` is the share of samples without any miss. For content, `mentioned` asks only for the value's words.
    """
    verdicts = [judge(sample, analyser) for sample in samples]
    every = [verdict for some in verdicts for verdict in some]
    scores = {
        "score": fmean([verdict.score for verdict in every], [len(verdict.tags) or 1 for verdict in every]),
        "whole": fmean(all(verdict.met for verdict in some) for some in verdicts),
    }
    if mentions := [bool(verdict.marked) for verdict in every if verdict.control == "content"]:
        scores["mentioned"] = fmean(mentions)
    return scores


def agreement(texts: Sequence[Analysis], analyser: Analyser) -> dict[str, float]:
    """How far an analyser agrees with the labels of `texts`: the share of tags, and the mean F1 of a text."""
    tokens = [text.tokens for text in texts]
    tagged = zip(texts, analyser.tags(tokens), strict=True)
    return {
        "tags": fmean(ours == theirs for text, tags in tagged for ours, theirs in zip(tags, text.tags, strict=True)),
        "f1": fmean(text.tree.f1(tree) for text, tree in zip(texts, analyser.trees(tokens), strict=True)),
    }
