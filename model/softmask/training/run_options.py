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
    """A file that a kill left half written is nothing to lose."""
    try:
        used = folder.exists() and (folder.is_file() or any(path.suffix != PARTIAL for path in folder.iterdir()))
    except OSError as error:
        raise InputError(f"Can't use {folder}: {error.strerror}. Choose another folder.") from error
    if used:
        advice = "Add --resume to continue its run" if (folder / CHECKPOINT).exists() else "Choose a new folder"
        raise InputError(f"{folder} exists and is not an empty folder. {advice}.")


def flags(options: Mapping[str, object]) -> list[str]:
    """Keywords as the command line takes them. None and False leave a flag out."""
    words: list[str] = []
    for name, value in options.items():
        if value is not None and value is not False:
            values = [] if value is True else value if isinstance(value, list) else [value]
            words += [f"--{name.replace('_', '-')}", *map(str, values)]
    return words


def _agrees(recorded: object, given: object) -> bool:
    """An earlier release's record lacks the settings that came later."""
    if isinstance(recorded, dict) and isinstance(given, dict):
        shared = recorded.keys() & given.keys()
        if "checksum" in shared:  # A base is known by its weights, whatever it is called.
            shared.discard("base")
        return all(_agrees(recorded[key], given[key]) for key in shared)
    return recorded == given


@dataclass(frozen=True)
class RunOptions:
    """What every training command takes. Without `steps`, a resumed run keeps its own.

    The folder lists only the words that `least_texts` texts hold.
    """

    folder: Path
    steps: int | None
    seed: int
    resume: bool
    device: torch.device
    report: Report
    group: ProcessGroup = ONE_PROCESS
    least_texts: int = LEAST_TEXTS

    def say(self, *lines: str) -> None:
        self.report(news("\n".join(lines)))

    def require_new_folder(self) -> None:
        if not self.resume:
            self.group.broadcast(lambda: require_new_folder(self.folder))

    def command(self, name: str, files: str | list[str], options: Mapping[str, object]) -> str:
        """Return the command that makes the same weights again, when it is run beside its files and folders."""
        named = [files] if isinstance(files, str) else files
        words = ["softmask", name, *named, *flags({**options, "steps": self.steps, "seed": self.seed})]
        return command_without_paths(shlex.join(words))

    def require_same_run(self, record: Json, setup: Json) -> None:
        recorded = without_paths(migrate_record(record))
        wanted = without_paths(setup) | {"seed": self.seed} | ({"steps": self.steps} if self.steps else {})
        for key, value in wanted.items():
            if not _agrees(recorded.get(key), value):
                command = record.get("command", "the command that began it")
                raise InputError(f"The run in {self.folder} differs in its {key}. Resume it with: {command} --resume")

    def open(self, trainer: Trainer, command: str, setup: Json) -> Json:
        """The run's record. `setup` is all that must be the same when it is resumed."""
        if self.resume:
            checkpoint = self.group.broadcast(lambda: read_checkpoint(self.folder))
            self.require_same_run(checkpoint.record, setup)
            checkpoint.restore(trainer)
            return checkpoint.record
        device = {"name": describe_device(self.device), "threads": torch.get_num_threads()}
        record: Json = {"command": command, **without_paths(setup), "least_texts": self.least_texts}
        record |= {"seed": self.seed, "steps": self.steps, "step": 0, "seconds": 0}
        record |= {"dev_loss": [], "device": device | {"processes": self.group.world_size}}
        self.group.broadcast(lambda: save_checkpoint(self.folder, trainer, record))
        return record

    def finished(self) -> Path:
        """End the run. A model that it copied or built on may have brought words and paths that must not be shared."""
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
    """Check a training command's arguments. A new run without `steps` takes the `default`."""
    steps = whole_number("Steps", steps, 1, MAX_STEPS) if steps is not None else None if resume else default
    run = RunOptions(user_path(out), steps, checked_seed(seed), resume, choose_device(device), report)
    return replace(run, least_texts=least_texts_of(run.folder)) if resume else run
