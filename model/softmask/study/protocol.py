"""`softmask evaluate` scores every system by one protocol, and adds a row for each task to a results file."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path

from softmask.baselines.teacher import ADAPTER, SHIPPED, Teacher, find_teacher
from softmask.migrations import migrate_model
from softmask.runtime.folders.common import CONFIG, DEFAULT_MODEL, DIFFUSION, find_model
from softmask.runtime.folders.diffusion import STEERING
from softmask.runtime.loading import load_system
from softmask.runtime.systems.system import System
from softmask.study.entailment import BART
from softmask.study.next_sentence import NEXT, next_row
from softmask.study.record_to_text import RECORD_TO_TEXT, read_outputs, references_in, text_scores
from softmask.study.results_file import Results, checksum_of, read_results
from softmask.study.row_stages import draw_samples, judge_samples
from softmask.study.targets import (
    CONTROL_TASKS,
    MORE_TASKS,
    PUBLISHED,
    SPLITS,
    SYNTAX_TASKS,
    e2e_file,
    targets_for,
)
from softmask.study.text_tasks import EVERYDAY_TASKS, LABEL_TASKS, STEERED_TASKS, everyday_row
from softmask.support.config import Json
from softmask.support.devices import choose_device, describe_device, device_of
from softmask.support.errors import InputError, checked_seed, one_of, whole_number
from softmask.support.files import sha256_of, user_path
from softmask.support.hub import GPT2
from softmask.support.progress import Report, ignore, news
from softmask.syntax.analyser import Analyser
from softmask.text.corpus.reader import read_corpus
from softmask.training.run_options import flags

STAGES = ("all", "draw", "judge")
JUDGES = Analyser("en_core_web_sm", "bllip")
_TARGETS = 200
_MOST_TARGETS = 10**4
_MOST_SAMPLES = 1000
# A results file keeps these parts of a model's settings, and these parts of the record of its training.
_SETTINGS = ("writing", "decoding", "strengths")
_BRIEF_RECORD = ("command", "seed", "steps", "step", "device", "data", "members")


def _described(system: System, folder: Path) -> Json:
    """Return the description of a model that stands at the top of its results file."""
    config = json.loads((folder / CONFIG).read_bytes())
    if system.kind == DIFFUSION and "format" in config:
        config = migrate_model(config)
    records = {"training": system.training}
    if (folder / STEERING).exists():
        records["steering"] = json.loads((folder / STEERING).read_bytes())["training"]
    about: Json = {
        "name": system.name,
        "checksum": checksum_of(folder),
        "system": system.kind,
        "parameters": system.parameters,
    }
    about |= {key: config[key] for key in _SETTINGS if config.get(key)}
    for name, record in records.items():
        about[name] = {key: record[key] for key in _BRIEF_RECORD if key in record}
    return about


def _command(options: Json) -> str:
    """Return the command line that has these options, for a row to record."""
    return shlex.join(["softmask", "evaluate", *flags(options)])


def _score_outputs(file: Path, out: Path, e2e: Path, split: str) -> Json:
    """Add the record-to-text row of another system's texts in `file` to the results `out`, and return those."""
    references = references_in(e2e, split)
    outputs = read_outputs(file, references)
    setting = {"task": RECORD_TO_TEXT, "split": split}
    results = Results(out, {"name": file.stem, "checksum": sha256_of(file)})
    if not results.has(setting):
        about = {"setting": setting, "command": _command({"outputs": file.name, "split": split, "out": out.name})}
        scores = text_scores(outputs, references, read_corpus(e2e_file(e2e, "trainset.csv")).fields)
        results.add(about | {"targets": len(outputs), "samples": len(outputs)} | scores)
    return results.content


def _score_everyday(system: System, results: Results, settings: list[Json], texts: Path, out: Path, base: str) -> None:
    """Add a row for each of the `settings` that the results lack, on the held-out `texts` and judged by `base`."""
    corpus = read_corpus(texts)
    device = device_of(system.network)
    teacher = cache(lambda: Teacher(base, 1, device))
    for setting in settings:
        setting = setting | {"texts": corpus.name, "sha256": corpus.sha256, "teacher": base}
        if results.has(setting):
            continue
        options = {"model": system.name, "tasks": setting["task"], **setting, "task": None, "sha256": None}
        command = _command(options | {"out": out.name})
        about = {"setting": setting, "command": command, "device": describe_device(device)}
        row_of = next_row if setting["task"] == NEXT else everyday_row
        results.add(about | row_of(system, setting, corpus, teacher()))


def _checked_tasks(tasks: Sequence[str] | None, system: System, on_texts: bool, published: bool) -> list[str]:
    """Return the tasks that were asked for, or else the usual ones: on held-out texts, or on E2E for this system."""
    known: Sequence[str]
    usual: Sequence[str]
    if on_texts:
        known = (*EVERYDAY_TASKS, NEXT, *STEERED_TASKS)
        usual = EVERYDAY_TASKS
    else:
        known = (*CONTROL_TASKS, *MORE_TASKS, RECORD_TO_TEXT)
        unpublished = ("tree", "length") if published else ()
        usual = [task for task in CONTROL_TASKS if task in system.controls and task not in unpublished]
    asked = [tasks] if isinstance(tasks, str) else tasks or usual
    if not asked:
        raise InputError(f"{system.name} takes no control, so there is nothing to score. Choose another model.")
    return [one_of("A task", task, known) for task in asked]


def evaluate(
    model: str | Path = DEFAULT_MODEL,
    *,
    out: str | Path,
    e2e: str | Path = "data/e2e",
    tasks: Sequence[str] | None = None,
    split: str = "dev",
    published: str | Path | None = None,
    targets: int | None = None,
    samples: int = 1,
    steering: str = "paper",
    candidates: int = 1,
    search: str = "sample",
    beam: int | None = None,
    seed: int = 1,
    judge: Analyser = JUDGES,
    second_tagger: str | None = None,
    teacher: str | Path = SHIPPED,
    outputs: str | Path | None = None,
    texts: str | Path | None = None,
    label_judge: str = BART,
    noise: str | None = None,
    stage: str = "all",
    device: str = "auto",
    on_progress: Report = ignore,
) -> Json:
    """Add a row for each task to the results file `out`, and return its content. The same call continues a run.

    The tasks are those of content, pos, tree, span and length that the model takes. On request there are also record,
    template, free and record-to-text. Each has `samples` for each of 200 `targets` from the `split`, or from the
    folder of Diffusion-LM's `published` ones.

    The `stage` draw leaves the judging to a later call with the stage judge, which needs no model. `outputs` scores a
    file of another system's texts for record-to-text, in place of a model.

    With a file of held-out `texts` in place of E2E, the tasks are free, complete, keywords and rewrite, and the
    `teacher` is GPT-2 or another causal model, with no adapter. On request there are also pos, tree and span, and
    label and relabel, which the model of entailment `label_judge` scores, and next, for texts of several sentences.
    """
    path = user_path(out)
    data = user_path(e2e).resolve()
    split = one_of("The split", split, SPLITS)

    # 1. Two kinds of call need no model.
    if outputs is not None:
        return _score_outputs(user_path(outputs), path, data, split)
    if one_of("The stage", stage, STAGES) == "judge":
        results = Results(path, None)
        for unfinished in results.unfinished():
            judge_samples(results, unfinished, data, on_progress)
        return read_results(path)

    # 2. Load the model, and check the tasks and the way of sampling.
    target = choose_device(device)
    folder = find_model(model)
    system = load_system(folder, target)
    source = None if published is None else user_path(published)
    tasks = _checked_tasks(tasks, system, on_texts=bool(texts), published=bool(source))
    if RECORD_TO_TEXT in tasks and (samples != 1 or source):
        raise InputError(f"{RECORD_TO_TEXT} scores one text for each record. Leave out --samples and --published.")
    how: Json = {"steering": steering, "candidates": candidates, "search": search, "beam": beam}
    how["seed"] = checked_seed(seed)
    if noise:
        how["noise"] = noise
    system.request(**how)  # This refuses what the model can't do, before any work.
    how = {"samples": whole_number("Samples a target", samples, 1, _MOST_SAMPLES), **how}
    count = None if targets is None else whole_number("The number of targets", targets, 1, _MOST_TARGETS)

    # 3. The tasks on held-out texts are drawn and judged in one go.
    if texts:
        judges = {task: asdict(judge) for task in SYNTAX_TASKS}
        judges |= {task: {"label_judge": label_judge} for task in LABEL_TASKS}
        settings = [{"task": task, "targets": count or _TARGETS, **how, **judges.get(task, {})} for task in tasks]
        base = GPT2 if teacher == SHIPPED else str(teacher)
        _score_everyday(system, Results(path, _described(system, folder)), settings, Path(texts), path, base)
        return read_results(path)

    # 4. On E2E, every task's targets are read and checked before any sample is drawn.
    checksum = sha256_of(find_teacher(teacher) / ADAPTER) if set(tasks) != {RECORD_TO_TEXT} else None
    drafts: list[Json] = []
    for task in dict.fromkeys(tasks):
        setting: Json = {"task": task, "split": split, "targets": count, **how}
        if task == RECORD_TO_TEXT:
            asked = [{"content": record} for record in references_in(data, split)][:count]
        else:
            setting |= {"targets": count or _TARGETS, PUBLISHED: bool(source), **asdict(judge), "teacher": checksum}
            if second_tagger and task == "pos":
                setting["second_tagger"] = second_tagger
            on_progress(news(f"Reading the targets for {task}."))
            asked = targets_for(task, data, split, source, setting["targets"], judge)
        try:
            for controls in asked:
                system.outline(controls)
        except InputError as error:
            raise InputError(f"The task {task}: {error}") from error
        options = {"model": system.name, "tasks": task, **setting, "task": None, PUBLISHED: source and source.name}
        options |= {"teacher": None if teacher == SHIPPED else Path(teacher).name, "out": path.name}
        about = {"setting": setting, "command": _command(options), "device": describe_device(target)}
        drafts.append(about | {"fields": system.blank.fields, "targets": asked, "texts": [], "nats": [], "marks": []})

    # 5. Draw and judge the rows that the file lacks.
    results = Results(path, _described(system, folder))
    reader = cache(lambda: Teacher.read(find_teacher(teacher), target))
    for new in drafts:
        if results.has(new["setting"]):
            continue
        draft = results.draft(new["setting"]) or new
        draw_samples(results, draft, system, reader, data, on_progress)
        if stage == "all":
            judge_samples(results, draft, data, on_progress)
    return read_results(path)
