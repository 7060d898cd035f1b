"""`softmask train`: from a corpus file to a model folder, with its twin and classifiers if they are asked for."""

import os
import time
from dataclasses import asdict, replace
from pathlib import Path

from softmask.baselines.systems import SYSTEMS
from softmask.core.orders import ORDERS
from softmask.core.schedule import NOISES
from softmask.diffusion.own_importance import Measure, checked_measure, stored_name
from softmask.diffusion.variant import STANDARD, Variant
from softmask.runtime.folders.common import DIFFUSION
from softmask.runtime.folders.diffusion import TWIN
from softmask.runtime.folders.paths import without_path
from softmask.study.trainers.baselines import BaselineOptions, train_baseline
from softmask.support.devices import without_denormals
from softmask.support.errors import InputError, number, one_of, whole_number
from softmask.support.progress import Report, ignore
from softmask.syntax.analyser import Analyser
from softmask.text.corpus.reader import Corpus, as_corpus
from softmask.training.adapter_run import AdapterOptions, train_adapter
from softmask.training.cached_latents import encode_corpus
from softmask.training.checkpoint import read_checkpoint
from softmask.training.data import prepare, read_dev, with_importance
from softmask.training.distributed import process_group
from softmask.training.folder_lock import alone_in_folder
from softmask.training.objective import L2, LOSSES
from softmask.training.recipe import PRESETS, preset_for
from softmask.training.run_options import run_options
from softmask.training.stages import Stages, record_in
from softmask.training.word_classes import word_classes

DEFAULT_MINUTES = 20


def _begun_with(folder: Path) -> list[str]:
    """The words of the command that began the run in `folder`, and --twin if one was added."""
    record = record_in(folder) or read_checkpoint(folder).record
    return str(record.get("command", "")).split() + ["--twin"] * (folder / TWIN).is_dir()


def _refuse(what: str, **options: object) -> None:
    for name in filter(options.get, options):
        raise InputError(f"{what} takes no --{name.rstrip('_')}. Leave it out.")


@without_denormals()
@alone_in_folder
def train(
    file: str | Path | Corpus,
    out: str | Path,
    *,
    dev: str | Path | None = None,
    system: str = DIFFUSION,
    reverse: bool = False,
    base: str | Path | None = None,
    from_: str | Path | None = None,
    labels: str | Path | None = None,
    noise: str = "soft-mask",
    loss: str | None = None,
    order: str = "importance",
    entropy: str = "surprisal",
    importance: Measure | None = None,
    encoder: str | None = None,
    preset: str | None = None,
    twin: bool = False,
    classifiers: bool = False,
    analyser: Analyser | None = None,
    min_count: int | None = None,
    max_words: int | None = None,
    batch_tokens: int | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    resume: bool = False,
    device: str = "auto",
    on_progress: Report = ignore,
) -> Path:
    """Train a model on the texts in `file`, and return its folder, `out`, which must be new or empty.

    `twin` adds a model with the other noise, and `classifiers` the steering, on labels by `analyser`. `minutes`
    is for all of it, and becomes a step count. With `resume`, the same call continues an interrupted run to the
    result of an unbroken one, or adds the twin or the classifiers to a finished model.

    `order` and `entropy` rank the words as in `importance`. The loss `l2` is Diffusion-LM's, and comes with its
    rounding. `encoder` names a masked language model whose frozen encodings are the latents. The keyword `importance`
    takes a function from a sentence's words to their scores, which then ranks the words in the place of `order`.

    `from_` fine-tunes a model that has a pretrained base, such as english. `base` makes a new one of any masked LM.

    Any `system` but diffusion writes left to right. lstm-seq2seq can read its record in `reverse`. fudge and pplm
    steer the transformer of the model `base`, and fudge needs `labels`.
    """
    began = time.perf_counter() - (file.seconds if isinstance(file, Corpus) else 0)
    if steps is not None and minutes is not None:
        raise InputError("Give the budget in steps or in minutes, not both.")
    run = run_options(out, steps, None, seed, resume, device, on_progress)
    budget = number("Minutes", DEFAULT_MINUTES if minutes is None else minutes, 0.01, 10**5)
    noises = {run.folder: one_of("The noise", noise, NOISES)}
    for name, value, choices in (("The loss", loss, LOSSES), ("The preset", preset, PRESETS)):
        if value is not None:
            one_of(name, value, choices)
    batch_tokens = None if batch_tokens is None else whole_number("Tokens a batch", batch_tokens, 64, 10**6)
    analyser = analyser or Analyser()
    variant = Variant(order, entropy, loss == L2, encoder)
    variant = replace(variant, encoder=encoder and without_path(encoder))
    if importance is not None:
        _refuse("Your own importance", order=order != STANDARD.order, entropy=entropy != STANDARD.entropy)
        variant = replace(variant, importance=stored_name(checked_measure(importance)))
    varied = {
        name: value for name, value in vars(variant).items() if name != "rounds" and value != vars(STANDARD)[name]
    }
    if one_of("The system", system, [DIFFUSION, *SYSTEMS]) != DIFFUSION:
        _refuse(f"The system {system}", noise=noise != "soft-mask", loss=loss, from_=from_, **varied)
        _refuse(f"The system {system}", preset=preset, twin=twin, classifiers=classifiers)
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise InputError(f"{system} trains in one process. Leave out torchrun.")
        options = BaselineOptions(system, reverse, base, labels, batch_tokens, min_count, max_words)
        corpus = as_corpus(file, run.least_texts)
        return train_baseline(run, corpus, read_dev(dev, corpus), options, budget)
    _refuse(f"The system {system}", reverse=reverse, labels=labels)

    least_texts = run.least_texts  # Only the first machine has the folder to read it from.
    with process_group(run.device) as group:
        run = replace(run, group=group, report=on_progress if group.is_main else ignore)
        run = replace(run, least_texts=group.broadcast(lambda: least_texts))
        run.require_new_folder()
        if base or from_:
            _refuse("An adapter", noise=noise != "soft-mask", loss=loss, **varied)
            _refuse("An adapter", preset=preset, twin=twin, classifiers=classifiers)
            adapter = AdapterOptions(base, from_, batch_tokens, min_count, max_words)
            corpus = as_corpus(file, run.least_texts)
            run.say(*corpus.summary(training=False))
            return train_adapter(run, corpus, read_dev(dev, corpus), adapter, began + 60 * budget)
        begun = group.broadcast(lambda: _begun_with(run.folder)) if resume else []
        twin, classifiers = twin or "--twin" in begun, classifiers or "--classifiers" in begun
        noises |= {run.folder / TWIN: "soft-mask" if noise == "gaussian" else "gaussian"} if twin else {}
        corpus = as_corpus(file, run.least_texts)
        dev_corpus = read_dev(dev, corpus)
        if group.broadcast(lambda: corpus.sha256) != corpus.sha256:
            raise InputError(f"{corpus.name} differs between the machines. Give each the same file.")
        run.say(*corpus.summary())
        recipe = PRESETS[preset := preset or preset_for(corpus.tokens)]
        objective = replace(recipe.objective, loss=loss or recipe.objective.loss)
        recipe = replace(recipe, objective=objective, variant=variant)
        recipe = replace(recipe, batch_tokens=batch_tokens, batch_texts=None) if batch_tokens else recipe
        data = prepare(corpus, dev_corpus, recipe, min_count, max_words, run.seed)
        if tagged := ORDERS[order].tagged:
            data = replace(data, classes=word_classes(corpus, data.vocabulary, analyser))
        if importance is not None:
            data = with_importance(data, importance)
        if encoder:
            encodings = encode_corpus(encoder, data.vocabulary, data.batches, run.device, run.report)
            data = replace(data, encodings=encodings)
            recipe = replace(recipe, architecture=replace(recipe.architecture, latent=encodings.size))
        flags = corpus.options | {"dev": dev_corpus and dev_corpus.name, "out": run.folder.resolve().name}
        flags |= {"noise": noise, "loss": objective.loss, "preset": preset, "batch_tokens": batch_tokens} | varied
        flags |= {"min_count": min_count, "max_words": max_words, "twin": twin, "classifiers": classifiers}
        flags |= asdict(analyser) if (classifiers or tagged) and analyser != Analyser() else {}
        run = replace(run, steps=run.steps or (recipe.steps if minutes is None and not resume else None))
        run.say(*data.notes)
        if classifiers and not corpus.english and "shipped" in asdict(analyser).values():
            run.say("Warning: the shipped tagger and parser know only English, so tags and trees will mean little.")
        job = Stages(run, corpus, data, recipe, flags, noises, analyser if classifiers else None)
        job.train_denoisers(began, budget)
    job.train_classifiers()
    return run.folder
