"""`softmask train --base` and `--from`: an adapter that makes a pretrained masked LM a denoiser."""

import copy
import time
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from softmask.base.config import Json, reading_config
from softmask.base.devices import seeded
from softmask.base.errors import InputError
from softmask.base.files import sha256_of
from softmask.base.progress import news
from softmask.base.tensors import read_tensors
from softmask.diffusion.denoisers.masked_lm import Adapter, MaskedLM
from softmask.diffusion.mixed_noise import Text, mixed_loss
from softmask.diffusion.process import Diffusion
from softmask.diffusion.samplers.settings import SamplerSettings
from softmask.diffusion.schedule import Schedule
from softmask.systems.bases import load_base, precision_on
from softmask.systems.diffusion_folder import StoredModel, read_shape, unwanted_words, write_model
from softmask.systems.folders import ADAPTER_FORMAT, CONFIG, WEIGHTS, find_model
from softmask.text.corpus.reader import Corpus
from softmask.text.tokens import MAX_TOKENS
from softmask.text.vocabulary import Vocabulary
from softmask.training.batches import Examples
from softmask.training.budget import Costs, step_seconds, timed
from softmask.training.curve import write_curve
from softmask.training.data import split_numbers, vocabulary_of
from softmask.training.fitting import fit
from softmask.training.loop import Trainer
from softmask.training.optimizer import Rates
from softmask.training.runs import RunOptions

# Tuned for `english`, on its dev set.
SAMPLER = SamplerSettings(18, 1, 0.65, cooling=1, margin=10, rarity=0.25, revision=0, echo=2, persistence=0)
GAUSSIAN = replace(SAMPLER, pace=0.6, cooling=0.46, margin=7.4, rarity=0.35)
_BATCH_TOKENS, _DEV_TOKENS, _TRIAL_SECONDS = 500, 2200, 5
_LORA_RATE, _OTHER_RATE, _RATES = 7e-4, 5e-4, Rates(warmup=30, fall=0.6)
# This share of the texts is also seen with another one after it.
_PAIRS = 0.02
# In a corpus of more tokens, a word must be seen three times to be written.
_LARGE_CORPUS, _FEWEST_WORDS, _MOST_WORDS = 10**6, 6, 100_000


@dataclass(frozen=True)
class AdapterOptions:
    """The keywords of `train` that an adapter takes. It is new on a `base`, or goes on from the model `from_`."""

    base: str | Path | None
    from_: str | Path | None
    batch_tokens: int | None
    min_count: int | None
    max_words: int | None


def _texts(tokens: list[list[str]]) -> list[Text]:
    pairs = np.random.default_rng(0).integers(len(tokens), size=(round(_PAIRS * len(tokens)), 2))
    joined = (Text(tokens[first] + tokens[second], len(tokens[first]) - 1) for first, second in pairs)
    return [text for text in (*map(Text, tokens), *joined) if len(text.tokens) <= MAX_TOKENS]


def _origin(options: AdapterOptions) -> tuple[Adapter, Path | None]:
    if options.base and options.from_:
        raise InputError("Give --base for a new adapter, or --from to go on with one, but not both.")
    if not options.from_:
        return Adapter(str(options.base), ""), None
    if not isinstance(shape := read_shape(folder := find_model(options.from_)), Adapter):
        raise InputError(f"{folder.name} has no pretrained base, so it can't learn new words. Use --from english.")
    return shape, folder


class AdapterRun:
    def __init__(self, run: RunOptions, corpus: Corpus, dev: Corpus | None, options: AdapterOptions) -> None:
        (kept, held), (shape, parent) = split_numbers(corpus, dev), _origin(options)
        shape, base, pieces = load_base(shape, download=True)
        least = options.min_count or (3 if corpus.tokens > _LARGE_CORPUS else 1)
        seen, statistics, _ = vocabulary_of(corpus, kept, least, options.max_words or _MOST_WORDS)
        vocabulary = Vocabulary([*filter(pieces.is_whole, seen.words[1:])])
        share = sum(statistics.words[word].times for word in vocabulary.words[1:]) / statistics.tokens
        if len(vocabulary) < _FEWEST_WORDS:
            raise InputError(f"{shape.base} has hardly any word of {corpus.name} as one piece. Choose another --base.")
        run.say(f"It can write {len(vocabulary) - 1:,} words, or {share:.0%} of the text. It only reads the others.")
        with seeded(run.seed):
            denoiser = MaskedLM(vocabulary, statistics, shape, base, pieces, precision_on(run.device))
        model, tokens = Diffusion(denoiser, statistics, Schedule()), options.batch_tokens or _BATCH_TOKENS
        # Words that appear in one step can't agree, so four texts in five get a step for each.
        steps = max(SAMPLER.steps, int(np.quantile([len(corpus.texts[number]) for number in kept], 0.8)))
        self.model = StoredModel(
            model, statistics, replace(SAMPLER, steps=steps), {}, gaussian=replace(GAUSSIAN, steps=steps)
        )
        self.setup: Json = {"recipe": {"adapter": asdict(shape), "batch_tokens": tokens}}
        if parent:
            with reading_config(parent / CONFIG, ADAPTER_FORMAT) as config:
                model.load_state_dict(read_tensors(parent / WEIGHTS)[0])
                avoided, shunned = unwanted_words(config)
                self.model = replace(self.model, avoided=avoided, shunned=shunned)
                self.setup["from"] = {"sha256": sha256_of(parent / WEIGHTS), "training": config["training"]}
        else:
            denoiser.find_axes()
        model.to(run.device)

        def size(text: Text) -> int:
            return sum(len(pieces.of(word)) for word in text.tokens)

        self._examples = Examples(_texts([corpus.texts[number] for number in kept]), size, tokens, run.seed)
        checks = [Text((dev or corpus).texts[number]) for number in held]
        checks = checks[:: -(-sum(map(size, checks)) // _DEV_TOKENS)]
        self.dev_loss = partial(Examples(checks, size, tokens).mean, partial(mixed_loss, model))
        self._loss = run.group.shared(model, self._examples.loss(partial(mixed_loss, model, rows=run.group.rows)))
        data = {"file": corpus.name, "sha256": corpus.sha256}
        self.setup["data"] = data | {"texts": self._examples.texts, "words": len(vocabulary) - 1}

    def trainer(self, seed: int) -> Trainer:
        model, groups = self.model.diffusion, {_LORA_RATE: list[torch.Tensor](), _OTHER_RATE: []}
        for name, weights in model.named_parameters():
            groups[_LORA_RATE if name.endswith((".up", ".down.weight")) else _OTHER_RATE].append(weights)
        adam = partial(torch.optim.AdamW, betas=(0.9, 0.98), weight_decay=0, fused=True)
        return Trainer(
            model, [adam(some, rate) for rate, some in groups.items()], self._examples, self._loss, seed, _RATES
        )

    def steps_until(self, deadline: float, run: RunOptions) -> int:
        """Time a few steps and a dev check, and then undo them."""
        weights = copy.deepcopy(self.model.diffusion.state_dict())
        step, check = step_seconds(self.trainer(run.seed), _TRIAL_SECONDS, run.group), timed(self.dev_loss)
        self.model.diffusion.load_state_dict(weights)
        costs = Costs(denoisers=1, step=step, check=check, proofreader_step=0)
        return run.group.broadcast(lambda: costs.steps_within(deadline - time.perf_counter()))


def train_adapter(
    run: RunOptions, corpus: Corpus, dev: Corpus | None, options: AdapterOptions, deadline: float
) -> Path:
    adapter = AdapterRun(run, corpus, dev, options)
    if not (run.steps or run.resume):
        run = replace(run, steps=adapter.steps_until(deadline, run))
    flags = corpus.options | {"dev": dev and dev.name, "out": run.folder.resolve().name}
    flags |= {name.rstrip("_"): value for name, value in asdict(options).items()}
    trainer = adapter.trainer(run.seed)
    record = run.open(trainer, run.command("train", corpus.name, flags), adapter.setup)
    run.report(news(f"Training the adapter, from step {record['step']:,}.", record["step"], record["steps"]))

    def write() -> None:
        write_model(run.folder, replace(adapter.model, training=record))
        write_curve(run.folder, record)

    fit(run, trainer, record, adapter.dev_loss, write)
    run.group.broadcast(write)
    return run.group.broadcast(run.finished)
