"""`softmask train`: from a corpus file to a model folder."""

import copy
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from softmask.devices import choose_device, describe_device, seeded, without_denormals
from softmask.diffusion.denoiser import Architecture
from softmask.diffusion.losses import LOSSES, Objective, held_out_loss, training_loss
from softmask.diffusion.process import Diffusion
from softmask.diffusion.sampler import SamplerSettings
from softmask.diffusion.schedule import NOISES, Schedule
from softmask.errors import MAX_SEED, InputError, number, one_of, whole_number
from softmask.storage import StoredModel, write_model
from softmask.text.corpus import Corpus, read_corpus
from softmask.text.statistics import CorpusStatistics
from softmask.text.tokens import MAX_TOKENS
from softmask.text.vocabulary import Vocabulary
from softmask.training.batches import Batches
from softmask.training.checkpoint import CHECKPOINT
from softmask.training.fitting import begin, command_line, fit, require_new_folder, resume_run
from softmask.training.loop import Trainer
from softmask.training.optimizer import make_optimizers
from softmask.training.progress import Progress
from softmask.training.proofreading import proofreader_steps, train_proofreader

DEFAULT_MINUTES = 20
_MIN_TEXTS, _MAX_DEV_TEXTS = 20, 1000


@dataclass(frozen=True)
class Recipe:
    """Everything but the data, the seed and the budget. The defaults made the shipped models."""

    schedule: Schedule = field(default_factory=Schedule)
    architecture: Architecture = field(default_factory=Architecture)
    objective: Objective = field(default_factory=Objective)
    min_count: int = 5
    batch_tokens: int = 1600
    muon_rate: float = 0.012
    adam_rate: float = 0.012


def _split(corpus: Corpus, dev: Corpus | None) -> tuple[list[list[str]], list[list[str]]]:
    """Training and dev texts. Without a dev file, a twentieth of the corpus is held out."""
    usable = sum(len(text) <= MAX_TOKENS for text in corpus.texts)
    if usable < _MIN_TEXTS:
        raise InputError(
            f"{corpus.name} has {usable} texts of at most {MAX_TOKENS} tokens; training needs {_MIN_TEXTS}. "
            "Put one sentence on each line."
        )
    source = dev or corpus
    fitting = [index for index, text in enumerate(source.texts) if len(text) <= MAX_TOKENS]
    if not fitting:
        raise InputError(f"{source.name} has no text of at most {MAX_TOKENS} tokens.")
    size = min(_MAX_DEV_TEXTS, len(fitting) if dev else len(fitting) // 20)
    held = set(np.random.default_rng(0).choice(fitting, size, replace=False).tolist())
    kept = [text for index, text in enumerate(corpus.texts) if dev or index not in held]
    return kept, [source.texts[index] for index in sorted(held)]


def _trainer(diffusion: Diffusion, batches: Batches, recipe: Recipe, seed: int) -> Trainer:
    return Trainer(
        diffusion,
        make_optimizers(diffusion, recipe.muon_rate, recipe.adam_rate),
        batches,
        lambda ids, generator: training_loss(diffusion, ids.to(diffusion.device), recipe.objective, generator),
        seed,
    )


def _steps_within(minutes: float, spare: Trainer) -> int:
    """Time some steps of a copy of the network. The first one warms up, and doesn't count."""
    steps = spare.run(0, 10**6)
    next(steps)
    began, taken = time.perf_counter(), 0
    while taken < 2 or time.perf_counter() - began < min(10, 3 * minutes):
        next(steps)
        taken += 1
    return max(1, round(60 * minutes * taken / (time.perf_counter() - began)))


@without_denormals()
def train(
    file: str | Path,
    out: str | Path,
    *,
    dev: str | Path | None = None,
    noise: str = "soft-mask",
    loss: str = "plain",
    steps: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    resume: bool = False,
    device: str = "auto",
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> Path:
    """Train a model on the texts in `file`, and return its folder, `out`, which must be new or empty.

    `minutes` is turned into a step count before the run starts. With `resume`, the same call continues
    an interrupted run to the result of an unbroken one.
    """
    folder = Path(out)
    seed = whole_number("The seed", seed, 0, MAX_SEED)
    if steps is not None and minutes is not None:
        raise InputError("Give the budget in steps or in minutes, not both.")
    steps = None if steps is None else whole_number("Steps", steps, 1, 10**8)
    minutes = number("Minutes", DEFAULT_MINUTES if minutes is None else minutes, 0.01, 10**5)
    recipe = Recipe(NOISES[one_of("The noise", noise, NOISES)], objective=Objective(one_of("The loss", loss, LOSSES)))
    target = choose_device(device)
    if not resume:
        require_new_folder(folder)

    corpus, dev_corpus = read_corpus(file), None if dev is None else read_corpus(dev)
    texts, dev_texts = _split(corpus, dev_corpus)
    statistics = CorpusStatistics.count(texts)
    vocabulary = Vocabulary.frequent(statistics, recipe.min_count)
    if len(vocabulary) < 3:
        raise InputError(f"{corpus.name} has under 2 words that occur {recipe.min_count} times. Give it more text.")
    fitting = [vocabulary.encode(text) for text in texts if len(text) <= MAX_TOKENS]
    batches = Batches(fitting, recipe.batch_tokens, seed)
    dev_batches = Batches(map(vocabulary.encode, dev_texts), recipe.batch_tokens, 0).epoch(0)
    with seeded(seed):
        diffusion = Diffusion(vocabulary, statistics, recipe.architecture, recipe.schedule).to(target)
    trainer = _trainer(diffusion, batches, recipe, seed)

    data = {"file": corpus.name, "sha256": corpus.sha256, "texts": len(fitting)}
    setup = {"data": data, "seed": seed, "recipe": asdict(recipe)}
    if resume:
        record = resume_run(folder, trainer, setup, steps)
    else:
        steps = steps or _steps_within(minutes, _trainer(copy.deepcopy(diffusion), batches, recipe, seed))
        options = {"--dev": dev_corpus and dev_corpus.name, "--out": folder.name, "--noise": noise, "--loss": loss}
        command = command_line("train", corpus.name, {**options, "--steps": steps, "--seed": seed})
        record = begin(folder, trainer, command, setup, steps)

    summary = (
        f"{corpus.name}: {len(fitting):,} texts to train on ({len(texts) - len(fitting):,} left out for having over "
        f"{MAX_TOKENS} tokens), {len(dev_texts):,} dev texts, {len(vocabulary) - 1:,} words. "
        f"{record['steps']:,} steps on the {describe_device(target)}."
    )
    on_progress(Progress(record["step"], record["steps"], float("nan"), None, summary))
    model = StoredModel(diffusion, vocabulary, statistics, SamplerSettings(), record)
    dev_loss = partial(held_out_loss, diffusion, dev_batches)
    fit(folder, trainer, record, dev_loss, partial(write_model, folder, model), on_progress)

    record["proofreader_steps"] = proofreader_steps(record["steps"])
    on_progress(Progress(record["steps"], record["steps"], 0, record["dev_loss"][-1][1], "Training the proofreader."))
    proofreader = train_proofreader(model, batches, record["proofreader_steps"], seed)
    write_model(folder, replace(model, proofreader=proofreader))
    (folder / CHECKPOINT).unlink()
    return folder
