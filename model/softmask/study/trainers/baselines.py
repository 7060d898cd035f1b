"""Training a left-to-right language model, or the guide that steers one: `softmask train --system`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from softmask.baselines.fudge import Discriminators
from softmask.baselines.pplm import attribute_loss
from softmask.baselines.records import Record, Records
from softmask.baselines.systems import SYSTEMS, Design, LeftToRight
from softmask.baselines.transformer import CausalTransformer
from softmask.controls.goal import Fields, Goal
from softmask.controls.tensors import encode_goals
from softmask.runtime.folders.common import DIFFUSION, WEIGHTS, find_model, system_in
from softmask.runtime.folders.left_to_right import StoredBaseline, read_baseline, write_baseline
from softmask.support.devices import seeded, send
from softmask.support.errors import InputError
from softmask.support.files import sha256_of
from softmask.text.corpus.reader import Corpus
from softmask.text.tokens import MAX_TOKENS
from softmask.text.vocabulary import Vocabulary
from softmask.training.batches import ExampleBatches
from softmask.training.data import split_numbers, vocabulary_of
from softmask.training.fit import fit
from softmask.training.labelled_texts import Example, examples_of, given_content
from softmask.training.labelling import held_out, labels_of
from softmask.training.loss_curve import write_curve
from softmask.training.optimizer import ADAM_BETAS, make_optimizers
from softmask.training.recipe import Recipe
from softmask.training.run_options import RunOptions
from softmask.training.time_budget import step_seconds
from softmask.training.trainer import Trainer, evaluating

# A field is copied if it has many values, and if nearly all of some random texts spell theirs exactly.
_MANY_VALUES = 10
_SPELLED = 0.9
_TEXTS_TO_TELL = 2000
# This share of the records loses fields. Most keep very few, so that a record of several still reads as whole.
_PARTIAL = 0.25
_FEW_FIELDS = (0, 1, 1, 1, 2, 2)
_RATE = 0.005
_WEIGHT_DECAY = 0.05
_ATTRIBUTE_RATE = 0.05
# The steps take this share of a run's time, and are timed for at most so many seconds.
_STEPS_SHARE = 0.85
_LONGEST_TRIAL = 10


@dataclass(frozen=True)
class BaselineOptions:
    """The keywords of `train` that a left-to-right system takes, apart from its budget."""

    system: str
    reverse: bool
    base: str | Path | None
    labels: str | Path | None
    batch_tokens: int | None
    min_count: int | None
    max_words: int | None

    def __post_init__(self) -> None:
        kind = SYSTEMS[self.system]
        takes = {
            "reverse": self.system == "lstm-seq2seq",
            "labels": self.system == "fudge",
            "base": bool(kind.strengths),
            "min_count": not kind.strengths,
            "max_words": not kind.strengths,
        }
        for name, taken in takes.items():
            if not taken and getattr(self, name) not in (None, False):
                raise InputError(f"{self.system} takes no --{name.replace('_', '-')}. Leave it out.")
        if kind.strengths and self.base is None:
            raise InputError(f"{self.system} steers a language model. Name one of --system transformer with --base.")
        if takes["labels"] and self.labels is None:
            raise InputError("fudge learns tags and phrases. Run `softmask label`, and give its file with --labels.")


def _copied(corpus: Corpus, vocabulary: Vocabulary) -> list[str]:
    """Return the fields whose values are copied into a text through a slot, as a venue's name is."""
    numbers = np.random.default_rng(0).permutation(len(corpus.texts))[:_TEXTS_TO_TELL].tolist()
    pairs = [(corpus.texts[number], corpus.record(number)) for number in numbers]
    copied = []
    for field, values in corpus.fields.items():
        if len(values) < _MANY_VALUES:
            continue
        coder = Records(vocabulary, corpus.fields, [field])
        spelled = [coder.slots[field] in coder.ids(text, record) for text, record in pairs if field in record]
        if spelled and fmean(spelled) >= _SPELLED:
            copied.append(field)
    return copied


def partial_record(record: Record, random: np.random.Generator) -> Record:
    """Return a record as it is, or now and then only some of its fields, as a user might ask for them."""
    if random.random() >= _PARTIAL:
        return record
    pairs = list(record.items())
    counts = (*_FEW_FIELDS, int(random.integers(len(record) + 1)))
    count = counts[random.integers(len(counts))]
    return dict(pairs[index] for index in random.permutation(len(pairs))[:count])


def _examples(corpus: Corpus, numbers: Sequence[int], design: Design) -> list[Example]:
    """Return the texts with these `numbers` and their records, without any value that only a dev file has."""
    examples = []
    for number in numbers:
        if len(corpus.texts[number]) <= MAX_TOKENS:
            pairs = corpus.record(number).items()
            content = {field: value for field, value in pairs if value in design.fields.get(field, ())}
            examples.append(Example(corpus.texts[number], Goal(content)))
    return examples


def _as_mentioned(examples: Sequence[Example], fields: Fields) -> list[Example]:
    """Return the examples with only the values that their texts mention."""
    return [Example(text, Goal(given_content(text, goal.content, fields))) for text, goal in examples]


def _base_of(options: BaselineOptions) -> tuple[StoredBaseline, str]:
    """Return the transformer that a guide is to steer, and the checksum of its weights."""
    folder = find_model(options.base or "")
    if system_in(folder) == DIFFUSION or (base := read_baseline(folder)).network.kind.network is not CausalTransformer:
        raise InputError(f"{options.base} has no transformer to steer. Train one with --system transformer.")
    return base, sha256_of(folder / WEIGHTS)


def _optimizers(system: str, trained: nn.Module) -> list[torch.optim.Optimizer]:
    """Return the optimisers of a system's `trained` network. A transformer gets those of the denoiser."""
    if system == "transformer":
        return make_optimizers(trained, Recipe().muon_rate, Recipe().adam_rate)
    rate = _ATTRIBUTE_RATE if system == "pplm" else _RATE
    decay = 0.0 if system == "pplm" else _WEIGHT_DECAY
    return [torch.optim.AdamW(trained.parameters(), rate, ADAM_BETAS, weight_decay=decay, fused=True)]


class BaselineRun:
    """A new left-to-right `model` together with its texts and its `trainer`."""

    def __init__(
        self, corpus: Corpus, dev: Corpus | None, options: BaselineOptions, seed: int, device: torch.device
    ) -> None:
        kind = SYSTEMS[options.system]
        kept, held = split_numbers(corpus, dev)
        if not corpus.fields and kind.controls == ("content",):
            raise InputError(f"{options.system} writes from a record, but {corpus.name} has no records or labels.")
        self.setup: dict[str, Any] = {"data": {"file": corpus.name, "sha256": corpus.sha256}}

        # 1. A system that steers takes its words and its sizes from the transformer that it steers.
        if kind.strengths:
            base, self.setup["base"] = _base_of(options)
            vocabulary = base.network.records.vocabulary
            statistics = base.statistics
            shape = base.network.design.shape
        else:
            vocabulary, statistics, _ = vocabulary_of(corpus, kept, options.min_count, options.max_words)
            shape = kind.shape

        # 2. Make the networks and the examples. Beside a guide, the language model is frozen.
        copied = _copied(corpus, vocabulary) if kind.conditional else []
        design = Design(options.system, shape, corpus.fields if kind.controls else {}, copied, options.reverse)
        with seeded(seed):
            network = LeftToRight(design, vocabulary).to(device)
        self._network = network
        self.model = StoredBaseline(network, statistics, kind.decoding, kind.strengths, {})
        parts = [_examples(corpus, kept, design), _examples(dev or corpus, held, design)]
        if network.guide:
            network.writer.load_state_dict(base.network.writer.state_dict())
            network.writer.requires_grad_(False)
            parts = self._truths(corpus, parts, options.labels)

        # 3. Make the batches and the trainer.
        tokens = options.batch_tokens or Recipe().batch_tokens
        trained = network.guide or network.writer
        examples, self._dev = (ExampleBatches(part, lambda one: len(one.tokens), tokens, seed) for part in parts)
        self.trainer = Trainer(trained, _optimizers(design.system, trained), examples, examples.loss(self._loss), seed)
        self.setup["data"]["texts"] = examples.texts
        recipe = {"batch_tokens": tokens, "words": len(vocabulary) - 1}
        self.setup["recipe"] = recipe | {"system": design.system, "reverse": design.reverse}

    def _truths(self, corpus: Corpus, parts: list[list[Example]], file: str | Path | None) -> list[list[Example]]:
        """Return a guide's training and dev examples. It learns what the texts say, and not what their records ask.

        With a `file` of labels, the examples are its texts, with their tags and trees.
        """
        if file is None:
            return [_as_mentioned(part, corpus.fields) for part in parts]
        labels = labels_of(corpus, file)
        self.setup["data"] |= labels.header
        return [*held_out(examples_of(labels, corpus, corpus.fields), file)]

    def _loss(self, batch: Sequence[Example], generator: torch.Generator) -> Tensor:
        """Return the loss of the network that is being trained, in nats a token."""
        network = self._network
        coder = network.records
        texts, goals = zip(*batch, strict=True)
        random = np.random.default_rng(generator.initial_seed())

        # A language model predicts the words. Only in training do its records lose fields.
        if not network.guide:
            records = [partial_record(goal.content, random) if network.training else goal.content for goal in goals]
            return network.nats(texts, records) / sum(len(text) + 1 for text in texts)

        # FUDGE's guide reads the words itself.
        rows = [[coder.end, *coder.vocabulary.encode(text), coder.end] for text in texts]
        ids = send(torch.tensor(rows), network.device)
        if isinstance(network.guide, Discriminators):
            return network.guide.loss(ids[:, 1:], goals, random)

        # PPLM's reads the transformer's states.
        reader = cast(CausalTransformer, network.writer.members[0])
        empty = reader.begin(coder.encode([{}] * len(ids), False, ids.device))
        hidden, _ = reader.read(reader.embed(ids[:, :-1]), empty)  # (batch, position, width)
        return attribute_loss(network.guide, hidden, encode_goals(goals, 1, network.inventory, ids.device).values)

    def dev_loss(self) -> float:
        """Return the loss on the held-out texts with their whole records, in nats a token."""
        with evaluating(self._network):
            return self._dev.mean(self._loss)


def train_baseline(
    run: RunOptions, corpus: Corpus, dev: Corpus | None, options: BaselineOptions, minutes: float
) -> Path:
    """Train a left-to-right system into the run's folder, and return that. Without steps, a new run takes `minutes`."""
    run.require_new_folder()
    run.say(*corpus.summary())
    baseline = BaselineRun(corpus, dev, options, run.seed, run.device)
    if not (run.steps or run.resume):  # The trial's steps would be the run's first, so they are taken by a spare one.
        spare = BaselineRun(corpus, dev, options, run.seed, run.device).trainer
        step = step_seconds(spare, min(_LONGEST_TRIAL, 2 * minutes))
        run = replace(run, steps=max(1, round(_STEPS_SHARE * 60 * minutes / step)))
    named = {name: Path(value).name for name in ("base", "labels") if (value := getattr(options, name))}
    flags = corpus.options | {"dev": dev and dev.name, "out": run.folder.resolve().name} | asdict(options) | named
    record = run.open(baseline.trainer, run.command("train", corpus.name, flags), baseline.setup)

    def write() -> None:
        """Make the folder a usable model, with the weights as they now are."""
        write_baseline(run.folder, replace(baseline.model, training=record))
        write_curve(run.folder, record)

    fit(run, baseline.trainer, record, baseline.dev_loss, write)
    write()
    return run.finished()
