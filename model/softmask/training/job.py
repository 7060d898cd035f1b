"""The stages of `softmask train`, in order: what is left of them, how long they take, and each in turn."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from softmask.base.devices import describe_device
from softmask.base.errors import InputError
from softmask.base.progress import Progress
from softmask.diffusion.schedule import NOISES
from softmask.diffusion.variant import PLAIN
from softmask.syntax.analyser import Analyser
from softmask.systems.folders import CONFIG, TWIN, read_model
from softmask.text.corpus.reader import Corpus
from softmask.training.budget import Costs, denoiser_costs, with_classifiers
from softmask.training.checkpoint import CHECKPOINT, read_checkpoint
from softmask.training.classifiers import add_classifiers, lacking_classifiers
from softmask.training.data import TrainingData
from softmask.training.denoising import DenoiserRun
from softmask.training.distributed import Team
from softmask.training.fitting import begin, command_line, require_new_folder, require_same_run, resume_run
from softmask.training.recipe import Recipe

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
    return record | {"recipe": {"variant": asdict(PLAIN), **record.get("recipe", {})}}


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(2, seconds):.0f} seconds"
    return f"{seconds / 60:.1f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"


@dataclass
class Job:
    """`noises` has a folder for each denoiser. `options` are the command's flags, and `deadline` its budget's end."""

    corpus: Corpus
    data: TrainingData
    recipe: Recipe
    options: dict[str, Any]
    source: dict[str, Any]
    noises: dict[Path, str]
    analyser: Analyser | None
    device: torch.device
    team: Team
    on_progress: Callable[[Progress], None]
    steps: int | None
    deadline: float | None = None

    def say(self, *lines: str, seconds: float = float("nan")) -> None:
        self.on_progress(Progress(0, 0, seconds, None, "\n".join(lines)))

    def _recipe(self, folder: Path) -> Recipe:
        return replace(self.recipe, schedule=NOISES[self.noises[folder]])

    def _run(self, folder: Path) -> DenoiserRun:
        return DenoiserRun(self.data, self._recipe(folder), self.options["seed"], self.device, self.team)

    def _setup(self, folder: Path) -> dict[str, Any]:
        return {"data": self.source, "seed": self.options["seed"], "recipe": asdict(self._recipe(folder))}

    def _command(self, folder: Path) -> str:
        """The twin's own command trains it alone."""
        main = folder == next(iter(self.noises))
        own = {"steps": self.steps} | (
            {} if main else {"out": TWIN, "noise": self.noises[folder], "twin": False, "classifiers": False}
        )
        return command_line("train", self.corpus.name, self.options | own)

    def _steps_done(self, resume: bool) -> dict[Path, int | None]:
        """For each denoiser that is still to finish: the steps that it has taken, or None if it hasn't begun."""
        done: dict[Path, int | None] = {}
        for folder in self.noises:
            record = self.team.decide(partial(record_in, folder)) if resume else None
            if record is None:
                done[folder] = None
                continue
            require_same_run(folder, _with_variant(record), self._setup(folder), self.steps)
            self.steps = record["steps"]
            if self.team.decide((folder / CHECKPOINT).exists):
                done[folder] = record["step"]
        return done

    def _costs(self, denoisers: int, steerings: int, trial: float) -> Costs:
        spare, analyser = self._run(next(iter(self.noises))), self.analyser
        self.say(
            f"The {self.options['preset']} network has "
            f"{sum(weights.numel() for weights in spare.model.diffusion.parameters()) / 1e6:.2f}M parameters. "
            f"Timing it on the {describe_device(self.device)}"
            + (f", in {self.team.size} processes." if self.team.size > 1 else ".")
        )
        costs = denoiser_costs(spare, denoisers, trial, self.team)
        if not (analyser and steerings):
            return costs
        return self.team.decide(lambda: with_classifiers(costs, spare, self.corpus, analyser, steerings, trial))

    def plan(self, resume: bool, began: float, minutes: float) -> tuple[dict[Path, int | None], Costs | None]:
        """Settle the steps, and say how long they will take."""
        left = self._steps_done(resume)
        steerings = self.team.decide(lambda: len(lacking_classifiers(list(self.noises)))) if self.analyser else 0
        if not left and not steerings:
            self.say("The folder already has all that was asked for.")
            return left, None
        expected = 60 * minutes if self.steps is None else self.steps / 2
        costs = self._costs(len(left), steerings, min(_LONGEST_TRIAL, _TRIAL_SHARE * expected))
        if self.steps is None:
            self.deadline = max(began + 60 * minutes, time.perf_counter() + _LEAST_SHARE * 60 * minutes)
            seconds = self.deadline - time.perf_counter()
            self.steps = self.team.decide(lambda: costs.steps_within(seconds))
        seconds = costs.seconds(self.steps) - sum(costs.fitting(done or 0) for done in left.values())
        parts = [name for name, folder in zip(("the model", "its twin"), self.noises, strict=False) if folder in left]
        parts += ["the classifiers"] * bool(steerings)
        self.say(
            f"Plan: {self.steps:,} steps, or {self.steps / len(self.data.batches):,.1f} passes over the texts. "
            f"Estimated time for {' and '.join(parts)}: {_duration(seconds)}"
            f", after {_duration(time.perf_counter() - began)} of reading and timing.",
            seconds=seconds,
        )
        if self.deadline and self.steps < _FEW_STEPS:
            smaller = "" if self.options["preset"] == "small" else ", or --preset small"
            self.say(f"Warning: under {_FEW_STEPS} steps seldom learn any grammar. Consider more --minutes{smaller}.")
        return left, costs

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
                self.steps = record["steps"] = self.team.decide(lambda: corrected(deadline))
                record["command"] = self._command(folder)
                if self.steps != planned:
                    self.say(f"To keep to the time, the run will take {self.steps:,} steps.")

        return after_step

    def train_denoiser(self, folder: Path, begun: bool, costs: Costs) -> None:
        run, setup = self._run(folder), self._setup(folder)
        if begun:
            record = resume_run(folder, run.trainer, setup, self.steps, self.team)
        else:
            self.team.decide(lambda: require_new_folder(folder))
            record = begin(folder, run.trainer, self._command(folder), setup, self.steps or 1, self.team)
        news = f"Training with {self.noises[folder]} noise, from step {record['step']:,}."
        self.on_progress(Progress(record["step"], record["steps"], float("nan"), None, news))
        run.finish(folder, record, self.on_progress, self._keeping_time(folder, record, costs))

    def train_classifiers(self) -> None:
        folders = list(self.noises)
        if self.analyser and self.steps and self.team.leads:
            command, seed = self._command(folders[0]), self.options["seed"]
            add_classifiers(
                folders, self.corpus, self.analyser, command, self.steps, seed, self.device, self.on_progress
            )
