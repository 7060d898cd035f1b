"""Beginning or resuming a run: its options, its folder, and the record of what made its weights."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from softmask.migrations import migrate_record
from softmask.runtime.folders.cards import write_card
from softmask.runtime.folders.cleaning import clean_folder
from softmask.runtime.folders.common import CHECKPOINT
from softmask.runtime.folders.paths import command_without_paths, without_paths
from softmask.support.config import Json
from softmask.support.devices import choose_device, describe_device
from softmask.support.errors import InputError, checked_seed, whole_number
from softmask.support.files import PARTIAL, user_path
from softmask.support.progress import Report, news
from softmask.text.statistics import LEAST_TEXTS
from softmask.training.checkpoint import least_texts_of, read_checkpoint, save_checkpoint
from softmask.training.distributed import ONE_PROCESS, ProcessGroup
from softmask.training.trainer import Trainer

MAX_STEPS = 10**8


def require_new_folder(folder: Path) -> None:
    """Refuse a path that is a file or a folder with files in it. Files that a kill left half written don't count."""
    try:
        used = folder.exists() and (folder.is_file() or any(path.suffix != PARTIAL for path in folder.iterdir()))
    except OSError as error:
        raise InputError(f"Can't use {folder}: {error.strerror}. Choose another folder.") from error
    if used:
        advice = "Add --resume to continue its run" if (folder / CHECKPOINT).exists() else "Choose a new folder"
        raise InputError(f"{folder} exists and is not an empty folder. {advice}.")


def flags(options: Mapping[str, object]) -> list[str]:
    """Return keywords as the words of a command line. A value of None or False leaves its flag out."""
    words: list[str] = []
    for name, value in options.items():
        if value is None or value is False:
            continue
        words.append(f"--{name.replace('_', '-')}")
        if value is not True:
            words += map(str, value if isinstance(value, list) else [value])
    return words


def _agrees(recorded: object, given: object) -> bool:
    """Tell whether a recorded setting is the given one. Of two dicts, only the keys that both have are compared."""
    if isinstance(recorded, dict) and isinstance(given, dict):
        shared = recorded.keys() & given.keys()
        if "checksum" in shared:  # A base is known by its weights, whatever it is called.
            shared.discard("base")
        return all(_agrees(recorded[key], given[key]) for key in shared)
    return recorded == given


@dataclass(frozen=True)
class RunOptions:
    """The options that every training command takes, with the methods that begin and end its run."""

    folder: Path
    steps: int | None  # If it is None, a resumed run keeps its own, and a new one goes by its time.
    seed: int
    resume: bool
    device: torch.device
    report: Report  # It is called with the run's progress.
    group: ProcessGroup = ONE_PROCESS
    least_texts: int = LEAST_TEXTS  # The folder lists only the words that this many texts hold.

    def say(self, *lines: str) -> None:
        """Report some lines of news to the user."""
        self.report(news("\n".join(lines)))

    def require_new_folder(self) -> None:
        """Refuse a folder that is in use, unless the run is being resumed."""
        if not self.resume:
            self.group.broadcast(lambda: require_new_folder(self.folder))

    def command(self, name: str, files: str | list[str], options: Mapping[str, object]) -> str:
        """Return the command that makes the same weights again, when it is run beside its files and folders."""
        named = [files] if isinstance(files, str) else files
        words = ["softmask", name, *named, *flags({**options, "steps": self.steps, "seed": self.seed})]
        return command_without_paths(shlex.join(words))

    def require_same_run(self, record: Json, setup: Json) -> None:
        """Refuse to resume the run of `record` if it has another seed, number of steps or `setup` than this one."""
        recorded = without_paths(migrate_record(record))
        wanted = without_paths(setup) | {"seed": self.seed}
        if self.steps:
            wanted["steps"] = self.steps
        for key, value in wanted.items():
            if not _agrees(recorded.get(key), value):
                command = record.get("command", "the command that began it")
                raise InputError(f"The run in {self.folder} differs in its {key}. Resume it with: {command} --resume")

    def open(self, trainer: Trainer, command: str, setup: Json) -> Json:
        """Begin or resume the run, and return its record. A resumed run gives the trainer its stored state.

        `setup` is all that must be the same when the run is resumed.
        """
        if self.resume:
            checkpoint = self.group.broadcast(lambda: read_checkpoint(self.folder))
            self.require_same_run(checkpoint.record, setup)
            checkpoint.restore(trainer)
            return checkpoint.record
        device = {
            "name": describe_device(self.device),
            "threads": torch.get_num_threads(),
            "processes": self.group.world_size,
        }
        record: Json = {
            "command": command,
            **without_paths(setup),
            "least_texts": self.least_texts,
            "seed": self.seed,
            "steps": self.steps,
            "step": 0,
            "seconds": 0,
            "dev_loss": [],
            "device": device,
        }
        self.group.broadcast(lambda: save_checkpoint(self.folder, trainer, record))
        return record

    def finished(self) -> Path:
        """End the run, remove its checkpoint, and return its folder.

        The folder is cleaned, since a model that the run built on may have brought words and paths that must not be
        shared.
        """
        if self.least_texts == LEAST_TEXTS:
            clean_folder(self.folder)
        else:
            self.say("This folder lists words of single texts. To share it, make a copy with `softmask clean`.")
        write_card(self.folder)
        (self.folder / CHECKPOINT).unlink()
        return self.folder


def run_options(
    out: str | Path, steps: int | None, default: int | None, seed: int, resume: bool, device: str, report: Report
) -> RunOptions:
    """Check a training command's arguments, and return them as options. A new run's steps fall back on `default`."""
    if steps is not None:
        steps = whole_number("Steps", steps, 1, MAX_STEPS)
    elif not resume:
        steps = default
    run = RunOptions(user_path(out), steps, checked_seed(seed), resume, choose_device(device), report)
    return replace(run, least_texts=least_texts_of(run.folder)) if resume else run
