"""`softmask train`: from a corpus file to a model folder, with its twin and classifiers if they are asked for."""

import os
import shlex
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from softmask.autoregressive.systems import SYSTEMS
from softmask.base.devices import choose_device, without_denormals
from softmask.base.errors import MAX_SEED, InputError, number, one_of, whole_number
from softmask.base.progress import Progress
from softmask.diffusion.losses import L2, LOSSES
from softmask.diffusion.schedule import NOISES
from softmask.diffusion.variant import PLAIN, Variant
from softmask.syntax.analyser import Analyser
from softmask.systems.folders import DIFFUSION, TWIN
from softmask.text.corpus.reader import Corpus, as_corpus
from softmask.text.importance import BY_TAG
from softmask.training.baselines import Options, train_baseline
from softmask.training.budget import MAX_STEPS
from softmask.training.checkpoint import read_checkpoint
from softmask.training.data import prepare, read_dev
from softmask.training.distributed import assembled
from softmask.training.encodings import encode_corpus
from softmask.training.fitting import flags, require_new_folder
from softmask.training.job import Job, record_in
from softmask.training.recipe import PRESETS, preset_for
from softmask.training.word_classes import word_classes

DEFAULT_MINUTES = 20


def _begun_with(folder: Path) -> list[str]:
    """The words of the command that began the run in `folder`, and --twin if one was added."""
    record = record_in(folder) or read_checkpoint(folder).record
    return str(record.get("command", "")).split() + ["--twin"] * (folder / TWIN).is_dir()


@without_denormals()
def train(
    file: str | Path | Corpus,
    out: str | Path,
    *,
    dev: str | Path | None = None,
    system: str = DIFFUSION,
    reverse: bool = False,
    base: str | Path | None = None,
    labels: str | Path | None = None,
    noise: str = "soft-mask",
    loss: str | None = None,
    order: str = "both",
    entropy: str = "surprisal",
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
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> Path:
    """Train a model on the texts in `file`, and return its folder, `out`, which must be new or empty.

    `twin` adds a model with the other noise, and `classifiers` the steering, on labels by `analyser`. `minutes`
    is for all of it, and becomes a step count. With `resume`, the same call continues an interrupted run to the
    result of an unbroken one, or adds the twin or the classifiers to a finished model.

    `order` and `entropy` rank the words as in `importance`. The loss `l2` is Diffusion-LM's, and comes with its
    rounding. `encoder` names a masked language model whose frozen encodings are the latents.

    Any `system` but diffusion writes left to right. lstm-seq2seq can read its record in `reverse`. fudge and pplm
    steer the transformer of the model `base`, and fudge needs `labels`.
    """
    began = time.perf_counter() - (file.seconds if isinstance(file, Corpus) else 0)
    folder, seed = Path(out).expanduser(), whole_number("The seed", seed, 0, MAX_SEED)
    if steps is not None and minutes is not None:
        raise InputError("Give the budget in steps or in minutes, not both.")
    steps = None if steps is None else whole_number("Steps", steps, 1, MAX_STEPS)
    budget = number("Minutes", DEFAULT_MINUTES if minutes is None else minutes, 0.01, 10**5)
    noises = {folder: one_of("The noise", noise, NOISES)}
    for name, value, choices in (("The loss", loss, LOSSES), ("The preset", preset, PRESETS)):
        if value is not None:
            one_of(name, value, choices)
    batch_tokens = None if batch_tokens is None else whole_number("Tokens a batch", batch_tokens, 64, 10**6)
    analyser, variant = analyser or Analyser(), Variant(order, entropy, loss == L2, encoder)
    target = choose_device(device)
    left_to_right = {"reverse": reverse, "base": base, "labels": labels}
    diffusing = {
        "noise": noise != "soft-mask",
        "loss": loss,
        "order": order != PLAIN.order,
        "entropy": entropy != PLAIN.entropy,
    }
    diffusing |= {"encoder": encoder, "preset": preset, "twin": twin, "classifiers": classifiers}
    for name, given in (
        left_to_right if one_of("The system", system, [DIFFUSION, *SYSTEMS]) == DIFFUSION else diffusing
    ).items():
        if given:
            raise InputError(f"The system {system} takes no --{name}. Leave it out, or choose another --system.")
    if system != DIFFUSION:
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise InputError(f"{system} trains in one process. Leave out torchrun.")
        chosen, corpus = (
            Options(system, reverse, base, labels, batch_tokens, min_count, max_words),
            as_corpus(file),
        )
        train_baseline(
            corpus,
            None if dev is None else read_dev(dev, corpus),
            folder,
            chosen,
            steps,
            budget,
            seed,
            resume,
            target,
            on_progress,
        )
        return folder

    with assembled(target) as team:
        begun = team.decide(lambda: _begun_with(folder) if resume else require_new_folder(folder)) or []
        twin, classifiers = twin or "--twin" in begun, classifiers or "--classifiers" in begun
        noises |= {folder / TWIN: "soft-mask" if noise == "gaussian" else "gaussian"} if twin else {}
        corpus = as_corpus(file)
        dev_corpus = None if dev is None else read_dev(dev, corpus)
        if team.decide(lambda: corpus.sha256) != corpus.sha256:
            raise InputError(f"{corpus.name} differs between the machines. Give each the same file.")
        report = on_progress if team.leads else lambda progress: None
        report(Progress(0, 0, float("nan"), None, "\n".join(corpus.summary())))
        preset = preset or preset_for(corpus.tokens)
        recipe = PRESETS[preset]
        recipe = replace(
            recipe, objective=replace(recipe.objective, loss=loss or recipe.objective.loss), variant=variant
        )
        recipe = replace(recipe, batch_tokens=batch_tokens, batch_texts=None) if batch_tokens else recipe
        data = prepare(corpus, dev_corpus, recipe, min_count, max_words, seed)
        if order == BY_TAG:
            data = replace(data, classes=word_classes(corpus, data.vocabulary, analyser))
        if encoder:
            data = replace(
                data, encodings=(found := encode_corpus(encoder, data.vocabulary, data.batches, target, report))
            )
            recipe = replace(recipe, architecture=replace(recipe.architecture, latent=found.size))
        options = {
            **corpus.options,
            **{"dev": dev_corpus and dev_corpus.name, "out": folder.resolve().name, "noise": noise},
            **{"loss": recipe.objective.loss, "preset": preset, "batch_tokens": batch_tokens},
            **{
                name: value
                for name in ("order", "entropy", "encoder")
                if (value := getattr(variant, name)) != getattr(PLAIN, name)
            },
            **{"min_count": min_count, "max_words": max_words, "twin": twin, "classifiers": classifiers},
            **(asdict(analyser) if (classifiers or order == BY_TAG) and analyser != Analyser() else {}),
            **{"steps": None, "seed": seed},
        }
        source = {"file": corpus.name, "sha256": corpus.sha256, "texts": data.batches.texts}
        # The fields matter to the classifiers alone, so they may be chosen when those are added.
        source |= {"reading": shlex.join(flags(corpus.options | {"fields": None})), "words": len(data.vocabulary) - 1}
        steps = steps or (recipe.steps if minutes is None and not resume else None)
        job = Job(
            corpus,
            data,
            recipe,
            options,
            source,
            noises,
            analyser if classifiers else None,
            target,
            team,
            report,
            steps,
        )
        job.say(*data.notes)
        if classifiers and not corpus.english and "shipped" in asdict(analyser).values():
            job.say("Warning: the shipped tagger and parser know only English, so tags and trees will mean little.")
        left, costs = job.plan(resume, began, budget)
        if costs:
            for unfinished, done in left.items():
                job.train_denoiser(unfinished, done is not None, costs)
    job.train_classifiers()
    return folder
