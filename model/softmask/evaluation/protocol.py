"""`softmask evaluate`: one protocol for every system."""

import hashlib
import json
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path

from softmask.api.loading import load
from softmask.api.model import Model
from softmask.autoregressive.teacher import SHIPPED, Teacher, find_teacher, teacher_checksum
from softmask.base.devices import choose_device
from softmask.base.errors import MAX_SEED, InputError, TargetError, one_of, whole_number
from softmask.base.progress import Progress
from softmask.evaluation.drafts import Report, draw_samples, judge_samples
from softmask.evaluation.record_to_text import RECORD_TO_TEXT, read_outputs, references_in, text_scores, variants
from softmask.evaluation.results import Json, Results, checksum_of
from softmask.evaluation.targets import CONTROL_TASKS, PUBLISHED, SPLITS, e2e_file, targets_for
from softmask.syntax.analyser import Analyser
from softmask.systems.folders import CONFIG, DEFAULT_MODEL, find_model
from softmask.text.corpus.reader import read_corpus
from softmask.training.fitting import flags

STAGES = ("all", "draw", "judge")
JUDGES = Analyser("en_core_web_sm", "bllip")
_TARGETS = 200


def _described(model: Model, folder: Path) -> Json:
    config, steering = json.loads((folder / CONFIG).read_bytes()), folder / "steering.json"
    records = {"training": model.training} | (
        {"steering": json.loads(steering.read_bytes())["training"]} if steering.exists() else {}
    )
    brief = ("command", "seed", "steps", "step", "device", "data", "members")
    about = {
        "name": model.name,
        "checksum": checksum_of(folder),
        "system": model.system,
        "parameters": model.parameters,
    }
    about |= {key: config[key] for key in ("sampler", "decoding", "strengths") if config.get(key)}
    return about | {name: {key: record[key] for key in brief if key in record} for name, record in records.items()}


def _score_outputs(file: Path, out: Path, e2e: Path, split: str) -> Json:
    references = references_in(e2e, split)
    outputs, setting = read_outputs(file, references), {"task": RECORD_TO_TEXT, "split": split}
    results = Results(out, {"name": file.stem, "checksum": hashlib.sha256(file.read_bytes()).hexdigest()})
    if not results.has(setting):
        command = shlex.join(["softmask", "evaluate", *flags({"outputs": file.name, "split": split, "out": out.name})])
        scores = text_scores(outputs, references, read_corpus(e2e_file(e2e, "trainset.csv")).fields)
        results.add(
            {
                "setting": setting,
                "command": command,
                "targets": len(outputs),
                "samples": len(outputs),
                **scores,
                "variants": variants(),
            }
        )
    return results.content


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
    stage: str = "all",
    device: str = "auto",
    on_progress: Report = lambda progress: None,
) -> Json:
    """Add a row for each task to the results file `out`, and return its content. The same call continues a run.

    The tasks are those of content, pos, tree, span and length that the model takes, or record-to-text. Each has
    `samples` for each of 200 `targets` from the `split`, or from the folder of Diffusion-LM's `published` ones.
    The `stage` draw leaves the judging to a later call with the stage judge, which needs no model.
    `outputs` scores a file of another system's texts for record-to-text, in place of a model.
    """
    path, data, split = Path(out).expanduser(), Path(e2e).expanduser().resolve(), one_of("The split", split, SPLITS)
    if outputs is not None:
        return _score_outputs(Path(outputs).expanduser(), path, data, split)
    if one_of("The stage", stage, STAGES) == "judge":
        results = Results(path, None)
        for unfinished in results.unfinished():
            judge_samples(results, unfinished, data, on_progress)
        return results.content

    loaded, source = load(model, device), None if published is None else Path(published).expanduser()
    offered = [
        task for task in CONTROL_TASKS if task in loaded.controls and not (source and task in ("tree", "length"))
    ]
    tasks = [
        one_of("A task", task, (*CONTROL_TASKS, RECORD_TO_TEXT))
        for task in ([tasks] if isinstance(tasks, str) else tasks or offered)
    ]
    if not tasks:
        raise InputError(f"{loaded.name} takes no control, so there is nothing to score. Choose another model.")
    how = {
        "samples": whole_number("Samples a target", samples, 1, 1000),
        "steering": steering,
        "candidates": candidates,
        "search": search,
        "beam": beam,
        "seed": whole_number("The seed", seed, 0, MAX_SEED),
    }
    count = None if targets is None else whole_number("The number of targets", targets, 1, 10**4)
    adapter = find_teacher(teacher) if set(tasks) != {RECORD_TO_TEXT} else None
    reader = cache(lambda: Teacher.read(find_teacher(teacher), choose_device(device)))

    drafts: list[Json] = []
    for task in dict.fromkeys(tasks):
        setting: Json = {"task": task, "split": split, "targets": count, **how}
        if task == RECORD_TO_TEXT:
            if samples > 1 or source:
                raise InputError(
                    f"{task} scores one text for each of E2E's records. Leave out --samples and --published."
                )
            asked = [{"content": record} for record in references_in(data, split)][:count]
        else:
            setting |= {
                "targets": count or _TARGETS,
                PUBLISHED: bool(source),
                **asdict(judge),
                "teacher": adapter and teacher_checksum(adapter),
            }
            setting |= {"second_tagger": second_tagger} if second_tagger and task == "pos" else {}
            on_progress(Progress(0, 0, float("nan"), None, f"Reading the targets for {task}."))
            asked = targets_for(task, data, split, source, setting["targets"], judge)
        try:  # This only checks the targets and the settings.
            loaded.generate_batch(
                asked, samples, seed=seed, steering=steering, candidates=candidates, search=search, beam=beam
            )
        except TargetError as error:
            raise InputError(f"The task {task}: {error.cause}") from error
        options = {
            "model": loaded.name,
            "tasks": task,
            **setting,
            "task": None,
            PUBLISHED: source and source.name,
            "teacher": None if teacher == SHIPPED else Path(teacher).name,
            "out": path.name,
        }
        about = {
            "setting": setting,
            "command": shlex.join(["softmask", "evaluate", *flags(options)]),
            "device": loaded.device,
        }
        drafts.append(about | {"fields": loaded.fields, "targets": asked, "texts": [], "nats": [], "marks": []})

    results = Results(path, _described(loaded, find_model(model)))
    for new in (new for new in drafts if not results.has(new["setting"])):
        draft = results.draft(new["setting"]) or new
        draw_samples(results, draft, loaded, reader, data, on_progress)
        if stage == "all":
            judge_samples(results, draft, data, on_progress)
    return results.content
