"""Training one small denoiser, from its first step to its proofreader."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor

from softmask.controls.control import Outline
from softmask.diffusion.functions import FunctionError
from softmask.diffusion.model import small_diffusion
from softmask.diffusion.proofreader import Proofreader
from softmask.runtime.folders.diffusion import StoredModel, write_model
from softmask.runtime.systems.diffusion import DiffusionSystem
from softmask.support.config import Json
from softmask.support.devices import mixed_precision, seeded
from softmask.support.progress import Progress
from softmask.training.data import TrainingData
from softmask.training.distributed import ProcessGroup
from softmask.training.fit import fit
from softmask.training.loss_curve import write_curve
from softmask.training.objective import Lesson, draw_lesson, held_out_loss, summed_loss
from softmask.training.optimizer import make_optimizers
from softmask.training.proofreader_run import proofreader_steps, proofreader_trainer
from softmask.training.recipe import Recipe
from softmask.training.run_options import RunOptions
from softmask.training.trainer import Trainer, evaluating

# So many texts are sampled at each dev check, for the user to look at.
_SAMPLES = 2
# A model whose last dev loss is this many times its lowest has learned its texts by heart.
_OVERFITTED = 1.1


class DenoiserRun:
    """A new small denoiser together with its data and its `trainer`."""

    def __init__(
        self, data: TrainingData, recipe: Recipe, seed: int, device: torch.device, group: ProcessGroup
    ) -> None:
        with seeded(seed):
            parts = (recipe.architecture, recipe.schedule, recipe.variant)
            model = small_diffusion(data.vocabulary, data.statistics, *parts)
        if data.encodings:
            data.encodings.furnish(model.denoiser)
        if data.classes is not None:
            model.ranker.classes.copy_(data.classes)
        if data.importance and data.word_scores is not None:
            model.word_scores.copy_(data.word_scores)
            model.rank_by(data.importance)
        self._data = data
        self.model = StoredModel(model.to(device), data.statistics, recipe.writing, {})
        precision = mixed_precision(device)

        def loss(ids: Tensor, generator: torch.Generator) -> Tensor:
            """Return this process's part of a batch's mean loss."""
            whole = draw_lesson(model, ids, recipe.objective, generator)
            shard = group.shard(len(ids))
            mine = Lesson(*shard.of(whole, device))
            encoded = data.encodings.latents(ids[shard.rows], model) if data.encodings else None
            with torch.autocast(device.type, precision, enabled=precision is not None):
                return shard.weight * summed_loss(model, mine, recipe.objective.loss, encodings=encoded) / whole.tokens

        optimizers = make_optimizers(model, recipe.muon_rate, recipe.adam_rate)
        scaler = torch.GradScaler(device.type, enabled=precision == torch.float16)
        self.trainer = Trainer(model, optimizers, data.batches, group.shared(model, loss), seed, recipe.rates, scaler)

    def dev_loss(self) -> float:
        """Return the cross-entropy on the held-out texts, in nats a token."""
        with evaluating(self.model.diffusion):
            return held_out_loss(self.model.diffusion, self._data.dev.epoch(0))

    def samples(self) -> tuple[str, ...]:
        """Return a few texts that the model writes with its present weights."""
        system = DiffusionSystem("", self.model)
        with evaluating(self.model.diffusion):
            results = system.run([Outline()], system.request(n=_SAMPLES, seed=self.trainer.seed))
            return tuple(sample.text for _, sample in results)

    def finish(self, run: RunOptions, record: Json, after_step: Callable[[], None]) -> None:
        """Take the steps that are left, train the proofreader, and leave a finished model in the run's folder."""

        def write(proofreader: Proofreader | None = None) -> None:
            """Make the folder a usable model, with the weights as they now are."""
            write_curve(run.folder, record)
            write_model(run.folder, replace(self.model, training=record, proofreader=proofreader))

        def report(progress: Progress) -> None:
            """Pass the progress on, with some samples at each dev check."""
            run.report(replace(progress, samples=self.samples()) if progress.message else progress)

        def proofread() -> None:
            """Warn if the model has overfitted, and then train its proofreader and end the run."""
            steps = record["steps"]
            losses = record["dev_loss"]
            best_step, best = min(losses, key=lambda check: check[1])
            if losses[-1][1] > _OVERFITTED * best:
                run.say(
                    f"Warning: the dev loss was lowest at step {best_step:,}, and then rose. The model is learning "
                    "its texts by heart: a shorter run or more text would help."
                )
            run.report(Progress(steps, steps, 0, losses[-1][1], "Training the proofreader."))
            record["proofreader_steps"] = proofreader_steps(steps)
            trainer = proofreader_trainer(self.model, self._data.batches, run.seed)
            trainer.run(record["proofreader_steps"])
            write(cast(Proofreader, trainer.network))
            run.finished()

        try:
            fit(replace(run, report=report), self.trainer, record, self.dev_loss, write, after_step)
        except FunctionError as error:
            raise error.during(f"at step {record['step'] + 1:,} of training") from error.__cause__
        run.group.broadcast(proofread)
