"""`softmask train-steering`: the classifiers and the prior, over a frozen denoiser."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from softmask.controls.content import read_pairs
from softmask.devices import choose_device, seeded, without_denormals
from softmask.errors import MAX_SEED, InputError, whole_number
from softmask.goal import Fields, Goal
from softmask.steering.goals import Inventory
from softmask.steering.networks import PULLS, Steering, write_steering
from softmask.storage import DEFAULT_MODEL, WEIGHTS, StoredModel, find_model, read_model, write_model
from softmask.syntax.labels import PHRASES, TAGS
from softmask.text.corpus import Corpus, read_corpus
from softmask.text.mentions import Reading
from softmask.training.batches import Batches, numbered_batches
from softmask.training.checkpoint import CHECKPOINT
from softmask.training.fitting import begin, command_line, fit, require_new_folder, resume_run
from softmask.training.labelling import Labels, held_out, read_labels
from softmask.training.loop import Trainer
from softmask.training.near_misses import Tamperer
from softmask.training.optimizer import make_optimizers
from softmask.training.progress import Progress
from softmask.training.steering_losses import Example, joint_loss, sharpening_loss

DEFAULT_STEPS = 2500
_LAYERS, _BATCH_TOKENS, _RATE = 3, 1200, 0.01
_MAX_VALUES = 2000


def _records(corpus: Corpus) -> list[dict[str, str]]:
    records = []
    for number, record in enumerate(corpus.records or [""] * len(corpus.texts), start=1):
        try:
            records.append(dict(read_pairs(record)))
        except InputError as error:
            raise InputError(f"{corpus.name}, the mr of text {number}: {error}") from error
    return records


def _fields(records: Sequence[dict[str, str]]) -> Fields:
    found = defaultdict(set)
    for record in records:
        for field, value in record.items():
            found[field].add(value)
    if (count := sum(map(len, found.values()))) > _MAX_VALUES:
        raise InputError(f"The mr column has {count:,} different values; the limit is {_MAX_VALUES:,}. Drop a field.")
    return {field: sorted(values) for field, values in found.items()}


def _examples(labels: Labels, records: Sequence[dict[str, str]], fields: Fields, model: StoredModel) -> list[Example]:
    """Writers often leave out a value or put it in other words, so a text has only those that it does mention."""
    examples = []
    for number, text in labels.texts.items():
        reading = Reading(text.tokens, fields)
        content = {field: value for field, value in records[number].items() if not reading.mention(field, value).fault}
        examples.append(
            Example(text.tokens, model.vocabulary.encode(text.tokens), Goal(content, tuple(text.tags), text.tree))
        )
    return examples


@torch.no_grad()
def _start_from_counts(steering: Steering, model: StoredModel, examples: Sequence[Example]) -> None:
    prior, tags = steering.prior, steering.inventory.tags
    counts = np.full(prior.tag_bias.shape, 0.002)
    for example in examples:
        np.add.at(counts, ([tags.index(tag) for tag in example.truth.tags], example.ids), 1)
    prior.tag_bias.copy_(torch.from_numpy(np.log(counts / counts.sum(0))))
    for features in (prior.features, steering.classifier.features):
        features.copy_(model.diffusion.denoiser.features)


def _sharpen(model: StoredModel, steering: Steering, examples: Sequence[Example], batches: Batches, seed: int) -> None:
    """The short last stage of a run, which trains the classifier alone, on near misses too."""
    classifier, inventory = steering.classifier, steering.inventory
    tamper = Tamperer(inventory.fields, [example.tokens for example in examples]) if inventory.values else None

    def loss(numbers: Tensor, generator: torch.Generator) -> Tensor:
        batch = [examples[number] for number in numbers[:, 0].tolist()]
        return sharpening_loss(model, classifier, inventory, tamper, batch, generator)

    trainer = Trainer(classifier, make_optimizers(classifier, _RATE / 2, _RATE / 2), batches, loss, seed + 1)
    deque(trainer.run(0, steering.record["sharpening_steps"]), maxlen=0)


@without_denormals()
def train_steering(
    file: str | Path,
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

    Content fields come from the file's `mr` column, if it has one. The denoiser doesn't change.
    """
    folder, source, target = Path(out), find_model(model), choose_device(device)
    seed = whole_number("The seed", seed, 0, MAX_SEED)
    steps = None if steps is None else whole_number("Steps", steps, 1, 10**8)
    if not resume:
        require_new_folder(folder)
    stored, corpus, labelled = read_model(source), read_corpus(file), read_labels(labels)
    if labelled.header["sha256"] != corpus.sha256 or not set(labelled.texts) <= set(range(len(corpus.texts))):
        raise InputError(f"{labels} holds the labels of another corpus. Run `softmask label` on {corpus.name}.")
    records = _records(corpus)
    inventory = Inventory(list(TAGS), list(PHRASES), _fields(records))
    examples, dev = held_out(_examples(labelled, records, inventory.fields, stored), labels)
    diffusion = stored.diffusion.to(target)
    with seeded(seed):
        shape = replace(diffusion.denoiser.shape, layers=_LAYERS)
        steering = Steering(stored.vocabulary.words, inventory, shape, PULLS, {}).to(target)
    _start_from_counts(steering, stored, examples)

    def loss(pool: Sequence[Example], numbers: Tensor, generator: torch.Generator) -> Tensor:
        return joint_loss(diffusion, steering, [pool[number] for number in numbers[:, 0].tolist()], generator)

    @torch.no_grad()
    def dev_loss() -> float:
        batches = numbered_batches([len(example.ids) for example in dev], _BATCH_TOKENS, 0).epoch(0)
        losses = [float(loss(dev, batch, torch.Generator().manual_seed(n))) for n, batch in enumerate(batches)]
        return float(np.average(losses, weights=[batch.numel() for batch in batches]))

    batches = numbered_batches([len(example.ids) for example in examples], _BATCH_TOKENS, seed)
    optimizers = make_optimizers(steering, _RATE, _RATE)
    trainer = Trainer(steering, optimizers, batches, lambda numbers, chance: loss(examples, numbers, chance), seed)
    denoiser = hashlib.sha256((source / WEIGHTS).read_bytes()).hexdigest()
    setup = {"data": labelled.header | {"texts": len(examples)}, "denoiser": denoiser, "seed": seed}
    if resume:
        steering.record = resume_run(folder, trainer, setup, steps)
    else:
        steps = steps or DEFAULT_STEPS
        options = {"--labels": Path(labels).name, "--model": source.name, "--out": folder.name}
        command = command_line("train-steering", corpus.name, options | {"--steps": steps, "--seed": seed})
        steering.record = begin(folder, trainer, command, setup, steps)
    write_model(folder, stored)
    summary = f"{len(examples):,} texts, {len(inventory.values):,} values of {len(inventory.fields)} fields."
    on_progress(Progress(steering.record["step"], steering.record["steps"], float("nan"), None, summary))
    fit(folder, trainer, steering.record, dev_loss, lambda: write_steering(folder, steering), on_progress)
    steps = steering.record["steps"]
    steering.record["sharpening_steps"] = -(-steps // 2)
    on_progress(Progress(steps, steps, 0, steering.record["dev_loss"][-1][1], "Sharpening the classifier."))
    _sharpen(stored, steering, examples, batches, seed)
    write_steering(folder, steering)
    (folder / CHECKPOINT).unlink()
    return folder
