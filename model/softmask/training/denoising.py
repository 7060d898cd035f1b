"""One denoiser's run, from its first step to its proofreader."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from softmask.base.devices import mixed_precision, seeded, send
from softmask.base.progress import Progress
from softmask.controls.control import Outline
from softmask.diffusion.losses import Objective, held_out_loss, training_loss
from softmask.diffusion.process import Diffusion
from softmask.diffusion.sampler import settings_for
from softmask.systems.diffusion import Generation, Request
from softmask.systems.folders import WORDS, StoredModel, write_model, write_networks
from softmask.training.checkpoint import CHECKPOINT
from softmask.training.curve import write_curve
from softmask.training.data import TrainingData
from softmask.training.distributed import Team
from softmask.training.encodings import Encodings
from softmask.training.fitting import fit
from softmask.training.loop import Trainer
from softmask.training.optimizer import make_optimizers
from softmask.training.proofreading import proofreader_steps, train_proofreader
from softmask.training.recipe import Recipe

_SAMPLES, _OVERFITTED = 2, 1.1


class _Loss(nn.Module):
    """DistributedDataParallel expects one call for each backward pass, and the objective calls the denoiser twice."""

    def __init__(
        self,
        diffusion: Diffusion,
        objective: Objective,
        team: Team,
        precision: torch.dtype | None,
        encodings: Encodings | None,
    ) -> None:
        super().__init__()
        self.diffusion, self.objective, self.team, self.precision = diffusion, objective, team, precision
        self.encodings = encodings

    def forward(self, ids: Tensor, generator: torch.Generator) -> Tensor:
        device, rows = self.diffusion.device, self.team.rows
        encoded = self.encodings.latents(ids[rows], self.diffusion) if self.encodings else None
        with torch.autocast(device.type, self.precision, enabled=self.precision is not None):
            part = training_loss(self.diffusion, send(ids, device), self.objective, generator, None, rows, encoded)
        return part * self.team.size  # The parts add up to the batch's loss, but their gradients are averaged.


class DenoiserRun:
    def __init__(self, data: TrainingData, recipe: Recipe, seed: int, device: torch.device, team: Team) -> None:
        self._data, self._seed, self._team = data, seed, team
        with seeded(seed):
            diffusion = Diffusion(
                data.vocabulary, data.statistics, recipe.architecture, recipe.schedule, recipe.variant
            )
        if data.encodings:
            data.encodings.furnish(diffusion.denoiser)
        if data.classes is not None:
            diffusion.ranker.classes.copy_(data.classes)
        self.model = StoredModel(diffusion.to(device), data.vocabulary, data.statistics, settings_for(diffusion), {})
        precision = mixed_precision(device)
        loss = team.parallel(_Loss(diffusion, recipe.objective, team, precision, data.encodings))
        optimizers = make_optimizers(diffusion, recipe.muon_rate, recipe.adam_rate)
        scaler = torch.GradScaler(device.type, enabled=precision == torch.float16)
        self.trainer = Trainer(diffusion, optimizers, data.batches, loss, seed, recipe.rates, scaler)

    @contextmanager
    def _without_dropout(self) -> Iterator[None]:
        self.model.diffusion.eval()
        yield
        self.model.diffusion.train()

    def dev_loss(self) -> float:
        with self._without_dropout():
            return held_out_loss(self.model.diffusion, self._data.dev.epoch(0))

    def samples(self) -> tuple[str, ...]:
        request = Request(_SAMPLES, self._seed, 1, self.model.sampler, "none", 1, False)
        with self._without_dropout():
            return tuple(sample.text for _, sample in Generation(self.model, None).run([Outline()], request))

    def finish(
        self,
        folder: Path,
        record: dict[str, Any],
        on_progress: Callable[[Progress], None],
        after_step: Callable[[], None],
    ) -> None:
        model = replace(self.model, training=record)

        def write() -> None:
            (write_networks if (folder / WORDS).exists() else write_model)(folder, model)
            write_curve(folder, record)

        def report(progress: Progress) -> None:
            on_progress(replace(progress, samples=self.samples()) if progress.message else progress)

        def proofread() -> None:
            steps, losses = record["steps"], record["dev_loss"]
            best_step, best = min(losses, key=lambda check: check[1])
            message = "Training the proofreader."
            if losses[-1][1] > _OVERFITTED * best:
                message = (
                    f"Warning: the dev loss was lowest at step {best_step:,}, and then rose. The model is learning "
                    f"its texts by heart: a shorter run or more text would help.\n{message}"
                )
            on_progress(Progress(steps, steps, 0, losses[-1][1], message))
            record["proofreader_steps"] = proofreader_steps(steps)
            proofreader = train_proofreader(model, self._data.batches, record["proofreader_steps"], self._seed)
            write_curve(folder, record)
            write_model(folder, replace(model, proofreader=proofreader))
            (folder / CHECKPOINT).unlink()

        fit(folder, self.trainer, record, self.dev_loss, write, report, self._team, after_step)
        self._team.decide(proofread)
