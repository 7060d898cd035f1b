"""The tasks that need only a file of held-out texts: free text, completing, keywords and rewriting.

Each target comes from one human text, and those texts are the yardstick. The judge of fluency is GPT-2 as it comes.
"""

import random
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from statistics import fmean

import numpy as np

from softmask.api.judging import judge
from softmask.autoregressive.teacher import Teacher
from softmask.base.config import Json
from softmask.base.errors import InputError
from softmask.evaluation.drafts import samples_for
from softmask.evaluation.scores import accuracy, ratio_with_interval
from softmask.evaluation.settling import settling
from softmask.systems.system import System
from softmask.text.corpus.reader import Corpus
from softmask.text.tokens import detokenize, is_function_word
from softmask.training.labelling import labelling_order

EVERYDAY_TASKS = ("free", "complete", "keywords", "rewrite")
_SHORTEST, _LONGEST = 7, 18


def _content_words(text: Sequence[str]) -> list[str]:
    return [word for word in text if word.isalpha() and not is_function_word(word)]


def _target(task: str, text: list[str], chance: random.Random) -> Json:
    """A gap takes a third to a half of the text, at its start, its end or anywhere. Keywords are two or three."""
    if task == "complete":
        size = chance.randint(len(text) // 3, len(text) // 2)
        start = chance.choice([0, len(text) - size, chance.randrange(len(text) - size)])
        return {task: f"{detokenize(text[:start])} … {detokenize(text[start + size :])}"}
    if task == "keywords":
        words = list(dict.fromkeys(_content_words(text)))
        return {task: chance.sample(words, min(len(words), chance.choice([2, 3])))}
    return {task: detokenize(text)} if task == "rewrite" else {"length": len(text)}


def _measures(texts: Sequence[Sequence[str]], samples: int, teacher: Teacher) -> Json:
    """`pairs` is the share of distinct word pairs, and `repeats` the share of texts with a content word twice."""
    perplexity, *interval = np.exp(ratio_with_interval(teacher.score(texts, ends=False), samples)).round(2).tolist()
    groups = ([pair for text in texts[n::samples] for pair in pairwise(map(str.lower, text))] for n in range(samples))
    words = ([word.lower() for word in _content_words(text)] for text in texts)
    shares = {"pairs": fmean(len(set(pairs)) / len(pairs) for pairs in groups)}
    shares["repeats"] = fmean(len(set(own)) < len(own) for own in words)
    return {"perplexity": perplexity, "perplexity_interval": interval} | {k: round(v, 4) for k, v in shares.items()}


def everyday_row(system: System, setting: Json, corpus: Corpus, teacher: Teacher) -> Json:
    task, samples, chance = setting["task"], setting["samples"], random.Random(0)
    human = [text for number in labelling_order(corpus) if _SHORTEST <= len(text := corpus.texts[number]) <= _LONGEST]
    human = [text for text in human if task != "keywords" or len(set(_content_words(text))) > 1][: setting["targets"]]
    if not human:
        raise InputError(f"{corpus.name} has no text of {_SHORTEST} to {_LONGEST} tokens for the task {task}.")
    targets = [_target(task, text, chance) for text in human]
    written = samples_for(system, setting, targets)
    texts = [sample.tokens for sample in written]
    row = {"targets": len(targets), "samples": len(texts), **_measures(texts, samples, teacher)}
    row["human"] = _measures(human, 1, teacher)
    if task == "free":  # The other tasks' samples hold a human text's words, which don't belong in a results file.
        examples = [
            {"target": one, "text": sample.text} for one, sample in zip(targets[:5], written[::samples], strict=False)
        ]
        return row | {"settling": asdict(settling(written)), "examples": examples}
    asked = (system.outline(target).asked for target in targets for _ in range(samples))
    verdicts = [judge(replace(sample, request=own)) for sample, own in zip(written, asked, strict=True)]
    row |= accuracy([(sum(one.met for one in own), len(own), all(one.met for one in own)) for own in verdicts], samples)
    if task == "rewrite":
        row["stayed"] = round(1 - sum(len(own[0].marked) for own in verdicts) / sum(map(len, texts)), 4)
    return row
