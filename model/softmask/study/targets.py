"""Choosing the targets of each task, from E2E's dev or test set or from those published with Diffusion-LM."""

import hashlib
import json
import random
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from softmask.support.errors import InputError
from softmask.support.files import cache_folder, write_whole
from softmask.syntax.analyser import Analyser
from softmask.syntax.trees import Span
from softmask.text.corpus.reader import Corpus, read_corpus
from softmask.training.labelling import labelling_order

CONTROL_TASKS = ("content", "pos", "tree", "span", "length")
SYNTAX_TASKS = ("pos", "tree", "span")
# This share of a text's words is blanked in a template.
BLANKED = 0.3
# Beyond the paper's five tasks there are a whole record, a text with blanks, and no control at all.
FREE = "free"
MORE_TASKS = ("record", "template", FREE)
SPLITS = {"dev": "devset.csv", "test": "testset_w_refs.csv"}
PUBLISHED = "published"
_PUBLISHED_FILES = {"content": "attribute", "pos": "pos", "span": "spans"}
Target = dict[str, Any]


def e2e_file(folder: Path, name: str) -> Path:
    """Return the path of one of E2E's files in `folder`, or raise an error that says how to get it."""
    if not (folder / name).is_file():
        raise InputError(f"{folder} has no {name}. Run `softmask download-e2e`, or name E2E's folder with --e2e.")
    return folder / name


@cache
def split_corpus(e2e: Path, split: str) -> Corpus:
    """Read E2E's dev or test set, once."""
    return read_corpus(e2e_file(e2e, SPLITS[split]))


def human_texts(e2e: Path, split: str, count: int) -> list[list[str]]:
    """Return the texts that the first `count` targets come from, in a fixed random order."""
    corpus = split_corpus(e2e, split)
    return [corpus.texts[number] for number in labelling_order(corpus)[:count]]


def _blanked(text: list[str], chance: random.Random) -> list[str | None]:
    """Return a text with some of its words made blanks, at random."""
    blanks = chance.sample(range(len(text)), max(1, round(BLANKED * len(text))))
    return [None if position in blanks else word for position, word in enumerate(text)]


def syntax_targets(task: str, texts: list[list[str]], judge: Analyser, chance: random.Random) -> list[Target]:
    """Return a target of the task pos, tree or span from each text, as the `judge` analyses it."""
    if task == "pos":
        return [{"pos": " ".join(tags)} for tags in judge.tags(texts)]
    trees = [tree for tree in judge.trees(texts) if tree.spans]
    return [{task: str(tree if task == "tree" else chance.choice(tree.spans))} for tree in trees]


def _drawn(task: str, e2e: Path, split: str, count: int, judge: Analyser) -> list[Target]:
    """Return a target from each of `count` human texts. A span is any of its phrases, and content any of its values."""
    corpus = split_corpus(e2e, split)
    texts = human_texts(e2e, split, count)
    chance = random.Random(0)
    records = (record for number in labelling_order(corpus)[:count] if (record := corpus.record(number)))
    if task == "content":
        return [{"content": dict([chance.choice(list(record.items()))])} for record in records]
    if task == "record":
        return [{"content": record} for record in records]
    if task == "template":
        return [{"template": _blanked(text, chance)} for text in texts]
    if task == FREE:
        return [{} for _ in texts]
    if task == "length":
        return [{"length": len(text)} for text in texts]
    return syntax_targets(task, texts, judge, chance)


def _published(task: str, path: Path, count: int, judge: Analyser) -> list[Target]:
    """Return the first `count` targets in one of Diffusion-LM's files.

    Our `judge` tags and parses their words again, and a span that it doesn't find there is left out.
    """
    try:
        lines = [json.loads(line) for line in path.read_text("utf-8").splitlines()[:count]]
        if task == "content":
            return [{"content": " ".join(line)} for line in lines]
        texts = [[word for word in line["words_"][1:-1] if word.strip()] for line in lines]
        first = [line["spans"][0] for line in lines] if task == "span" else []
        spans = [Span(start + 1, end + 1, label) for start, end, label in first]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not one of Diffusion-LM's files of targets. Download it again.") from error
    if task == "pos":
        return [{"pos": " ".join(tags)} for tags in judge.tags(texts)]
    return [{"span": str(span)} for span, tree in zip(spans, judge.trees(texts), strict=False) if span in tree.spans]


def targets_for(task: str, e2e: Path, split: str, published: Path | None, count: int, judge: Analyser) -> list[Target]:
    """Return at most `count` targets of a task. Parsing takes minutes, so they are kept in the user's cache."""
    if published and task not in _PUBLISHED_FILES:
        raise InputError(f"Diffusion-LM's published targets are for {', '.join(_PUBLISHED_FILES)}, not {task}.")
    name = f"diffusion-lm-targets-{_PUBLISHED_FILES.get(task)}.jsonl"
    source = published / name if published else e2e_file(e2e, SPLITS[split])
    if not source.is_file():
        raise InputError(f"{source} is not there. docs/results.md says where the published targets come from.")
    key = hashlib.sha256(source.read_bytes() + json.dumps([task, count, asdict(judge)]).encode()).hexdigest()
    path = cache_folder("targets-1") / f"{task}-{key[:24]}.json"
    if not path.exists():
        targets = _published(task, source, count, judge) if published else _drawn(task, e2e, split, count, judge)
        if not targets:
            raise InputError(f"{source} gives no {task} target. Ask for more --targets.")
        write_whole(path, json.dumps(targets).encode())
    return list(json.loads(path.read_bytes()))
