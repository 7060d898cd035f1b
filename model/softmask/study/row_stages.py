"""A row is made in two stages. Drawing needs the model and the teacher, and judging needs the tagger and the parser.

Both keep their work after every chunk, and a chunk's samples don't depend on where a run was interrupted.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np

from softmask.baselines.teacher import Teacher
from softmask.controls import outline_of
from softmask.controls.goal import Goal
from softmask.runtime.folders.common import DIFFUSION
from softmask.runtime.systems.system import System
from softmask.samples.sample import Sample
from softmask.study.e2e_quality import QualityJudge
from softmask.study.record_to_text import RECORD_TO_TEXT, references_in, text_scores
from softmask.study.results_file import Results
from softmask.study.row_figures import accuracy, mark, text_figures
from softmask.study.settling import settled_words, settling_of
from softmask.study.targets import FREE, human_texts
from softmask.support.config import Json
from softmask.support.errors import InputError
from softmask.support.progress import Report, news
from softmask.syntax.analyser import Analyser
from softmask.text.records import read_pairs
from softmask.text.spacing import detokenize
from softmask.text.tokens import tokenize

# The work is saved after this many runs of the sampler, and after this many marks.
_CHUNK_RUNS = 250
_CHUNK_MARKS = 100
_EXAMPLES = 5
_e2e_judge = cache(QualityJudge)


def _chunks(done: int, count: int, size: int, message: str, report: Report) -> Iterator[slice]:
    """Yield slices of `size` from `done` up to `count`, and report the progress before each."""
    for start in range(done, count, size):
        report(news(message if start == done else None, start, count))
        yield slice(start, min(count, start + size))


def samples_for(system: System, setting: Json, targets: list[Json], first: int = 0) -> list[Sample]:
    """Return the samples of a chunk of targets, whose seed depends on the number of the `first`.

    Only the samples of the task `free` get trajectories.
    """
    how = {name: setting[name] for name in ("steering", "candidates", "search", "beam", "noise") if name in setting}
    seed = int(np.random.SeedSequence([setting["seed"], first]).generate_state(1)[0])
    request = system.request(n=setting["samples"], seed=seed, explained=setting["task"] == FREE, **how)
    return [sample for _, sample in system.run([*map(system.outline, targets)], request)]


def draw_samples(
    results: Results, draft: Json, system: System, teacher: Callable[[], Teacher], e2e: Path, report: Report
) -> None:
    """Draw the samples that a row's draft still lacks, with the teacher's score of each."""
    setting = draft["setting"]
    targets = draft["targets"]
    texts = draft["texts"]
    task = setting["task"]
    samples = setting["samples"]

    # 1. Score the human texts: by the teacher, or for record-to-text by a language model itself.
    if "human" not in draft and task != RECORD_TO_TEXT:
        draft["human"] = teacher().score(human_texts(e2e, setting["split"], len(targets)))
    if "perplexity" not in draft and task == RECORD_TO_TEXT and system.kind != DIFFUSION:
        references = zip(map(system.outline, targets), references_in(e2e, setting["split"]).values(), strict=False)
        pairs = [(tokenize(text), outline.goal.content) for outline, some in references for text in some]
        draft["perplexity"] = round(system.perplexity(*zip(*pairs, strict=True)), 3)

    # 2. Draw the samples, chunk by chunk.
    size = max(1, _CHUNK_RUNS // (samples * setting["candidates"]))
    for chunk in _chunks(len(texts) // samples, len(targets), size, f"Drawing samples for {task}.", report):
        new = samples_for(system, setting, targets[chunk], chunk.start)
        if task != RECORD_TO_TEXT:
            draft["nats"] += teacher().score([sample.tokens for sample in new])
        if task == FREE:
            draft.setdefault("settled", []).extend([*settled_words(sample)] for sample in new)
        texts += [" ".join(sample.tokens) for sample in new]
        results.keep(draft)


def _record_row(draft: Json, texts: list[list[str]], e2e: Path) -> Json:
    """Return the figures of record-to-text, with a few examples that are spread over the records."""
    references = dict(list(references_in(e2e, draft["setting"]["split"]).items())[: len(texts)])
    outputs = dict(zip(references, map(detokenize, texts), strict=True))
    shown = [{"target": {"content": dict(read_pairs(record))}, "text": text} for record, text in outputs.items()]
    figures = text_scores(list(outputs.values()), references, draft["fields"])
    stride = math.ceil(len(shown) / _EXAMPLES)
    return figures | {"perplexity": draft.get("perplexity"), "examples": shown[::stride]}


def _fluency_row(draft: Json, texts: list[list[str]], e2e: Path) -> Json:
    """Return the fluency and the variety of a row's texts and of human ones, with a few examples.

    The examples are the first sample of each of the first targets, whatever they are like. A template is most of a
    human text, so it gives none: results files get published, and corpora don't.
    """
    samples = draft["setting"]["samples"]
    targets = draft["targets"]
    judge = _e2e_judge(e2e)
    row = text_figures(texts, draft["nats"], samples, judge)
    row["human"] = text_figures(human_texts(e2e, draft["setting"]["split"], len(targets)), draft["human"], 1, judge)
    first = zip([target for target in targets[:_EXAMPLES] if "template" not in target], texts[::samples], strict=False)
    row["examples"] = [{"target": target, "text": detokenize(text)} for target, text in first]
    if draft["setting"]["task"] == FREE:
        row["quality"] = judge.compare([texts[number::samples] for number in range(samples)])
        row["settling"] = asdict(settling_of(draft["settled"]))
    return row


def _control_row(results: Results, draft: Json, texts: list[list[str]], e2e: Path, report: Report) -> Json:
    """Mark the texts that have no mark yet, and return the row's accuracy together with its fluency."""
    setting = draft["setting"]
    marks = draft["marks"]
    samples = setting["samples"]
    outlines = [outline_of(target, Goal(fields=draft["fields"])) for target in draft["targets"]]
    analyser = Analyser(setting["tagger"], setting["parser"])
    for chunk in _chunks(len(marks), len(texts), _CHUNK_MARKS, f"Judging samples for {setting['task']}.", report):
        marks += [mark(texts[number], outlines[number // samples], analyser) for number in range(len(texts))[chunk]]
        results.keep(draft)
    row = accuracy(marks, samples) | _fluency_row(draft, texts, e2e)
    for example, (right, asked, _) in zip(row["examples"], marks[::samples], strict=False):
        example["score"] = round(right / asked, 3)
    if second := setting.get("second_tagger"):
        again = [mark(text, outlines[number // samples], Analyser(second)) for number, text in enumerate(texts)]
        row["second_tagger"] = accuracy(again, samples)
    return row


def judge_samples(results: Results, draft: Json, e2e: Path, report: Report) -> None:
    """Judge the samples of a draft, and add its finished row to the results."""
    setting = draft["setting"]
    texts = [text.split(" ") for text in draft["texts"]]
    if len(texts) < len(draft["targets"]) * setting["samples"]:
        raise InputError(f"The samples for {setting['task']} are unfinished. Finish them with: {draft['command']}")
    if setting["task"] == RECORD_TO_TEXT:
        row = _record_row(draft, texts, e2e)
    elif setting["task"] in (FREE, "template"):  # They can't be missed.
        row = _fluency_row(draft, texts, e2e)
    else:
        row = _control_row(results, draft, texts, e2e, report)
    about = {name: draft[name] for name in ("setting", "command", "device")}
    results.add(about | {"targets": len(draft["targets"]), "samples": len(texts)} | row)
