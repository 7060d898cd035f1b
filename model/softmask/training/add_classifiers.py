"""`softmask train --classifiers`: label some of the corpus, and give a finished model its steering in place."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

from softmask.runtime.folders.common import CHECKPOINT
from softmask.runtime.folders.diffusion import STEERING, read_model, write_steering
from softmask.support.files import cache_folder
from softmask.syntax.analyser import Analyser
from softmask.text.corpus.reader import Corpus
from softmask.training.distributed import ONE_PROCESS
from softmask.training.labelling import label, read_labels
from softmask.training.run_options import RunOptions
from softmask.training.steering_run import DEFAULT_STEPS, SteeringRun

# It holds the classifiers' checkpoints until they are done.
_WORK = "unfinished-steering"
_FEWEST_LABELLED, _MOST_LABELLED, _LABELLED_A_STEP = 100, 20_000, 8


def classifier_steps(denoiser_steps: int) -> int:
    return min(DEFAULT_STEPS, -(-denoiser_steps // 2))


def texts_to_label(denoiser_steps: int) -> int:
    return min(_MOST_LABELLED, max(_FEWEST_LABELLED, _LABELLED_A_STEP * classifier_steps(denoiser_steps)))


def lacking_classifiers(folders: list[Path]) -> list[Path]:
    return [folder for folder in folders if not (folder / STEERING).exists()]


def _labels_file(run: RunOptions, corpus: Corpus, analyser: Analyser) -> Path:
    """Return where a run keeps its labels. They hold the corpus's texts, so they stay out of the model's folder."""
    key = repr((run.folder.resolve(), corpus.sha256, corpus.options, analyser))
    return cache_folder("labels") / f"{hashlib.sha256(key.encode()).hexdigest()}.jsonl"


def add_classifiers(run: RunOptions, folders: list[Path], corpus: Corpus, analyser: Analyser, command: str) -> None:
    """One set of labels serves a model and its twin. A folder gets its steering files only when they are whole."""
    work, steps = run.folder / _WORK, run.steps or 1
    labels = _labels_file(run, corpus, analyser)
    for folder in lacking_classifiers(folders):
        label(corpus, labels, analyser=analyser, limit=texts_to_label(steps), on_progress=run.report)
        steering = SteeringRun(read_model(folder), corpus, read_labels(labels), run.seed, run.device)
        own = replace(run, folder=work / str(folders.index(folder)), steps=classifier_steps(steps), group=ONE_PROCESS)
        steering.finish(replace(own, resume=(own.folder / CHECKPOINT).exists()), folder, command)
        write_steering(folder, steering.steering)
    labels.unlink(missing_ok=True)
    shutil.rmtree(work, ignore_errors=True)
