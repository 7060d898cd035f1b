"""`softmask train-steering`: the classifiers and the prior, over a frozen denoiser."""

import hashlib
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from softmask.base.devices import choose_device, seeded, without_denormals
from softmask.base.errors import MAX_SEED, InputError, whole_number
from softmask.base.progress import Progress
from softmask.controls.tensors import Inventory
from softmask.steering.networks import PULLS, ROUNDING_PULLS, Steering
from softmask.syntax.labels import PHRASES, TAGS
from softmask.systems.folders import DEFAULT_MODEL, WEIGHTS, StoredModel, copy_model, find_model, read_model
from softmask.systems.steering_folder import write_steering
from softmask.text.corpus.reader import Corpus, as_corpus
from softmask.training.batches import numbered_batches
from softmask.training.checkpoint import CHECKPOINT
from softmask.training.examples import Example, examples_of, label_judges
from softmask.training.fitting import begin, command_line, fit, require_new_folder, resume_run
from softmask.training.labelling import Labels, held_out, read_labels
from softmask.training.loop import Trainer
from softmask.training.near_misses import Tamperer
from softmask.training.optimizer import make_optimizers
from softmask.training.steering_losses import joint_loss, sharpening_loss

DEFAULT_STEPS, BATCH_TOKENS = 2500, 1200
_LAYERS, _RATE = 3, 0.01


def sharpening_steps(steps: int) -> int:
    return -(-steps // 2)


@torch.no_grad()
def _start_from_counts(steering: Steering, model: StoredModel, examples: Sequence[Example]) -> None:
    prior, tags = steering.prior, steering.inventory.tags
    counts = np.full(prior.tag_bias.shape, 0.002)
    for example in examples:
        np.add.at(counts, ([tags.index(tag) for tag in example.truth.tags], example.ids), 1)
    prior.tag_bias.copy_(torch.from_numpy(np.log(counts / counts.sum(0))))
    for features in (prior.features, steering.classifier.features):
        features.copy_(model.diffusion.denoiser.features)


class SteeringRun:
    def __init__(self, model: StoredModel, corpus: Corpus, labels: Labels, seed: int, device: torch.device) -> None:
        self._model, self._header, self._seed = model, labels.header, seed
        judges = label_judges(corpus, model.vocabulary)
        inventory = Inventory(list(TAGS), list(PHRASES), corpus.fields, list(judges))
        examples = examples_of(labels, corpus, inventory, model.vocabulary)
        self._examples, self._dev = held_out(examples, f"The labels of {labels.header['file']}")
        diffusion = model.diffusion.to(device)
        with seeded(seed):
            shape = replace(diffusion.denoiser.shape, layers=_LAYERS, dropout=0.0)
            pulls = ROUNDING_PULLS if diffusion.variant.rounds else PULLS
            self.steering = Steering(model.vocabulary.words, inventory, shape, pulls, {}).to(device)
        self.steering.keep_judges(judges)
        _start_from_counts(self.steering, model, self._examples)
        batches = numbered_batches([len(example.ids) for example in self._examples], BATCH_TOKENS, seed)
        optimizers = make_optimizers(self.steering, _RATE, _RATE)
        self.trainer = Trainer(self.steering, optimizers, batches, partial(self._loss, self._examples), seed)

    def _loss(self, pool: Sequence[Example], numbers: Tensor, generator: torch.Generator) -> Tensor:
        batch = [pool[number] for number in numbers[:, 0].tolist()]
        return joint_loss(self._model.diffusion, self.steering, batch, generator)

    @torch.no_grad()
    def _dev_loss(self) -> float:
        batches = numbered_batches([len(example.ids) for example in self._dev], BATCH_TOKENS, 0).epoch(0)
        losses = [
            float(self._loss(self._dev, batch, torch.Generator().manual_seed(n))) for n, batch in enumerate(batches)
        ]
        return float(np.average(losses, weights=[batch.numel() for batch in batches]))

    def sharpener(self) -> Trainer:
        """For the short last stage of a run, which trains the classifier alone, on near misses too."""
        classifier, inventory = self.steering.classifier, self.steering.inventory
        tamper = (
            Tamperer(inventory.spoken, [example.tokens for example in self._examples]) if inventory.spoken else None
        )

        def loss(numbers: Tensor, generator: torch.Generator) -> Tensor:
            batch = [self._examples[number] for number in numbers[:, 0].tolist()]
            return sharpening_loss(self._model, classifier, inventory, tamper, batch, generator)

        optimizers = make_optimizers(classifier, _RATE / 2, _RATE / 2)
        return Trainer(classifier, optimizers, self.trainer.batches, loss, self._seed + 1)

    def finish(
        self,
        folder: Path,
        source: Path,
        command: str,
        steps: int | None,
        resume: bool,
        write: Callable[[], None],
        on_progress: Callable[[Progress], None],
    ) -> None:
        """Train on the model in `source`, with the checkpoint in `folder`."""
        inventory, denoiser = self.steering.inventory, hashlib.sha256((source / WEIGHTS).read_bytes()).hexdigest()
        data = self._header | {"texts": len(self._examples), "fields": list(inventory.fields)}
        setup = {"data": data, "denoiser": denoiser, "seed": self._seed}
        if resume:
            record = resume_run(folder, self.trainer, setup, steps)
        else:
            record = begin(folder, self.trainer, command, setup, steps or DEFAULT_STEPS)
        self.steering.record, steps = record, int(record["steps"])
        summary = [f"Training classifiers on {len(self._examples):,} texts, with {len(inventory.values):,} values."]
        if inventory.spoken:
            summary.append(f"Fields whose values the texts mention: {', '.join(inventory.spoken)}.")
        for field, judge in self.steering.judges(self._model.vocabulary).items():
            summary.append(f"{field} is a label. Its judge gets {judge.accuracy:.0%} of held-out texts right.")
        on_progress(Progress(record["step"], steps, float("nan"), None, "\n".join(summary)))
        fit(folder, self.trainer, record, self._dev_loss, write, on_progress)
        record["sharpening_steps"] = sharpening_steps(steps)
        on_progress(Progress(steps, steps, 0, record["dev_loss"][-1][1], "Sharpening the classifier."))
        deque(self.sharpener().run(0, record["sharpening_steps"]), maxlen=0)


@without_denormals()
def train_steering(
    file: str | Path | Corpus,
    labels: str | Path,
    out: str | Path,
    *,
    model: str | Path = DEFAULT_MODEL,
    steps: int | None = None,
    seed: int = 0,
    resume: bool = False,
    device: str = "auto",
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> Path:
    """Copy `model` into the new folder `out`, and train its steering on the `labels` that `label` gave `file`.

    Content fields come from the file's records or label columns. The denoiser doesn't change.
    """
    folder, source, target = Path(out), find_model(model), choose_device(device)
    seed = whole_number("The seed", seed, 0, MAX_SEED)
    steps = None if steps is None else whole_number("Steps", steps, 1, 10**8)
    if not resume:
        require_new_folder(folder)
    stored, corpus, labelled = read_model(source), as_corpus(file), read_labels(labels)
    if not labelled.belong_to(corpus):
        raise InputError(f"{labels} holds the labels of another corpus. Run `softmask label` on {corpus.name}.")
    run = SteeringRun(stored, corpus, labelled, seed, target)
    options = {**corpus.options, "labels": Path(labels).name, "model": source.name, "out": folder.name}
    command = command_line("train-steering", corpus.name, options | {"steps": steps or DEFAULT_STEPS, "seed": seed})

    def write() -> None:
        copy_model(source, folder)
        write_steering(folder, run.steering)

    run.finish(folder, source, command, steps, resume, write, on_progress)
    write()
    (folder / CHECKPOINT).unlink()
    return folder
