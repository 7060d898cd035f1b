"""What a model folder lacks, and the command that adds it."""

import shlex
from pathlib import Path

from softmask.steering.networks import Steering
from softmask.systems.diffusion_folder import StoredModel


def _resuming(stored: StoredModel, folder: Path, *flags: str) -> str:
    """The command that made the model, pointed at the folder where it is now."""
    try:
        words = shlex.split(str(stored.training["command"]))
        words[words.index("--out") + 1] = str(folder)
    except (KeyError, ValueError, IndexError):
        return shlex.join(["softmask", "train", "FILE", "--out", "NEW-FOLDER", *flags])
    return shlex.join([*words, *(flag for flag in flags if flag not in words), "--resume"])


def lacks_of(folder: Path, name: str, stored: StoredModel, steering: Steering | None, twin: bool) -> dict[str, str]:
    lacks = {}
    if not (stored.proofreader or stored.adapted):
        lacks["proofreader"] = (
            f"{name} has no proofreader to choose among candidates, as its training is unfinished. "
            f"Finish it with: {_resuming(stored, folder)}"
        )
    if not steering:
        separately = "`softmask label` and `softmask train-steering`"
        lacks["classifiers"] = (
            f"{name} has no classifiers, so it takes no content, tags, trees or spans. "
            f"Add them with: {separately if stored.adapted else _resuming(stored, folder, '--classifiers')}"
        )
    elif not steering.inventory.fields:
        lacks["fields"] = (
            f"{name} knows no content fields, as its corpus had no label column and no records. Give the file a "
            "column of labels, and train anew with: softmask train FILE --out NEW-FOLDER --classifiers --fields COLUMN"
        )
    if not (twin or stored.adapted):
        command = _resuming(stored, folder, "--twin")
        lacks["twin"] = f"{name} has no twin that was trained with the other noise. Add it with: {command}"
    return lacks
