"""The stages of `softmask train`, in order: what is left of them, how long they take, and each in turn."""

import shlex
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from softmask.core.schedule import NOISES
from softmask.diffusion.variant import STANDARD
from softmask.runtime.folders.common import CHECKPOINT, CONFIG
from softmask.runtime.folders.diffusion import TWIN, read_model
from softmask.support.devices import describe_device
from softmask.support.errors import InputError
from softmask.support.progress import Progress, news
from softmask.syntax.analyser import Analyser
from softmask.text.corpus.reader import Corpus
from softmask.training.add_classifiers import add_classifiers, lacking_classifiers
from softmask.training.checkpoint import read_checkpoint
from softmask.training.data import TrainingData
from softmask.training.denoiser_run import DenoiserRun
from softmask.training.recipe import Recipe
from softmask.training.run_options import RunOptions, flags
from softmask.training.time_budget import Costs, denoiser_costs, with_classifiers

# Of the budget: for timing the parts, and the least for training, however long the reading took.
_TRIAL_SHARE, _LEAST_SHARE = 0.04, 0.25
_LONGEST_TRIAL = 10
_FEW_STEPS = 150


def record_in(folder: Path) -> dict[str, Any] | None:
    """The record of the run in `folder`, finished or not."""
    if (folder / CHECKPOINT).exists():
        return read_checkpoint(folder).record
    if not (folder / CONFIG).exists():
        return None
    stored = read_model(folder)
    if not stored.proofreader:
        raise InputError(f"The run in {folder} is unfinished, but its {CHECKPOINT} is gone. Train in a new folder.")
    return stored.training


def _with_variant(record: dict[str, Any]) -> dict[str, Any]:
    """A run from before there were variants is of the plain one."""
    return record | {"recipe": {"variant": asdict(STANDARD), **record.get("recipe", {})}}


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(2, seconds):.0f} seconds"
    return f"{seconds / 60:.1f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"


@dataclass
class Stages:
    """`noises` has a folder for each denoiser. `flags` are the command's, and `deadline` is its budget's end."""

    run: RunOptions
    corpus: Corpus
    data: TrainingData
    recipe: Recipe
    flags: dict[str, Any]
    noises: dict[Path, str]
    analyser: Analyser | None
    deadline: float | None = None

    def _recipe(self, folder: Path) -> Recipe:
        return replace(self.recipe, schedule=NOISES[self.noises[folder]])

    def _denoiser(self, folder: Path) -> DenoiserRun:
        return DenoiserRun(self.data, self._recipe(folder), self.run.seed, self.run.device, self.run.group)

    def _setup(self, folder: Path) -> dict[str, Any]:
        source = {"file": self.corpus.name, "sha256": self.corpus.sha256, "texts": self.data.batches.texts}
        # The fields matter to the classifiers alone, so they may be chosen when those are added.
        source["reading"] = shlex.join(flags(self.corpus.options | {"fields": None}))
        return {"data": source | {"words": len(self.data.vocabulary) - 1}, "recipe": asdict(self._recipe(folder))}

    def _command(self, folder: Path) -> str:
        """The twin's own command trains it alone."""
        alone = {"out": TWIN, "noise": self.noises[folder], "twin": False, "classifiers": False}
        return self.run.command("train", self.corpus.name, self.flags | ({} if folder == self.run.folder else alone))

    def _steps_done(self) -> dict[Path, int | None]:
        """For each denoiser that is still to finish: the steps that it has taken, or None if it hasn't begun."""
        done: dict[Path, int | None] = {}
        for folder in self.noises:
            record = self.run.group.broadcast(partial(record_in, folder)) if self.run.resume else None
            if record is None:
                done[folder] = None
                continue
            replace(self.run, folder=folder).require_same_run(_with_variant(record), self._setup(folder))
            self.run = replace(self.run, steps=record["steps"])
            if self.run.group.broadcast((folder / CHECKPOINT).exists):
                done[folder] = record["step"]
        return done

    def _costs(self, denoisers: int, steerings: int, trial: float) -> Costs:
        run, spare, analyser = self.run, self._denoiser(self.run.folder), self.analyser
        millions = sum(weights.numel() for weights in spare.model.diffusion.parameters()) / 1e6
        where = describe_device(run.device) + f", in {run.group.world_size} processes" * (run.group.world_size > 1)
        run.say(f"The {self.flags['preset']} network has {millions:.2f}M parameters. Timing it on the {where}.")
        costs = denoiser_costs(spare, denoisers, trial, run.group)
        if not (analyser and steerings):
            return costs
        return run.group.broadcast(lambda: with_classifiers(costs, spare, self.corpus, analyser, steerings, trial))

    def train_denoisers(self, began: float, minutes: float) -> None:
        """Settle the steps, say how long they will take, and take them."""
        left, group, steps = self._steps_done(), self.run.group, self.run.steps
        steerings = group.broadcast(lambda: len(lacking_classifiers(list(self.noises)))) if self.analyser else 0
        if not left and not steerings:
            return self.run.say("The folder already has all that was asked for.")
        expected = 60 * minutes if steps is None else steps / 2
        costs = self._costs(len(left), steerings, min(_LONGEST_TRIAL, _TRIAL_SHARE * expected))
        if steps is None:
            self.deadline = end = max(began + 60 * minutes, time.perf_counter() + _LEAST_SHARE * 60 * minutes)
            steps = group.broadcast(lambda: costs.steps_within(end - time.perf_counter()))
            self.run = replace(self.run, steps=steps)
        seconds = costs.seconds(steps) - sum(costs.fitting(done or 0) for done in left.values())
        parts = [name for name, folder in zip(("the model", "its twin"), self.noises, strict=False) if folder in left]
        plan = (
            f"Plan: {steps:,} steps, or {steps / len(self.data.batches):,.1f} passes over the texts. "
            f"Estimated time for {' and '.join(parts + ['the classifiers'] * bool(steerings))}: {_duration(seconds)}"
            f", after {_duration(time.perf_counter() - began)} of reading and timing."
        )
        self.run.report(Progress(0, 0, seconds, None, plan))
        if self.deadline and steps < _FEW_STEPS:
            more = "more --minutes" + ("" if self.flags["preset"] == "small" else ", or --preset small")
            self.run.say(f"Warning: under {_FEW_STEPS} steps seldom learn any grammar. Consider {more}.")
        for folder, done in left.items():
            run, denoiser = replace(self.run, folder=folder, resume=done is not None), self._denoiser(folder)
            run.require_new_folder()
            record = run.open(denoiser.trainer, self._command(folder), self._setup(folder))
            message = f"Training with {self.noises[folder]} noise, from step {record['step']:,}."
            run.report(news(message, record["step"], record["steps"]))
            denoiser.finish(run, record, self._keeping_time(folder, record, costs))

    def _keeping_time(self, folder: Path, record: dict[str, Any], costs: Costs) -> Callable[[], None]:
        """A laptop slows as it warms up. So the count is corrected once, before it has any effect on the rate."""
        began, planned, deadline, self.deadline = time.perf_counter(), record["steps"], self.deadline, None
        review = planned // 5

        def corrected(deadline: float) -> int:
            slowdown = (time.perf_counter() - began) / (costs.fitting(planned) * review / planned)
            steps = max(replace(costs, slowdown=slowdown).steps_within(deadline - began), round(0.7 * planned))
            worthwhile = abs(steps - planned) > 0.05 * planned
            return steps if worthwhile and self.recipe.rates.same_until(review, planned, steps) else planned

        def after_step() -> None:
            if deadline and record["step"] == review:
                record["steps"] = self.run.group.broadcast(lambda: corrected(deadline))
                self.run = replace(self.run, steps=record["steps"])
                record["command"] = self._command(folder)
                if record["steps"] != planned:
                    self.run.say(f"To keep to the time, the run will take {record['steps']:,} steps.")

        return after_step

    def train_classifiers(self) -> None:
        if self.analyser and self.run.group.is_main:
            add_classifiers(self.run, list(self.noises), self.corpus, self.analyser, self._command(self.run.folder))
