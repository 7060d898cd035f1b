"""Telling what a model's folder lacks, and which command adds it."""

import shlex
from pathlib import Path

from softmask.runtime.folders.diffusion import StoredModel
from softmask.steering.networks import Steering


def _resuming(stored: StoredModel, folder: Path, *flags: str) -> str:
    """Return the command that resumes the model's training in `folder` with some more `flags`."""
    try:
        words = shlex.split(str(stored.training["command"]))
        words[words.index("--out") + 1] = str(folder)
    except (KeyError, ValueError, IndexError):
        return shlex.join(["softmask", "train", "FILE", "--out", "NEW-FOLDER", *flags])
    return shlex.join([*words, *(flag for flag in flags if flag not in words), "--resume"])


def lacks_of(folder: Path, name: str, stored: StoredModel, steering: Steering | None, twin: bool) -> dict[str, str]:
    """Return a message for each part that a model lacks, under "proofreader", "classifiers", "fields" or "twin"."""
    lacks = {}
    if stored.lacks_proofreader:
        lacks["proofreader"] = (
            f"{name} has no proofreader to choose among candidates, as its training is unfinished. "
            f"Finish it with: {_resuming(stored, folder)}"
        )
    if not steering:
        separately = "`softmask label` and `softmask train-steering`"
        command = separately if stored.writing.prior == "ratio" else _resuming(stored, folder, "--classifiers")
        lacks["classifiers"] = (
            f"{name} has no classifiers, so it takes no content, tags, trees or spans. Add them with: {command}"
        )
    elif not steering.inventory.fields:
        lacks["fields"] = (
            f"{name} knows no content fields, as its corpus had no label column and no records. Give the file a "
            "column of labels, and train anew with: softmask train FILE --out NEW-FOLDER --classifiers --fields COLUMN"
        )
    if not twin and len(stored.writing.samplers) == 1:
        command = _resuming(stored, folder, "--twin")
        lacks["twin"] = f"{name} has no twin that was trained with the other noise. Add it with: {command}"
    return lacks


def lacks_of_masked_lm(name: str) -> dict[str, str]:
    """Return what a pretrained masked LM lacks, since it was never trained as a diffusion model."""
    training = f"softmask train FILE --base {name if '/' in name else 'ITS-FOLDER'} --out NEW-FOLDER"
    return {
        "training": (
            f"{name} was never trained for diffusion. It knows only hard masks, and fills blanks better than it writes "
            f"from nothing. Train an adapter for it with: {training}"
        ),
        "classifiers": (
            f"{name} has no classifiers, so it takes no content, tags, trees or spans. Train an adapter for it, and "
            "add them with: `softmask label` and `softmask train-steering`"
        ),
        "twin": f"{name} can't undo Gaussian noise. An adapter learns both noises: {training}",
    }
