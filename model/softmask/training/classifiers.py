"""`softmask train --classifiers`: label some of the corpus, and give a finished model its steering in place."""

import shutil
from collections.abc import Callable
from pathlib import Path

import torch

from softmask.base.progress import Progress
from softmask.syntax.analyser import Analyser
from softmask.systems.folders import read_model
from softmask.systems.steering_folder import CONFIG, write_steering
from softmask.text.corpus.reader import Corpus
from softmask.training.checkpoint import CHECKPOINT
from softmask.training.labelling import label, read_labels
from softmask.training.steering import DEFAULT_STEPS, SteeringRun

# The labels hold the corpus's own texts, so this folder goes when the classifiers are done.
_WORK, _LABELS = "unfinished-steering", "labels.jsonl"
_FEWEST_LABELLED, _MOST_LABELLED, _LABELLED_A_STEP = 100, 20_000, 8


def classifier_steps(denoiser_steps: int) -> int:
    return min(DEFAULT_STEPS, -(-denoiser_steps // 2))


def texts_to_label(denoiser_steps: int) -> int:
    return min(_MOST_LABELLED, max(_FEWEST_LABELLED, _LABELLED_A_STEP * classifier_steps(denoiser_steps)))


def lacking_classifiers(folders: list[Path]) -> list[Path]:
    return [folder for folder in folders if not (folder / CONFIG).exists()]


def add_classifiers(
    folders: list[Path],
    corpus: Corpus,
    analyser: Analyser,
    command: str,
    denoiser_steps: int,
    seed: int,
    device: torch.device,
    on_progress: Callable[[Progress], None],
) -> None:
    """One set of labels serves a model and its twin. A folder gets its steering files only when they are whole."""
    work = folders[0] / _WORK
    for folder in lacking_classifiers(folders):
        label(corpus, work / _LABELS, analyser=analyser, limit=texts_to_label(denoiser_steps), on_progress=on_progress)
        stored, unfinished = read_model(folder), work / str(folders.index(folder))
        run = SteeringRun(stored, corpus, read_labels(work / _LABELS), seed, device)
        resume = (unfinished / CHECKPOINT).exists()
        run.finish(unfinished, folder, command, classifier_steps(denoiser_steps), resume, lambda: None, on_progress)
        write_steering(folder, run.steering)
    shutil.rmtree(work, ignore_errors=True)
