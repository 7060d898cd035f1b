"""Scoring the tasks that need only a file of held-out texts, and not E2E.

Each target comes from one human text, and those texts are the yardstick. The judge of fluency is GPT-2 as it comes.
"""

import random
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain, cycle
from operator import eq
from statistics import fmean

import numpy as np

from softmask.baselines.teacher import Teacher
from softmask.runtime.judging import judge
from softmask.runtime.systems.system import System
from softmask.samples.sample import Sample
from softmask.study.entailment import EntailmentJudge
from softmask.study.row_figures import Mark, accuracy, mark, ratio_with_interval
from softmask.study.row_stages import samples_for
from softmask.study.scoring import content_words, distinct_pairs, repeating
from softmask.study.settling import settling
from softmask.study.targets import SYNTAX_TASKS, syntax_targets
from softmask.support.config import Json
from softmask.support.errors import InputError
from softmask.syntax.analyser import Analyser
from softmask.text.corpus.reader import Corpus
from softmask.text.spacing import detokenize
from softmask.training.labelling import labelling_order

EVERYDAY_TASKS = ("free", "complete", "keywords", "rewrite")
# The task `label` asks for a label alone, and `relabel` for a label on a text that is rewritten.
LABEL_TASKS = ("label", "relabel")
STEERED_TASKS = (*SYNTAX_TASKS, *LABEL_TASKS)
# Only human texts of so many tokens give targets.
_SHORTEST = 7
_LONGEST = 18
_EXAMPLES = 5


def _target(task: str, text: list[str], chance: random.Random) -> Json:
    """Return the target that a task makes from one human text.

    A gap takes a third to a half of the text, at its start, at its end or anywhere. There are two or three keywords.
    """
    if task == "complete":
        size = chance.randint(len(text) // 3, len(text) // 2)
        start = chance.choice([0, len(text) - size, chance.randrange(len(text) - size)])
        return {task: f"{detokenize(text[:start])} … {detokenize(text[start + size :])}"}
    if task == "keywords":
        words = list(dict.fromkeys(content_words(text)))
        return {task: chance.sample(words, min(len(words), chance.choice([2, 3])))}
    return {task: detokenize(text)} if task == "rewrite" else {"length": len(text)}


def _targets(system: System, setting: Json, human: list[list[str]]) -> list[Json]:
    """Return a target for each human text. The labels take turns, whatever the text that is rewritten."""
    task = setting["task"]
    chance = random.Random(0)
    if task in SYNTAX_TASKS:
        return syntax_targets(task, human, Analyser(setting["tagger"], setting["parser"]), chance)
    if task not in LABEL_TASKS:
        return [_target(task, text, chance) for text in human]
    labels = [{field: value} for field in system.blank.labels for value in system.blank.fields[field]]
    if not labels:
        raise InputError(f"{system.name} knows no label, such as a sentiment, so it has no task {task}.")
    unlabelled = (_target("rewrite" if task == "relabel" else "free", text, chance) for text in human)
    return [target | {"content": label} for target, label in zip(unlabelled, cycle(labels))]


def _marks(system: System, setting: Json, targets: list[Json], written: list[Sample]) -> list[Mark]:
    """Return the mark of each sample, from the judge that its task has."""
    outlines = (system.outline(target) for target in targets for _ in range(setting["samples"]))
    pairs = zip(written, outlines, strict=True)
    if setting["task"] in SYNTAX_TASKS:
        analyser = Analyser(setting["tagger"], setting["parser"])
        return [mark(sample.tokens, outline, analyser) for sample, outline in pairs]
    if setting["task"] in LABEL_TASKS:
        read = EntailmentJudge(setting["label_judge"]).read
        fields = system.blank.fields
        met = [
            [read(one.text, name, fields[name]) == value for name, value in one.goal.content.items()] for one in written
        ]
    else:
        met = [[one.met for one in judge(replace(sample, request=outline.asked))] for sample, outline in pairs]
    return [Mark(sum(own), len(own), all(own)) for own in met]


def _measures(texts: Sequence[Sequence[str]], samples: int, teacher: Teacher) -> Json:
    """Return some texts' perplexity, their share of distinct word pairs, and the share with a content word twice."""
    perplexity, *interval = np.exp(ratio_with_interval(teacher.score(texts, ends=False), samples)).round(2).tolist()
    return {
        "perplexity": perplexity,
        "perplexity_interval": interval,
        "pairs": round(fmean(distinct_pairs(texts[number::samples]) for number in range(samples)), 4),
        "repeats": round(repeating(texts), 4),
    }


def everyday_row(system: System, setting: Json, corpus: Corpus, teacher: Teacher) -> Json:
    """Draw and judge the samples of one task on the held-out texts of `corpus`, and return its row."""
    task = setting["task"]
    samples = setting["samples"]
    human = [text for number in labelling_order(corpus) if _SHORTEST <= len(text := corpus.texts[number]) <= _LONGEST]
    human = [text for text in human if task != "keywords" or len(set(content_words(text))) > 1][: setting["targets"]]
    if not human:
        raise InputError(f"{corpus.name} has no text of {_SHORTEST} to {_LONGEST} tokens for the task {task}.")
    targets = _targets(system, setting, human)
    written = samples_for(system, setting, targets)
    texts = [sample.tokens for sample in written]
    row = {"targets": len(targets), "samples": len(texts), **_measures(texts, samples, teacher)}
    row["human"] = _measures(human, 1, teacher)
    if task == "free":  # The other tasks' samples hold a human text's words, which don't belong in a results file.
        first = zip(targets[:_EXAMPLES], written[::samples], strict=False)
        examples = [{"target": target, "text": sample.text} for target, sample in first]
        return row | {"settling": asdict(settling(written)), "examples": examples}
    if task in ("rewrite", "relabel"):
        sources = (text for text in human for _ in range(samples))
        row["stayed"] = round(fmean(map(eq, chain(*sources), chain(*texts))), 4)
    return row | accuracy(_marks(system, setting, targets, written), samples)
