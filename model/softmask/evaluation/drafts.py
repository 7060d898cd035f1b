"""The two stages of a row. Drawing needs the model and the teacher; judging needs the tagger and the parser.

Both keep their work after every chunk, and a chunk's samples don't depend on where a run was interrupted.
"""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from softmask.api.baseline import Baseline
from softmask.api.model import Model, texts_for
from softmask.autoregressive.teacher import Teacher
from softmask.base.errors import InputError
from softmask.base.progress import Progress
from softmask.controls import outline_of
from softmask.controls.goal import Goal
from softmask.evaluation.quality import Judge
from softmask.evaluation.record_to_text import RECORD_TO_TEXT, references_in, text_scores, variants
from softmask.evaluation.results import Json, Results
from softmask.evaluation.scores import accuracy, examples, mark, text_figures
from softmask.evaluation.targets import e2e_file, human_texts
from softmask.syntax.analyser import Analyser
from softmask.text.records import read_pairs
from softmask.text.tokens import detokenize, tokenize

_CHUNK_RUNS, _CHUNK_MARKS = 250, 100
Report = Callable[[Progress], None]


def _chunks(done: int, count: int, size: int, news: str, report: Report) -> Iterator[slice]:
    for start in range(done, count, size):
        report(Progress(start, count, float("nan"), None, news if start == done else None))
        yield slice(start, min(count, start + size))


def draw_samples(
    results: Results, draft: Json, model: Model, teacher: Callable[[], Teacher], e2e: Path, report: Report
) -> None:
    setting, targets, texts = draft["setting"], draft["targets"], draft["texts"]
    samples, fluent = setting["samples"], setting["task"] != RECORD_TO_TEXT
    if "human" not in draft and fluent:
        draft["human"] = teacher().score(human_texts(e2e, setting["split"], len(targets)))
    if "perplexity" not in draft and not fluent and isinstance(model, Baseline):
        references = list(references_in(e2e, setting["split"]).items())[: len(targets)]
        pairs = [(tokenize(text), model.check(content=record).content) for record, some in references for text in some]
        draft["perplexity"] = round(model.perplexity(*zip(*pairs, strict=True)), 3)
    size, how = max(1, _CHUNK_RUNS // (samples * setting["candidates"])), ("steering", "candidates", "search", "beam")
    for chunk in _chunks(len(texts) // samples, len(targets), size, f"Drawing samples for {setting['task']}.", report):
        seed = int(np.random.SeedSequence([setting["seed"], chunk.start]).generate_state(1)[0])
        new = texts_for(model, targets[chunk], samples, seed, *(setting[name] for name in how))
        draft["nats"] += teacher().score(new) if fluent else []
        texts += [" ".join(tokens) for tokens in new]
        results.keep(draft)


@cache
def _e2e_judge(e2e: Path) -> Judge:
    e2e_file(e2e, "trainset.csv")
    return Judge(e2e)


def _record_row(draft: Json, texts: list[list[str]], e2e: Path) -> Json:
    references = dict(list(references_in(e2e, draft["setting"]["split"]).items())[: len(texts)])
    outputs = [*map(detokenize, texts)]
    shown = [
        {"target": {"content": dict(read_pairs(record))}, "text": text}
        for record, text in zip(references, outputs, strict=True)
    ]
    figures = text_scores(outputs, references, draft["fields"]) | {"perplexity": draft.get("perplexity")}
    return figures | {"variants": variants(), "examples": shown[:: -(-len(shown) // 5)]}


def _control_row(results: Results, draft: Json, texts: list[list[str]], e2e: Path, report: Report) -> Json:
    setting, marks, samples = draft["setting"], draft["marks"], draft["setting"]["samples"]
    outlines = [outline_of(target, Goal(fields=draft["fields"])) for target in draft["targets"]]
    analyser = Analyser(setting["tagger"], setting["parser"])
    for chunk in _chunks(len(marks), len(texts), _CHUNK_MARKS, f"Judging samples for {setting['task']}.", report):
        marks += [mark(texts[number], outlines[number // samples], analyser) for number in range(len(texts))[chunk]]
        results.keep(draft)
    judge, human = _e2e_judge(e2e), human_texts(e2e, setting["split"], len(outlines))
    row = accuracy(marks, samples) | text_figures(texts, draft["nats"], samples, judge)
    if second := setting.get("second_tagger"):
        again = [mark(text, outlines[number // samples], Analyser(second)) for number, text in enumerate(texts)]
        row["second_tagger"] = accuracy(again, samples)
    return row | {
        "human": text_figures(human, draft["human"], 1, judge),
        "examples": examples(draft["targets"], texts, marks, samples),
    }


def judge_samples(results: Results, draft: Json, e2e: Path, report: Report) -> None:
    setting, texts = draft["setting"], [text.split(" ") for text in draft["texts"]]
    if len(texts) < len(draft["targets"]) * setting["samples"]:
        raise InputError(f"The samples for {setting['task']} are unfinished. Finish them with: {draft['command']}")
    row = (
        _record_row(draft, texts, e2e)
        if setting["task"] == RECORD_TO_TEXT
        else _control_row(results, draft, texts, e2e, report)
    )
    about = {
        "command": draft["command"],
        "device": draft["device"],
        "targets": len(draft["targets"]),
        "samples": len(texts),
    }
    results.add({"setting": setting, **about, **row})
