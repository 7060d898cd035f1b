"""Giving a finished model its steering in place, from labels made for it: `softmask train --classifiers`."""

import hashlib
import math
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

# This folder within the model's holds the classifiers' checkpoints until they are done.
_WORK = "unfinished-steering"
# So many texts are labelled for each step of the classifiers, but no fewer and no more than these.
_LABELLED_A_STEP = 8
_FEWEST_LABELLED = 100
_MOST_LABELLED = 20_000


def classifier_steps(denoiser_steps: int) -> int:
    """Return how many steps the classifiers take: half as many as the denoiser, up to their usual number."""
    return min(DEFAULT_STEPS, math.ceil(denoiser_steps / 2))


def texts_to_label(denoiser_steps: int) -> int:
    """Return how many texts are labelled for the classifiers of a denoiser that takes so many steps."""
    return min(_MOST_LABELLED, max(_FEWEST_LABELLED, _LABELLED_A_STEP * classifier_steps(denoiser_steps)))


def lacking_classifiers(folders: list[Path]) -> list[Path]:
    """Return those of the model folders that have no steering yet."""
    return [folder for folder in folders if not (folder / STEERING).exists()]


def _labels_file(run: RunOptions, corpus: Corpus, analyser: Analyser) -> Path:
    """Return where a run keeps its labels. They hold the corpus's texts, so they stay out of the model's folder."""
    key = repr((run.folder.resolve(), corpus.sha256, corpus.options, analyser))
    return cache_folder("labels") / f"{hashlib.sha256(key.encode()).hexdigest()}.jsonl"


def add_classifiers(run: RunOptions, folders: list[Path], corpus: Corpus, analyser: Analyser, command: str) -> None:
    """Train the steering of each of the `folders` that lacks it, all from one set of labels.

    A folder gets its steering files only when they are whole.
    """
    work = run.folder / _WORK
    steps = run.steps or 1
    labels = _labels_file(run, corpus, analyser)
    for folder in lacking_classifiers(folders):
        label(corpus, labels, analyser=analyser, limit=texts_to_label(steps), on_progress=run.report)
        steering = SteeringRun(read_model(folder), corpus, read_labels(labels), run.seed, run.device)
        own_work = work / str(folders.index(folder))
        resume = (own_work / CHECKPOINT).exists()
        own_run = replace(run, folder=own_work, steps=classifier_steps(steps), resume=resume, group=ONE_PROCESS)
        steering.finish(own_run, folder, command)
        write_steering(folder, steering.steering)
    labels.unlink(missing_ok=True)
    shutil.rmtree(work, ignore_errors=True)
