"""`softmask train` for a small model: finding the stages that are left, planning their time, and running them."""

import shlex
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from softmask.core.schedule import NOISES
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

# Timing the parts takes this share of the budget, up to so many seconds.
_TRIAL_SHARE = 0.04
_LONGEST_TRIAL = 10
# Before anything is timed, a step is taken to last this many seconds.
_GUESSED_STEP = 0.5
# Training gets at least this share of the budget, however long the reading took.
_LEAST_SHARE = 0.25
_FEW_STEPS = 150
# The number of steps is reviewed after the first of this many parts of the run.
_REVIEW_PARTS = 5
# The review keeps at least this share of the steps, and makes no change of less than that share.
_LEAST_KEPT = 0.7
_LEAST_CHANGE = 0.05


def record_in(folder: Path) -> dict[str, Any] | None:
    """Return the record of the run in `folder`, whether it is finished or not, or None if the folder has no run."""
    if (folder / CHECKPOINT).exists():
        return read_checkpoint(folder).record
    if not (folder / CONFIG).exists():
        return None
    stored = read_model(folder)
    if not stored.proofreader:
        raise InputError(f"The run in {folder} is unfinished, but its {CHECKPOINT} is gone. Train in a new folder.")
    return stored.training


def _duration(seconds: float) -> str:
    """Return a time in words, in the unit that suits it."""
    if seconds < 90:
        return f"{max(2, seconds):.0f} seconds"
    if seconds < 2 * 3600:
        return f"{seconds / 60:.1f} minutes"
    return f"{seconds / 3600:,.1f} hours"


@dataclass
class Stages:
    """The stages of one `softmask train`: the denoiser, perhaps its twin, and perhaps the classifiers of each."""

    run: RunOptions
    corpus: Corpus
    data: TrainingData
    recipe: Recipe
    flags: dict[str, Any]  # The command's options, for the record.
    noises: dict[Path, str]  # The folder of each denoiser, with the noise that it learns.
    analyser: Analyser | None  # It labels texts for the classifiers, if those are wanted.
    deadline: float | None = None  # When the budget ends, by `time.perf_counter`.

    def _recipe(self, folder: Path) -> Recipe:
        """Return the recipe of the denoiser in `folder`."""
        return replace(self.recipe, schedule=NOISES[self.noises[folder]])

    def _denoiser(self, folder: Path) -> DenoiserRun:
        """Return a new run for the denoiser in `folder`."""
        return DenoiserRun(self.data, self._recipe(folder), self.run.seed, self.run.device, self.run.group)

    def _setup(self, folder: Path) -> dict[str, Any]:
        """Return all that must be the same when the run in `folder` is resumed: its data and its recipe."""
        source = {"file": self.corpus.name, "sha256": self.corpus.sha256, "texts": self.data.batches.texts}
        # The fields matter to the classifiers alone, so they may be chosen when those are added.
        source["reading"] = shlex.join(flags(self.corpus.options | {"fields": None}))
        return {"data": source | {"words": len(self.data.vocabulary) - 1}, "recipe": asdict(self._recipe(folder))}

    def _command(self, folder: Path) -> str:
        """Return the command that makes the denoiser in `folder`. The twin's command trains it alone."""
        alone = {"out": TWIN, "noise": self.noises[folder], "twin": False, "classifiers": False}
        return self.run.command("train", self.corpus.name, self.flags | ({} if folder == self.run.folder else alone))

    def _steps_done(self) -> dict[Path, int | None]:
        """Return the steps that each unfinished denoiser has taken, by its folder. One that hasn't begun has None."""
        done: dict[Path, int | None] = {}
        for folder in self.noises:
            record = self.run.group.broadcast(partial(record_in, folder)) if self.run.resume else None
            if record is None:
                done[folder] = None
                continue
            replace(self.run, folder=folder).require_same_run(record, self._setup(folder))
            self.run = replace(self.run, steps=record["steps"])
            if self.run.group.broadcast((folder / CHECKPOINT).exists):
                done[folder] = record["step"]
        return done

    def _costs(self, denoisers: int, steerings: int, trial: float) -> Costs:
        """Time the parts of the run for about `trial` seconds, on a spare denoiser."""
        run = self.run
        analyser = self.analyser
        spare = self._denoiser(run.folder)
        millions = sum(weights.numel() for weights in spare.model.diffusion.parameters()) / 1e6
        where = describe_device(run.device)
        if run.group.world_size > 1:
            where += f", in {run.group.world_size} processes"
        run.say(f"The {self.flags['preset']} network has {millions:.2f}M parameters. Timing it on the {where}.")
        costs = denoiser_costs(spare, denoisers, trial, run.group)
        if not (analyser and steerings):
            return costs
        return run.group.broadcast(lambda: with_classifiers(costs, spare, self.corpus, analyser, steerings, trial))

    def train_denoisers(self, began: float, minutes: float) -> None:
        """Settle the number of steps, say how long they will take, and take them.

        A run that was given no number of steps gets as many as fit into `minutes` from the time when it `began`.
        """
        # 1. Find what is left to do.
        left = self._steps_done()
        group = self.run.group
        steerings = group.broadcast(lambda: len(lacking_classifiers(list(self.noises)))) if self.analyser else 0
        if not left and not steerings:
            self.run.say("The folder already has all that was asked for.")
            return

        # 2. Time the parts, and see how many steps fit.
        steps = self.run.steps
        budget = 60 * minutes if steps is None else _GUESSED_STEP * steps
        costs = self._costs(len(left), steerings, min(_LONGEST_TRIAL, _TRIAL_SHARE * budget))
        if steps is None:
            deadline = max(began + budget, time.perf_counter() + _LEAST_SHARE * budget)
            steps = group.broadcast(lambda: costs.steps_within(deadline - time.perf_counter()))
            self.deadline = deadline
            self.run = replace(self.run, steps=steps)
        self._announce(steps, left, steerings, costs, began)

        # 3. Train each denoiser.
        for folder, done in left.items():
            run = replace(self.run, folder=folder, resume=done is not None)
            denoiser = self._denoiser(folder)
            run.require_new_folder()
            record = run.open(denoiser.trainer, self._command(folder), self._setup(folder))
            message = f"Training with {self.noises[folder]} noise, from step {record['step']:,}."
            run.report(news(message, record["step"], record["steps"]))
            denoiser.finish(run, record, self._keeping_time(folder, record, costs))

    def _announce(self, steps: int, left: dict[Path, int | None], steerings: int, costs: Costs, began: float) -> None:
        """Tell the user what will be trained and how long it will take, and warn if the steps are too few."""
        seconds = costs.seconds(steps) - sum(costs.fitting(done or 0) for done in left.values())
        parts = [name for name, folder in zip(("the model", "its twin"), self.noises, strict=False) if folder in left]
        if steerings:
            parts.append("the classifiers")
        plan = (
            f"Plan: {steps:,} steps, or {steps / len(self.data.batches):,.1f} passes over the texts. "
            f"Estimated time for {' and '.join(parts)}: {_duration(seconds)}"
            f", after {_duration(time.perf_counter() - began)} of reading and timing."
        )
        self.run.report(Progress(0, 0, seconds, None, plan))
        if self.deadline and steps < _FEW_STEPS:
            more = "more --minutes" + ("" if self.flags["preset"] == "small" else ", or --preset small")
            self.run.say(f"Warning: under {_FEW_STEPS} steps seldom learn any grammar. Consider {more}.")

    def _keeping_time(self, folder: Path, record: dict[str, Any], costs: Costs) -> Callable[[], None]:
        """Return a function to call after each step, which corrects the number of steps once to meet the deadline.

        A laptop slows as it warms up. The correction comes early, before the number has any effect on the rate.
        """
        began = time.perf_counter()
        planned = record["steps"]
        review = planned // _REVIEW_PARTS
        deadline = self.deadline
        self.deadline = None  # The twin must take as many steps as the model, so only the first run is corrected.

        def corrected(deadline: float) -> int:
            slowdown = (time.perf_counter() - began) / (costs.fitting(planned) * review / planned)
            fitting = replace(costs, slowdown=slowdown).steps_within(deadline - began)
            steps = max(fitting, round(_LEAST_KEPT * planned))
            worthwhile = abs(steps - planned) > _LEAST_CHANGE * planned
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
        """Give each denoiser its steering, if that was asked for. Only the main process does this."""
        if self.analyser and self.run.group.is_main:
            add_classifiers(self.run, list(self.noises), self.corpus, self.analyser, self._command(self.run.folder))
