"""The folder of a diffusion model: its denoiser, its proofreader and its steering."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import torch
from pydantic import AfterValidator, ConfigDict, Discriminator, Tag

from softmask.controls.tensors import Inventory
from softmask.core.guidance import StepSize
from softmask.core.masked_lm import Adapter
from softmask.core.schedule import NOISES, Schedule
from softmask.core.transformer import Architecture
from softmask.diffusion.model import Diffusion, small_diffusion
from softmask.diffusion.pieces.alphabet import Lexicon, PieceAlphabet
from softmask.diffusion.pieces.model import adapted_diffusion
from softmask.diffusion.proofreader import Proofreader, ProofreaderShape
from softmask.diffusion.samplers import SAMPLERS
from softmask.diffusion.settings import Writing
from softmask.diffusion.variant import STANDARD, Variant
from softmask.migrations import migrate_model, migrate_steering, migrate_weights
from softmask.runtime.folders.bases import load_base, precision_on
from softmask.runtime.folders.common import (
    CONFIG,
    DIFFUSION,
    FORMAT,
    WEIGHTS,
    WORDS,
    read_words,
    system_in,
    write_words,
)
from softmask.runtime.folders.piece_counts import (
    PIECES,
    piece_counts_from_words,
    read_piece_counts,
    write_piece_counts,
)
from softmask.steering.networks import Steering, step_sizes
from softmask.steering.ratio import Ratio
from softmask.support.config import Config, Json, Sensible, check_layers, reading_config, sensible, write_json
from softmask.support.errors import InputError, one_of, shown
from softmask.support.files import write_whole
from softmask.support.tensors import read_network, write_network
from softmask.text.statistics import CorpusStatistics
from softmask.text.vocabulary import Vocabulary

PROOFREADER = "proofreader.safetensors"
STEERING = "steering.json"
STEERING_WEIGHTS = "steering.safetensors"
STEERING_FORMAT = 4
# A folder within the model's, with a whole model of the other noise.
TWIN = "twin"


@dataclass(frozen=True)
class StoredModel:
    """What a diffusion model's folder holds, apart from its steering."""

    diffusion: Diffusion
    statistics: CorpusStatistics  # The word counts of its training texts.
    writing: Writing
    training: Json  # The command, data, seed and budget that made it.
    proofreader: Proofreader | None = None

    @property
    def words(self) -> Vocabulary:
        """The words that take one position each."""
        return self.diffusion.alphabet.whole_words

    @property
    def lacks_proofreader(self) -> bool:
        """Whether it needs a proofreader to choose among candidates, and has none yet."""
        return self.writing.selection == "proofreader" and not self.proofreader


def _usable(writing: Writing) -> Writing:
    """Return a declaration if it names at least one noise, and only noises and samplers that exist."""
    if not writing.samplers:
        raise ValueError("it names no sampler")
    for noise, settings in writing.samplers.items():
        one_of("A noise", noise, NOISES)
        one_of("A sampler", sensible(settings).name, SAMPLERS)
    return writing


class ModelConfig(Config):
    """The config.json of a diffusion model. An unknown key is refused, so that no misplaced ban is passed over."""

    model_config = ConfigDict(extra="forbid")

    format: int
    schedule: Sensible[Schedule]
    architecture: Annotated[
        Annotated[Sensible[Adapter], Tag("adapter")] | Annotated[Sensible[Architecture], Tag("small")],
        Discriminator(lambda sizes: "adapter" if "base" in sizes else "small"),
    ]
    variant: Variant = STANDARD
    writing: Annotated[Writing, AfterValidator(_usable)]
    proofreader: Sensible[ProofreaderShape] | None = None
    training: Json


class _SteeringConfig(Config):
    """The steering.json of a diffusion model. Without `words` of its own, it has the model's."""

    architecture: Sensible[Architecture]
    inventory: Inventory
    prior: Literal["side-network", "ratio"]
    settings: dict[str, dict[str, dict[str, float]]]
    words: str | None = None


def write_model(folder: Path, model: StoredModel) -> None:
    """Store a model. Its words never change, and its config comes last, so that it never names a missing file."""
    diffusion = model.diffusion
    if not (folder / WORDS).exists():
        write_words(folder, model.words, model.statistics)
    if isinstance(diffusion.alphabet, PieceAlphabet) and not (folder / PIECES).exists():
        write_piece_counts(folder, diffusion.alphabet.lexicon.piece_counts)
    write_network(folder / WEIGHTS, diffusion)
    if model.proofreader:
        write_network(folder / PROOFREADER, model.proofreader)
    config = {
        "format": FORMAT,
        "schedule": asdict(diffusion.schedule),
        "architecture": asdict(diffusion.denoiser.shape),
        "variant": asdict(diffusion.variant),
        "writing": asdict(model.writing),
        "proofreader": asdict(model.proofreader.shape) if model.proofreader else None,
        "training": model.training,
    }
    write_json(folder / CONFIG, config)


def read_config(folder: Path) -> ModelConfig:
    """Return a diffusion model's config, checked and in the newest format."""
    if (system := system_in(folder)) != DIFFUSION:
        raise InputError(f"{folder.name} is a left-to-right system, {shown(system)}. This needs a diffusion model.")
    with reading_config(folder / CONFIG, FORMAT) as content:
        config = ModelConfig.read(migrate_model(content))
        if isinstance(config.architecture, Architecture):
            check_layers(folder / WEIGHTS, config.architecture.layers, config.architecture.width)
        return config


def read_model(folder: Path, device: torch.device | None = None) -> StoredModel:
    """Open a model on the CPU. A pretrained base gets the precision that suits the `device` where it will run."""
    config = read_config(folder)
    vocabulary, statistics = read_words(folder)
    if isinstance(config.architecture, Adapter):
        shape, base, pieces = load_base(config.architecture)
        piece_counts = read_piece_counts(folder) if config.format >= 4 else piece_counts_from_words(pieces, statistics)
        lexicon = Lexicon(vocabulary, statistics, piece_counts)
        precision = precision_on(device or torch.device("cpu"))
        build = partial(adapted_diffusion, base, pieces, lexicon, shape, config.schedule, precision)
    else:
        build = partial(small_diffusion, vocabulary, statistics, config.architecture, config.schedule, config.variant)
    diffusion = read_network(folder / WEIGHTS, build, migrate_weights)

    proofreader = None
    if config.proofreader:
        proofreader = read_network(
            folder / PROOFREADER, partial(Proofreader, vocabulary, statistics, config.proofreader)
        )
    return StoredModel(diffusion, statistics, config.writing, config.training, proofreader)


def copy_model(source: Path, folder: Path) -> None:
    """Copy a model's own files, byte for byte, without its steering."""
    for name in (WORDS, PIECES, WEIGHTS, PROOFREADER, CONFIG):
        if (source / name).exists():
            write_whole(folder / name, (source / name).read_bytes())


def write_steering(folder: Path, steering: Steering) -> None:
    """Store a model's steering. A ratio doesn't depend on the denoiser's weights, and so lists its own words."""
    is_ratio = isinstance(steering.prior, Ratio)
    sizes = {mode: {name: size._asdict() for name, size in some.items()} for mode, some in steering.step_sizes.items()}
    config = {
        "format": STEERING_FORMAT,
        "architecture": asdict(steering.shape),
        "prior": "ratio" if is_ratio else "side-network",
        "settings": sizes,
        "inventory": asdict(steering.inventory),
        **({"words": " ".join(steering.vocabulary.words[1:])} if is_ratio else {}),
        "training": steering.record,
    }
    write_network(folder / STEERING_WEIGHTS, steering)
    write_json(folder / STEERING, config)


def read_fields(folder: Path) -> dict[str, list[str]] | None:
    """Return the values that a model's steering can ask for, by field, or None if it has no steering."""
    if not (folder / STEERING).exists():
        return None
    with reading_config(folder / STEERING, STEERING_FORMAT) as content:
        fields = _SteeringConfig.read(migrate_steering(content)).inventory.fields
    return {field: list(values) for field, values in fields.items()}


def read_steering(folder: Path, vocabulary: Vocabulary) -> Steering | None:
    """Open a model's steering. Return None for a model without, which still takes every control that doesn't steer."""
    if not (folder / STEERING).exists():
        return None
    with reading_config(folder / STEERING, STEERING_FORMAT) as content:
        config = _SteeringConfig.read(migrate_steering(content))
        shape = config.architecture
        check_layers(folder / STEERING_WEIGHTS, shape.layers, shape.width)
        stored = config.settings
        sizes = {mode: {name: StepSize(**stored[mode][name]) for name in some} for mode, some in step_sizes().items()}
    if config.words is not None:
        vocabulary = Vocabulary(config.words.split())
    build = partial(Steering, vocabulary, config.inventory, shape, sizes, config.prior == "ratio")
    return read_network(folder / STEERING_WEIGHTS, build)
