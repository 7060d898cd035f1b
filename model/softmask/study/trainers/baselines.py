"""`softmask train --system`: a left-to-right language model, or the guide that steers one."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from softmask.baselines.fudge import Discriminators
from softmask.baselines.pplm import attribute_loss
from softmask.baselines.records import Record, Records
from softmask.baselines.systems import SYSTEMS, Design, LeftToRight
from softmask.baselines.transformer import CausalTransformer
from softmask.controls.goal import Goal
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
from softmask.training.optimizer import make_optimizers
from softmask.training.recipe import Recipe
from softmask.training.run_options import RunOptions
from softmask.training.time_budget import step_seconds
from softmask.training.trainer import Trainer, evaluating

# A field is copied if it has many values, and nearly all texts spell theirs exactly.
_MANY_VALUES, _SPELLED, _TEXTS_TO_TELL = 10, 0.9, 2000
# This share of the records loses fields. Most keep very few, so that a record of several still reads as whole.
_PARTIAL = 0.25
_RATE, _ATTRIBUTE_RATE = 0.005, 0.05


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
        takes = {"reverse": self.system == "lstm-seq2seq", "labels": self.system == "fudge"}
        takes |= {"base": bool(kind.strengths)} | dict.fromkeys(("min_count", "max_words"), not kind.strengths)
        for name, taken in takes.items():
            if not taken and getattr(self, name) not in (None, False):
                raise InputError(f"{self.system} takes no --{name.replace('_', '-')}. Leave it out.")
        if kind.strengths and self.base is None:
            raise InputError(f"{self.system} steers a language model. Name one of --system transformer with --base.")
        if takes["labels"] and self.labels is None:
            raise InputError("fudge learns tags and phrases. Run `softmask label`, and give its file with --labels.")


def _copied(corpus: Corpus, vocabulary: Vocabulary) -> list[str]:
    numbers = np.random.default_rng(0).permutation(len(corpus.texts))[:_TEXTS_TO_TELL].tolist()
    pairs, copied = [(corpus.texts[number], corpus.record(number)) for number in numbers], []
    for field in (field for field, values in corpus.fields.items() if len(values) >= _MANY_VALUES):
        coder = Records(vocabulary, corpus.fields, [field])
        spelled = [coder.slots[field] in coder.ids(*pair) for pair in pairs if field in pair[1]]
        copied += [field] * (fmean(spelled or [0]) >= _SPELLED)
    return copied


def partial_record(record: Record, random: np.random.Generator) -> Record:
    if random.random() >= _PARTIAL:
        return record
    pairs, kept = list(record.items()), (0, 1, 1, 1, 2, 2, int(random.integers(len(record) + 1)))[random.integers(7)]
    return dict(pairs[index] for index in random.permutation(len(pairs))[:kept])


def _examples(corpus: Corpus, numbers: Sequence[int], design: Design) -> list[Example]:
    """A dev file may have values that the training texts lack. Those are left out."""
    records = ((corpus.texts[n], corpus.record(n).items()) for n in numbers if len(corpus.texts[n]) <= MAX_TOKENS)
    return [Example(text, Goal({f: v for f, v in pairs if v in design.fields.get(f, ())})) for text, pairs in records]


def _base_of(options: BaselineOptions) -> tuple[StoredBaseline, str]:
    folder = find_model(options.base or "")
    if system_in(folder) == DIFFUSION or (base := read_baseline(folder)).network.kind.network is not CausalTransformer:
        raise InputError(f"{options.base} has no transformer to steer. Train one with --system transformer.")
    return base, sha256_of(folder / WEIGHTS)


class BaselineRun:
    def __init__(
        self, corpus: Corpus, dev: Corpus | None, options: BaselineOptions, seed: int, device: torch.device
    ) -> None:
        kind, (kept, held) = SYSTEMS[options.system], split_numbers(corpus, dev)
        if not corpus.fields and kind.controls == ("content",):
            raise InputError(f"{options.system} writes from a record, but {corpus.name} has no records or labels.")
        self.setup: dict[str, Any] = {"data": {"file": corpus.name, "sha256": corpus.sha256}}
        if kind.strengths:
            base, self.setup["base"] = _base_of(options)
            vocabulary, statistics, shape = base.network.records.vocabulary, base.statistics, base.network.design.shape
        else:
            vocabulary, statistics, _ = vocabulary_of(corpus, kept, options.min_count, options.max_words)
            shape = kind.shape
        copied = _copied(corpus, vocabulary) if kind.conditional else []
        design = Design(options.system, shape, corpus.fields if kind.controls else {}, copied, options.reverse)
        with seeded(seed):
            self._network = network = LeftToRight(design, vocabulary).to(device)
        self.model = StoredBaseline(network, statistics, kind.decoding, kind.strengths, {})
        parts = [_examples(corpus, kept, design), _examples(dev or corpus, held, design)]
        if network.guide:
            network.writer.load_state_dict(base.network.writer.state_dict())
            network.writer.requires_grad_(False)
            parts = self._truths(corpus, parts, options.labels)
        tokens, trained = options.batch_tokens or Recipe().batch_tokens, network.guide or network.writer
        if kind.network is CausalTransformer and not network.guide:  # As the denoiser is.
            optimizers = make_optimizers(trained, Recipe().muon_rate, Recipe().adam_rate)
        else:
            rate, decay = (_ATTRIBUTE_RATE, 0.0) if options.system == "pplm" else (_RATE, 0.05)
            optimizers = [torch.optim.AdamW(trained.parameters(), rate, (0.9, 0.98), weight_decay=decay, fused=True)]
        examples, self._dev = (ExampleBatches(part, lambda one: len(one.tokens), tokens, seed) for part in parts)
        self.trainer = Trainer(trained, optimizers, examples, examples.loss(self._loss), seed)
        self.setup["data"]["texts"] = examples.texts
        recipe = {"batch_tokens": tokens, "words": len(vocabulary) - 1}
        self.setup["recipe"] = recipe | {"system": design.system, "reverse": design.reverse}

    def _truths(self, corpus: Corpus, parts: list[list[Example]], file: str | Path | None) -> list[list[Example]]:
        """A guide learns what the texts do say, and not what their records asked for."""
        fields = corpus.fields
        if file is None:
            return [[Example(text, Goal(given_content(text, g.content, fields))) for text, g in part] for part in parts]
        labels = labels_of(corpus, file)
        self.setup["data"] |= labels.header
        return [*held_out(examples_of(labels, corpus, fields), file)]

    def _loss(self, batch: Sequence[Example], generator: torch.Generator) -> Tensor:
        """In nats a token. The dev loss is of whole records."""
        network, (texts, goals), coder = self._network, zip(*batch, strict=True), self._network.records
        random = np.random.default_rng(generator.initial_seed())
        if not network.guide:
            records = [partial_record(goal.content, random) if network.training else goal.content for goal in goals]
            return network.nats(texts, records) / sum(len(text) + 1 for text in texts)
        rows = [[coder.end, *coder.vocabulary.encode(text), coder.end] for text in texts]
        ids = send(torch.tensor(rows), network.device)
        if isinstance(network.guide, Discriminators):
            return network.guide.loss(ids[:, 1:], goals, random)
        reader = cast(CausalTransformer, network.writer.members[0])
        empty = reader.begin(coder.encode([{}] * len(ids), False, ids.device))
        hidden = reader.read(reader.embed(ids[:, :-1]), empty)[0]
        return attribute_loss(network.guide, hidden, encode_goals(goals, 1, network.inventory, ids.device).values)

    def dev_loss(self) -> float:
        with evaluating(self._network):
            return self._dev.mean(self._loss)


def train_baseline(
    run: RunOptions, corpus: Corpus, dev: Corpus | None, options: BaselineOptions, minutes: float
) -> Path:
    run.require_new_folder()
    run.say(*corpus.summary())
    baseline = BaselineRun(corpus, dev, options, run.seed, run.device)
    if not (run.steps or run.resume):  # The trial's steps would be the run's first, so they are taken by a spare one.
        spare = BaselineRun(corpus, dev, options, run.seed, run.device).trainer
        run = replace(run, steps=max(1, round(0.85 * 60 * minutes / step_seconds(spare, min(10, 2 * minutes)))))
    named = {name: Path(value).name for name in ("base", "labels") if (value := getattr(options, name))}
    flags = corpus.options | {"dev": dev and dev.name, "out": run.folder.resolve().name} | asdict(options) | named
    record = run.open(baseline.trainer, run.command("train", corpus.name, flags), baseline.setup)

    def write() -> None:
        write_baseline(run.folder, replace(baseline.model, training=record))
        write_curve(run.folder, record)

    fit(run, baseline.trainer, record, baseline.dev_loss, write)
    write()
    return run.finished()
