"""`softmask train --system`: a left-to-right language model, or the guide that steers one."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from softmask.autoregressive.fudge import Discriminators
from softmask.autoregressive.likelihood import surprisals
from softmask.autoregressive.pplm import attribute_loss
from softmask.autoregressive.records import Record, Records
from softmask.autoregressive.systems import SYSTEMS, Design, LeftToRight
from softmask.autoregressive.transformer import Transformer
from softmask.base.devices import seeded, send
from softmask.base.errors import InputError
from softmask.base.progress import Progress
from softmask.controls.goal import Goal
from softmask.controls.tensors import encode_goals
from softmask.systems.folders import DIFFUSION, WEIGHTS, find_model, system_in
from softmask.systems.left_to_right_folder import StoredBaseline, read_baseline, write_baseline
from softmask.text.corpus.reader import Corpus
from softmask.text.tokens import MAX_TOKENS
from softmask.text.vocabulary import Vocabulary
from softmask.training.batches import numbered_batches
from softmask.training.budget import step_seconds
from softmask.training.checkpoint import CHECKPOINT
from softmask.training.curve import write_curve
from softmask.training.data import split_numbers, vocabulary_of
from softmask.training.examples import examples_of, given_content
from softmask.training.fitting import begin, command_line, fit, require_new_folder, resume_run
from softmask.training.labelling import held_out, read_labels
from softmask.training.loop import Trainer
from softmask.training.optimizer import make_optimizers
from softmask.training.recipe import Recipe

# A field is copied if it has many values, and nearly all texts spell theirs exactly.
_MANY_VALUES, _SPELLED, _TEXTS_TO_TELL = 10, 0.9, 2000
# This share of the records loses fields. Most keep very few, so that a record of several still reads as whole.
_PARTIAL = 0.25
_RATE, _ATTRIBUTE_RATE = 0.005, 0.05
# A text, and its record or what is true of it.
Example = tuple[list[str], Goal]


@dataclass(frozen=True)
class Options:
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
        }
        takes |= {"base": bool(kind.strengths)} | dict.fromkeys(("min_count", "max_words"), not kind.strengths)
        for name, taken in takes.items():
            if not taken and getattr(self, name) not in (None, False):
                raise InputError(f"{self.system} takes no --{name.replace('_', '-')}. Leave it out.")
        if kind.strengths and self.base is None:
            raise InputError(
                f"{self.system} steers a language model. Train one with --system transformer, and name it with --base."
            )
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
    return [
        (corpus.texts[number], Goal({f: v for f, v in corpus.record(number).items() if v in design.fields.get(f, ())}))
        for number in numbers
        if len(corpus.texts[number]) <= MAX_TOKENS
    ]


def _base_of(options: Options) -> tuple[StoredBaseline, str]:
    folder = find_model(options.base or "")
    if system_in(folder) == DIFFUSION or (base := read_baseline(folder)).network.kind.network is not Transformer:
        raise InputError(f"{options.base} has no transformer to steer. Train one with --system transformer.")
    return base, hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest()


class BaselineRun:
    def __init__(self, corpus: Corpus, dev: Corpus | None, options: Options, seed: int, device: torch.device) -> None:
        kind, (kept, held) = SYSTEMS[options.system], split_numbers(corpus, dev)
        if not corpus.fields and kind.controls == ("content",):
            raise InputError(
                f"{options.system} writes from a record, but {corpus.name} has no records or label columns."
            )
        self.setup: dict[str, Any] = {"data": {"file": corpus.name, "sha256": corpus.sha256}, "seed": seed}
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
        self._examples, self._dev = _examples(corpus, kept, design), _examples(dev or corpus, held, design)
        if network.guide:
            network.writer.load_state_dict(base.network.writer.state_dict())
            network.writer.requires_grad_(False)
            self._examples, self._dev = self._truths(corpus, options.labels)
        tokens, trained = options.batch_tokens or Recipe().batch_tokens, network.guide or network.writer
        if kind.network is Transformer and not network.guide:  # As the denoiser is.
            optimizers = make_optimizers(trained, Recipe().muon_rate, Recipe().adam_rate)
        else:
            rate, decay = (_ATTRIBUTE_RATE, 0.0) if options.system == "pplm" else (_RATE, 0.05)
            optimizers = [torch.optim.AdamW(trained.parameters(), rate, (0.9, 0.98), weight_decay=decay, fused=True)]
        batches = numbered_batches([len(text) for text, _ in self._examples], tokens, seed)
        self.trainer = Trainer(trained, optimizers, batches, self._training_loss, seed)
        self.setup["data"]["texts"] = len(self._examples)
        self.setup["recipe"] = {"batch_tokens": tokens, "words": len(vocabulary) - 1} | {
            name: asdict(design)[name] for name in ("system", "reverse")
        }

    def _truths(self, corpus: Corpus, file: str | Path | None) -> tuple[list[Example], list[Example]]:
        """A guide learns what the texts do say, and not what their records asked for."""
        network = self._network
        if file is None:
            said = [
                [(text, Goal(given_content(text, goal.content, corpus.fields))) for text, goal in part]
                for part in (self._examples, self._dev)
            ]
            return said[0], said[1]
        labels = read_labels(file)
        if not labels.belong_to(corpus):
            raise InputError(f"{file} holds the labels of another corpus. Run `softmask label` on {corpus.name}.")
        self.setup["data"] |= labels.header
        return held_out(
            [
                (one.tokens, one.truth)
                for one in examples_of(labels, corpus, network.inventory, network.records.vocabulary)
            ],
            file,
        )

    def _loss(self, batch: Sequence[Example], random: np.random.Generator | None) -> Tensor:
        """In nats a token. Without `random`, it is the dev loss, of whole records."""
        network, (texts, goals) = self._network, zip(*batch, strict=True)
        if not network.guide:
            records = [partial_record(goal.content, random) if random else goal.content for goal in goals]
            return surprisals(network, texts, records) / sum(len(text) + 1 for text in texts)
        coder = network.records
        ids = send(
            torch.tensor([[coder.end, *coder.vocabulary.encode(text), coder.end] for text in texts]), network.device
        )
        if isinstance(network.guide, Discriminators):
            return network.guide.loss(ids[:, 1:], goals, random or np.random.default_rng(0))
        reader = cast(Transformer, network.writer.members[0])
        empty = reader.begin(coder.encode([{}] * len(ids), False, ids.device))
        hidden = reader.read(reader.embed(ids[:, :-1]), empty)[0]
        return attribute_loss(network.guide, hidden, encode_goals(goals, 1, network.inventory, ids.device).values)

    def _training_loss(self, numbers: Tensor, generator: torch.Generator) -> Tensor:
        batch = [self._examples[number] for number in numbers[:, 0].tolist()]
        return self._loss(batch, np.random.default_rng(generator.initial_seed()))

    @torch.no_grad()
    def dev_loss(self) -> float:
        self._network.eval()
        batches = numbered_batches([len(text) for text, _ in self._dev], Recipe().batch_tokens, 0).epoch(0)
        losses = torch.stack(
            [self._loss([self._dev[number] for number in batch[:, 0].tolist()], None) for batch in batches]
        )
        self._network.train()
        return float(np.average(losses.tolist(), weights=[batch.numel() for batch in batches]))


def train_baseline(
    corpus: Corpus,
    dev: Corpus | None,
    folder: Path,
    options: Options,
    steps: int | None,
    minutes: float,
    seed: int,
    resume: bool,
    device: torch.device,
    on_progress: Callable[[Progress], None],
) -> None:
    if not resume:
        require_new_folder(folder)
    on_progress(Progress(0, 0, float("nan"), None, "\n".join(corpus.summary())))
    run = BaselineRun(corpus, dev, options, seed, device)
    if resume:
        record = resume_run(folder, run.trainer, run.setup, steps)
    else:
        if steps is None:  # The trial's steps would be the run's first, so they are taken by a spare one.
            spare = BaselineRun(corpus, dev, options, seed, device).trainer
            steps = max(1, round(0.85 * 60 * minutes / step_seconds(spare, min(10, 2 * minutes))))
        named = {name: Path(value).name for name in ("base", "labels") if (value := getattr(options, name))}
        flags = corpus.options | {"dev": dev and dev.name, "out": folder.resolve().name} | asdict(options) | named
        flags |= {"steps": steps, "seed": seed}
        record = begin(folder, run.trainer, command_line("train", corpus.name, flags), run.setup, steps)

    def write() -> None:
        write_baseline(folder, replace(run.model, training=record))
        write_curve(folder, record)

    fit(folder, run.trainer, record, run.dev_loss, write, on_progress)
    write()
    (folder / CHECKPOINT).unlink()
