"""`softmask train-steering`: the classifiers and the prior, over a frozen denoiser."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from softmask.controls.content import read_pairs
from softmask.devices import choose_device, seeded, without_denormals
from softmask.diffusion.losses import Objective, training_loss
from softmask.diffusion.process import Diffusion
from softmask.errors import MAX_SEED, InputError, whole_number
from softmask.goal import Fields, Goal
from softmask.steering.goals import Inventory, encode_goals
from softmask.steering.networks import PULLS, Steering, write_steering
from softmask.steering.prior import Briefing
from softmask.storage import DEFAULT_MODEL, WEIGHTS, StoredModel, find_model, read_model, write_model
from softmask.syntax.labels import PHRASES, TAGS
from softmask.text.corpus import Corpus, read_corpus
from softmask.text.mentions import Reading
from softmask.training.batches import numbered_batches
from softmask.training.checkpoint import CHECKPOINT
from softmask.training.fitting import begin, command_line, fit, require_new_folder, resume_run
from softmask.training.labelling import Labels, held_out, read_labels
from softmask.training.loop import Trainer
from softmask.training.optimizer import make_optimizers
from softmask.training.progress import Progress

DEFAULT_STEPS = 2500
_LAYERS, _BATCH_TOKENS, _RATE = 3, 1200, 0.01
_MAX_VALUES = 2000
# Each control's share of the prior's examples. The rest get each control by the toss of a coin.
_SHARES = {"tags": 0.07, "tree": 0.26, "spans": 0.19, "content": 0.36}
# The classifier also judges finished candidates, so this share of its examples is clean.
_CLEAN = 0.3


@dataclass(frozen=True)
class Example:
    """A text's ids, and everything that is true of it as a goal."""

    ids: list[int]
    truth: Goal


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
        examples.append(Example(model.vocabulary.encode(text.tokens), Goal(content, tuple(text.tags), text.tree)))
    return examples


def _part_of(truth: Goal, random: np.random.Generator) -> Goal:
    """Some of what is true of a text, as a user might ask for it."""
    chosen = random.choice(len(_SHARES) + 1, p=[*_SHARES.values(), 1 - sum(_SHARES.values())])
    tags, tree, spans, content = (random.random(4) < 0.5) if chosen == len(_SHARES) else np.arange(4) == chosen
    phrases = truth.tree.spans if truth.tree and spans else ()
    pairs = list(truth.content.items()) if content else []
    kept = dict(
        pairs[index] for index in random.permutation(len(pairs))[: random.choice([1, 2, 4, len(pairs), len(pairs)])]
    )
    some = tuple(phrases[index] for index in random.permutation(len(phrases))[: random.choice([1, 1, 2, 4])])
    return Goal(kept, truth.tags if tags else (), truth.tree if tree else None, some)


def _loss(diffusion: Diffusion, steering: Steering, examples: Sequence[Example], generator: torch.Generator) -> Tensor:
    """The prior's denoising loss plus the classifier's, on the same noisy latents. Both are in nats a token."""
    device, inventory, classifier = diffusion.device, steering.inventory, steering.classifier
    ids = torch.tensor([example.ids for example in examples], device=device)
    random = np.random.default_rng(generator.initial_seed())
    truths = encode_goals([example.truth for example in examples], ids.shape[1], inventory, device)
    asked = encode_goals([_part_of(example.truth, random) for example in examples], ids.shape[1], inventory, device)
    briefing = steering.prior.brief(asked)
    seen: list[Tensor] = []

    def predict(latents: Tensor, t: Tensor, given: Tensor, valid: Tensor) -> Tensor:
        prediction = diffusion.read(latents, t, given, valid)
        seen.append(prediction.logits)
        logits: Tensor = steering.prior(prediction, valid, Briefing(*(part[: len(t)] for part in briefing)))
        return logits

    denoising = training_loss(diffusion, ids, Objective(blanks=0.1), generator, predict)
    probabilities, clean = seen[0].softmax(-1), torch.from_numpy(random.random(len(ids)) < _CLEAN).to(device)
    probabilities[clean] = functional.one_hot(ids[clean], probabilities.shape[-1]).float()
    valid = torch.ones_like(ids, dtype=torch.bool)
    state = classifier(classifier.embed(probabilities), valid)
    likelihoods = classifier.likelihoods(state, valid, truths)
    values = functional.binary_cross_entropy_with_logits(
        classifier.value_logits(state, valid), truths.values, reduction="sum"
    )
    return denoising + (values - likelihoods["pos"].sum() - likelihoods["tree"].sum()) / ids.numel() / 2


@torch.no_grad()
def _start_from_counts(steering: Steering, model: StoredModel, examples: Sequence[Example]) -> None:
    prior, tags = steering.prior, steering.inventory.tags
    counts = np.full(prior.tag_bias.shape, 0.002)
    for example in examples:
        np.add.at(counts, ([tags.index(tag) for tag in example.truth.tags], example.ids), 1)
    prior.tag_bias.copy_(torch.from_numpy(np.log(counts / counts.sum(0))))
    for features in (prior.features, steering.classifier.features):
        features.copy_(model.diffusion.denoiser.features)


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
        return _loss(diffusion, steering, [pool[number] for number in numbers[:, 0].tolist()], generator)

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
    write_steering(folder, steering)
    (folder / CHECKPOINT).unlink()
    return folder
