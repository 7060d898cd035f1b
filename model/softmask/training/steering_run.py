"""Training the classifier and the prior over a frozen denoiser: `softmask train-steering`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from softmask.controls.tensors import Inventory
from softmask.core.transformer import Architecture
from softmask.runtime.folders.common import DEFAULT_MODEL, WEIGHTS, find_model
from softmask.runtime.folders.diffusion import StoredModel, copy_model, read_model, write_steering
from softmask.steering.networks import Steering, step_sizes
from softmask.steering.prior import Prior
from softmask.support.devices import seeded, without_denormals
from softmask.support.files import sha256_of
from softmask.support.progress import Progress, Report, ignore, news
from softmask.syntax.labels import PHRASES, TAGS
from softmask.text.corpus.reader import Corpus, as_corpus
from softmask.text.importance import surprisals_of
from softmask.training.batches import ExampleBatches
from softmask.training.fit import fit
from softmask.training.folder_lock import alone_in_folder
from softmask.training.labelled_texts import Example, examples_of, label_judges
from softmask.training.labelling import Labels, held_out, labels_of
from softmask.training.near_misses import Tamperer
from softmask.training.optimizer import make_optimizers
from softmask.training.run_options import RunOptions, run_options
from softmask.training.steering_losses import joint_loss, ratio_loss, sharpening_loss
from softmask.training.trainer import Trainer

DEFAULT_STEPS = 2500
BATCH_TOKENS = 1200
_LAYERS = 3
_RATE = 0.01
# Every word counts as seen this often with every tag, so that no tag is impossible for it.
_SMOOTHING = 0.002
# Beside a ratio, it also counts as seen this often with no tag. A word that was never labelled then suits none.
_UNTAGGED = 0.5
# There, the classifier's features start as the denoiser's latents and as random numbers, at these scales.
_LATENT_SCALE = 0.5
_RANDOM_SCALE = 0.1
# An adapter has many words, and their features are most of the file.
_FOR_ADAPTERS = Architecture(width=96, layers=_LAYERS, heads=6, hidden=320)


def sharpening_steps(steps: int) -> int:
    """Return how many steps sharpen the classifier after a run of so many `steps`."""
    return math.ceil(steps / 2)


@torch.no_grad()
def _start_from_counts(steering: Steering, model: StoredModel, examples: Sequence[Example]) -> None:
    """Start the prior's bias for each tag from the examples' counts, and the words' features from the denoiser's."""
    prior = steering.prior
    tags = steering.inventory.tags
    counts = np.full(prior.tag_bias.shape, _SMOOTHING)  # (tag, words)
    for example in examples:
        ids = model.words.encode(example.tokens)
        np.add.at(counts, ([tags.index(tag) for tag in example.truth.tags], ids), 1)
    denoiser = model.diffusion.denoiser
    if isinstance(prior, Prior):
        prior.tag_bias.copy_(torch.from_numpy(np.log(counts / counts.sum(0))))
        for features in (prior.features, steering.classifier.features):
            features.copy_(denoiser.get_parameter("features"))
    else:
        prior.tag_bias.copy_(torch.from_numpy(np.log(counts / (counts.sum(0) + _UNTAGGED))))
        latents = denoiser.embeddings()[[*map(model.diffusion.alphabet.id_of, model.words.words)]]  # (words, latent)
        steering.classifier.features.mul_(_RANDOM_SCALE)
        steering.classifier.features[:, : latents.shape[1]] = _LATENT_SCALE * latents


def _length(example: Example) -> int:
    """Return the number of an example's tokens."""
    return len(example.tokens)


class SteeringRun:
    """New `steering` networks for a model, together with their labelled texts and their `trainer`."""

    def __init__(self, model: StoredModel, corpus: Corpus, labels: Labels, seed: int, device: torch.device) -> None:
        has_ratio = model.writing.prior == "ratio"
        self._has_ratio = has_ratio
        self._diffusion = model.diffusion.to(device)
        self._header = labels.header
        self._seed = seed

        # 1. Tell the labels from the fields that texts mention, and make the examples.
        judges = label_judges(corpus, model.words)
        inventory = Inventory(list(TAGS), list(PHRASES), corpus.fields, list(judges))
        examples = examples_of(labels, corpus, inventory.spoken)
        training, dev = held_out(examples, f"The labels of {labels.header['file']}")
        self._examples = ExampleBatches(training, _length, BATCH_TOKENS, seed)
        self._dev = ExampleBatches(dev, _length, BATCH_TOKENS, seed)

        # 2. Make the networks.
        shape = _FOR_ADAPTERS if has_ratio else replace(model.diffusion.denoiser.shape, layers=_LAYERS, dropout=0.0)
        sizes = step_sizes(model.diffusion.variant.rounds, has_ratio)
        with seeded(seed):
            self.steering = Steering(model.words, inventory, shape, sizes, has_ratio).to(device)
        self.steering.keep_judges(judges)
        _start_from_counts(self.steering, model, self._examples.items)

        # 3. Choose the loss that suits the prior.
        if has_ratio:
            surprisal = surprisals_of(model.words.words, model.statistics).to(device)
            self._loss = partial(ratio_loss, surprisal, self.steering)
        else:
            self._loss = partial(joint_loss, self._diffusion, self.steering)
        optimizers = make_optimizers(self.steering, _RATE, _RATE)
        self.trainer = Trainer(self.steering, optimizers, self._examples, self._examples.loss(self._loss), seed)

    def sharpener(self) -> Trainer:
        """Return the trainer of the run's short last stage, in which the classifier alone also meets near misses."""
        classifier = self.steering.classifier
        spoken = self.steering.inventory.spoken
        tamper = Tamperer(spoken, [example.tokens for example in self._examples.items]) if spoken else None
        loss = self._examples.loss(partial(sharpening_loss, self._diffusion, self.steering, tamper))
        optimizers = make_optimizers(classifier, _RATE / 2, _RATE / 2)
        return Trainer(classifier, optimizers, self._examples, loss, self._seed + 1)

    def finish(self, run: RunOptions, source: Path, command: str, write: Callable[[], None] = lambda: None) -> None:
        """Take the steps that are left, and then sharpen the classifier. `source` is the folder of the denoiser."""
        inventory = self.steering.inventory
        texts = self._examples.texts
        data = self._header | {"texts": texts, "fields": list(inventory.fields)}
        denoiser = {} if self._has_ratio else {"denoiser": sha256_of(source / WEIGHTS)}  # A ratio doesn't depend on it.
        record = run.open(self.trainer, command, {"data": data, **denoiser})
        self.steering.record = record
        steps = int(record["steps"])

        summary = [f"Training classifiers on {texts:,} texts, with {len(inventory.values):,} values."]
        if inventory.spoken:
            summary.append(f"Fields whose values the texts mention: {', '.join(inventory.spoken)}.")
        for field, judge in self.steering.judges().items():
            summary.append(f"{field} is a label. Its judge gets {judge.accuracy:.0%} of held-out texts right.")
        run.report(news("\n".join(summary), record["step"], steps))

        fit(run, self.trainer, record, partial(self._dev.mean, self._loss), write)
        if self._has_ratio:  # Sharpening would run the denoiser.
            return
        record["sharpening_steps"] = sharpening_steps(steps)
        run.report(Progress(steps, steps, 0, record["dev_loss"][-1][1], "Sharpening the classifier."))
        self.sharpener().run(record["sharpening_steps"])


@without_denormals()
@alone_in_folder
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
    on_progress: Report = ignore,
) -> Path:
    """Copy `model` into the new folder `out`, and train its steering on the `labels` that `label` gave `file`.

    Content fields come from the file's records or label columns. The denoiser doesn't change.
    """
    run = run_options(out, steps, DEFAULT_STEPS, seed, resume, device, on_progress)
    source = find_model(model)
    run.require_new_folder()
    stored = read_model(source)
    corpus = as_corpus(file)
    steering = SteeringRun(stored, corpus, labels_of(corpus, labels), run.seed, run.device)
    options = {**corpus.options, "labels": Path(labels).name, "model": source.name, "out": run.folder.name}

    def write() -> None:
        """Make the folder a usable model, with the steering as it now is."""
        copy_model(source, run.folder)
        write_steering(run.folder, steering.steering)

    steering.finish(run, source, run.command("train-steering", corpus.name, options), write)
    write()
    return run.finished()
