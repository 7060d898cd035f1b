"""Training an adapter, which makes a pretrained masked LM a denoiser: `softmask train --base` and `--from`."""

import copy
import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from softmask.core.masked_lm import Adapter, MaskedLM
from softmask.core.schedule import Schedule
from softmask.diffusion.pieces.alphabet import Lexicon
from softmask.diffusion.pieces.model import adapted_diffusion
from softmask.diffusion.settings import SamplerSettings, Writing
from softmask.migrations import migrate_weights
from softmask.runtime.folders.bases import load_base, precision_on
from softmask.runtime.folders.common import WEIGHTS, find_model, shipped_models
from softmask.runtime.folders.diffusion import StoredModel, read_config, write_model
from softmask.support.config import Json, reading
from softmask.support.devices import seeded
from softmask.support.errors import InputError
from softmask.support.files import sha256_of
from softmask.support.progress import news
from softmask.support.tensors import read_tensors
from softmask.text.corpus.reader import Corpus
from softmask.text.pieces import Pieces, Split, normal_text
from softmask.text.statistics import CorpusStatistics
from softmask.text.tokens import MAX_TEXT_TOKENS
from softmask.text.vocabulary import Vocabulary
from softmask.training.batches import ExampleBatches
from softmask.training.data import split_numbers, vocabulary_of
from softmask.training.distributed import ONE_PROCESS, ProcessGroup
from softmask.training.exercises import Passage, Setter, passages_of
from softmask.training.fit import fit
from softmask.training.loss_curve import write_curve
from softmask.training.mixed_noise import ExerciseNoise, Exercises, draw_exercise_noise, mixed_loss
from softmask.training.optimizer import ADAM_BETAS, Rates
from softmask.training.run_options import RunOptions
from softmask.training.time_budget import Costs, step_seconds, timed
from softmask.training.trainer import Trainer

# These were tuned for `english`, on its dev set.
SAMPLER = SamplerSettings(
    name="fading",
    steps=32,
    pace=1,
    temperature=0.69,
    cooling=1,
    margin=6,
    rarity=0.4,
    revision=0,
    echo=2,
    persistence=0,
    looks=3,
)
GAUSSIAN = replace(SAMPLER, name="ancestral", pace=0.6, cooling=0.44, margin=6.9, rarity=0.35)
_BATCH_TOKENS = 500
_TRIAL_SECONDS = 5
_LORA_RATE = 7e-4
_OTHER_RATE = 5e-4
_RATES = Rates(warmup=30, fall=0.6)
# A dev check reads about this many batches.
_DEV_BATCHES = 5
# A longer text is cut at the end of a sentence.
_MOST_PIECES = 400
# In a corpus of more tokens, a word must be seen three times to count as common.
_LARGE_CORPUS = 10**6
_FEWEST_WORDS = 6
_MOST_WORDS = 100_000
# Pieces that appear in one step can't agree. So the sampler gets a step for each piece in this share of the texts.
_COVERED_TEXTS = 0.8


@dataclass(frozen=True)
class AdapterOptions:
    """The keywords of `train` that an adapter takes."""

    base: str | Path | None  # The pretrained model that a new adapter is put on.
    from_: str | Path | None  # The model whose adapter is trained further.
    batch_tokens: int | None
    min_count: int | None
    max_words: int | None


def _origin(options: AdapterOptions, out: Path) -> tuple[Adapter, Path | None]:
    """Return the adapter's shape, and the folder of the model that it starts from, if there is one."""
    if options.base and options.from_:
        raise InputError("Give --base for a new adapter, or --from to go on with one, but not both.")
    if not options.from_:
        return Adapter(str(options.base), ""), None
    folder = find_model(options.from_)
    if folder.resolve() == out.resolve():  # A resumed `--from english --out english` finds itself by that name.
        if options.from_ not in shipped_models():
            raise InputError(f"--from and --out both name {out.name}. Give the new model a folder of its own.")
        folder = find_model(f"shipped:{options.from_}")
    shape = read_config(folder).architecture
    if not isinstance(shape, Adapter):
        raise InputError(f"{folder.name} has no pretrained base, so it can't learn new words. Use --from english.")
    return shape, folder


def _lexicon(
    corpus: Corpus, kept: list[int], splits: Sequence[Split], pieces: Pieces, options: AdapterOptions
) -> Lexicon:
    """Count the words and the pieces of the training texts. Nothing that only one text holds is listed."""
    least = options.min_count or (3 if corpus.tokens > _LARGE_CORPUS else 1)
    seen, word_counts, _ = vocabulary_of(corpus, kept, least, options.max_words or _MOST_WORDS)
    words = Vocabulary([word for word in seen.words[1:] if len(pieces.of(word)) == 1])
    spelled = ([pieces.spellings[piece] for piece in split.ids] for split in splits if split.ids)
    return Lexicon(words, word_counts, CorpusStatistics.count(spelled).shareable())


def _length(passage: Passage) -> int:
    """Return the number of a passage's pieces."""
    return len(passage.ids)


class AdapterRun:
    """An adapter together with its training and dev texts, ready to be trained."""

    def __init__(self, run: RunOptions, corpus: Corpus, dev: Corpus | None, options: AdapterOptions) -> None:
        kept, held = split_numbers(corpus, dev, MAX_TEXT_TOKENS)
        shape, parent = _origin(options, run.folder)
        shape, base, pieces = load_base(shape, download=True)
        tokens = options.batch_tokens or _BATCH_TOKENS
        self.setup: Json = {"recipe": {"adapter": asdict(shape), "batch_tokens": tokens}}

        # 1. Split the texts into pieces, and count them.
        texts = [normal_text(corpus.written[number]) for number in kept]
        splits = pieces.split_all(texts)
        lexicon = _lexicon(corpus, kept, splits, pieces, options)
        if len(lexicon.words) < _FEWEST_WORDS:
            raise InputError(f"{shape.base} has hardly any word of {corpus.name} as one piece. Choose another --base.")

        # 2. Make the network. It takes its parent's weights, and not its lists of unwanted words.
        with seeded(run.seed):
            model = adapted_diffusion(base, pieces, lexicon, shape, Schedule(), precision_on(run.device))
        assert isinstance(model.denoiser, MaskedLM)
        self._denoiser = model.denoiser
        if parent:
            with reading(parent / WEIGHTS):
                model.load_state_dict(migrate_weights(read_tensors(parent / WEIGHTS)[0], model))
            self.setup["from"] = {"sha256": sha256_of(parent / WEIGHTS), "training": read_config(parent).training}
        else:
            self._denoiser.find_axes()
        model.to(run.device)

        # 3. Choose how it will write.
        steps = max(SAMPLER.steps, 1 + int(np.quantile([len(split.ids) for split in splits], _COVERED_TEXTS)))
        steps = min(steps, model.schedule.horizon)
        samplers = {"soft-mask": replace(SAMPLER, steps=steps), "gaussian": replace(GAUSSIAN, steps=steps)}
        writing = Writing(samplers, selection="denoiser", prior="ratio", any_order=True)
        self.model = StoredModel(model, lexicon.word_counts, writing, {})

        # 4. Make batches of the training and the dev texts.
        self._setter = Setter(pieces)
        most_pieces = min(_MOST_PIECES, base.config.max_position_embeddings - 2)  # A start and an end token are added.
        self._examples = ExampleBatches(passages_of(texts, splits, most_pieces), _length, tokens, run.seed)
        if cut := sum(len(split.ids) > most_pieces for split in splits):
            run.say(
                f"Texts of over {most_pieces} pieces: {cut:,}. Only the sentences up to there are trained on. "
                "--sentences makes a text of each sentence."
            )
        dev_texts = [normal_text((dev or corpus).written[number]) for number in held]
        checks = passages_of(dev_texts, pieces.split_all(dev_texts), most_pieces)
        stride = math.ceil(sum(map(_length, checks)) / (_DEV_BATCHES * tokens))
        checks = checks[::stride]
        self.dev_loss = partial(ExampleBatches(checks, _length, tokens).mean, self.loss)
        self._loss = run.group.shared(model, self._examples.loss(partial(self.loss, group=run.group)))
        self.setup["data"] = {"file": corpus.name, "sha256": corpus.sha256, "passages": self._examples.texts}

    def loss(
        self, passages: Sequence[Passage], generator: torch.Generator, group: ProcessGroup = ONE_PROCESS
    ) -> Tensor:
        """Return the loss of some passages in nats a piece, or this process's part of it in a `group`."""
        exercises = self._setter(passages, generator.initial_seed())
        batch, length = exercises.pieces.shape
        noise = draw_exercise_noise(batch, length, self._denoiser.shape.latent, generator)
        model = self.model.diffusion

        shard = group.shard(batch)
        exercises = Exercises(*shard.of(exercises, model.device))
        noise = ExerciseNoise(*shard.of(noise, model.device))
        summed = mixed_loss(self._denoiser, model.ranker, exercises, noise)
        return shard.weight * summed / sum(map(_length, passages))

    def trainer(self, seed: int) -> Trainer:
        """Return the adapter's trainer. The low-rank matrices learn at one rate, and the other weights at another."""
        model = self.model.diffusion
        by_rate: dict[float, list[Tensor]] = {_LORA_RATE: [], _OTHER_RATE: []}
        for name, weights in model.named_parameters():
            is_low_rank = name.endswith((".up", ".down.weight"))
            by_rate[_LORA_RATE if is_low_rank else _OTHER_RATE].append(weights)
        optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(weights, rate, betas=ADAM_BETAS, weight_decay=0, fused=True)
            for rate, weights in by_rate.items()
        ]
        return Trainer(model, optimizers, self._examples, self._loss, seed, _RATES)

    def steps_until(self, deadline: float, run: RunOptions) -> int:
        """Return how many steps fit before the `deadline`. To find out, it times a few steps and then undoes them."""
        weights = copy.deepcopy(self.model.diffusion.state_dict())
        step = step_seconds(self.trainer(run.seed), _TRIAL_SECONDS, run.group)
        check = timed(self.dev_loss)
        self.model.diffusion.load_state_dict(weights)
        costs = Costs(denoisers=1, step=step, check=check, proofreader_step=0)
        return run.group.broadcast(lambda: costs.steps_within(deadline - time.perf_counter()))


def train_adapter(
    run: RunOptions, corpus: Corpus, dev: Corpus | None, options: AdapterOptions, deadline: float
) -> Path:
    """Train an adapter into the run's folder, and return that. A new run without steps lasts until the `deadline`."""
    adapter = AdapterRun(run, corpus, dev, options)
    if not (run.steps or run.resume):
        run = replace(run, steps=adapter.steps_until(deadline, run))
    flags = corpus.options | {"dev": dev and dev.name, "out": run.folder.resolve().name}
    flags |= {name.rstrip("_"): value for name, value in asdict(options).items()}
    trainer = adapter.trainer(run.seed)
    record = run.open(trainer, run.command("train", corpus.name, flags), adapter.setup)
    run.report(news(f"Training the adapter, from step {record['step']:,}.", record["step"], record["steps"]))

    def write() -> None:
        """Make the folder a usable model, with the weights as they now are."""
        write_model(run.folder, replace(adapter.model, training=record))
        write_curve(run.folder, record)

    fit(run, trainer, record, adapter.dev_loss, write)
    run.group.broadcast(write)
    return run.group.broadcast(run.finished)
