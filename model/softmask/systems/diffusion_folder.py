"""The folder of a diffusion model: its denoiser, its proofreader and its steering."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import torch

from softmask.autoregressive.proofreader import Proofreader, ProofreaderShape
from softmask.base.config import Json, check_layers, read_settings, reading_config, typed, write_json
from softmask.base.errors import InputError, shown
from softmask.base.files import write_whole
from softmask.base.tensors import read_network, write_network
from softmask.controls.tensors import Inventory
from softmask.diffusion.denoisers.denoiser import Denoiser
from softmask.diffusion.denoisers.masked_lm import Adapter, MaskedLM
from softmask.diffusion.denoisers.transformer import Architecture, SmallTransformer
from softmask.diffusion.process import Diffusion
from softmask.diffusion.samplers.settings import SamplerSettings
from softmask.diffusion.schedule import Schedule
from softmask.diffusion.variant import Variant
from softmask.steering.networks import Steering, StepSize, step_sizes
from softmask.steering.ratio import Ratio
from softmask.systems.bases import load_base, precision_on
from softmask.systems.folders import (
    ADAPTER_FORMAT,
    CONFIG,
    DIFFUSION,
    FORMAT,
    WEIGHTS,
    WORDS,
    read_words,
    system_in,
    write_words,
)
from softmask.text.statistics import CorpusStatistics
from softmask.text.vocabulary import Vocabulary

PROOFREADER, STEERING, STEERING_WEIGHTS = "proofreader.safetensors", "steering.json", "steering.safetensors"
# Only an adapter's steering, whose prior is a ratio, needs 2.
STEERING_FORMAT, RATIO_FORMAT = 1, 2
# A folder within the model's, with a whole model of the other noise.
TWIN = "twin"


@dataclass(frozen=True)
class StoredModel:
    """`training` records the command, data, seed and budget. An unfinished run has no proofreader.

    Neither has an adapter, which proofreads itself. The words that are `avoided` are never written, and
    selection passes over a text with a `shunned` phrase unless the user gave it words. It knows both noises, and
    samples Gaussian noise with the settings `gaussian`.
    """

    diffusion: Diffusion
    statistics: CorpusStatistics
    sampler: SamplerSettings
    training: Json
    proofreader: Proofreader | None = None
    avoided: tuple[str, ...] = ()
    gaussian: SamplerSettings | None = None
    shunned: tuple[str, ...] = ()

    @property
    def adapted(self) -> bool:
        return isinstance(self.diffusion.denoiser, MaskedLM)


def write_model(folder: Path, model: StoredModel) -> None:
    """The words never change. The config comes last, so it never names a file that isn't there yet."""
    diffusion = model.diffusion
    parts: Json = {"schedule": diffusion.schedule, "architecture": diffusion.denoiser.shape}
    parts |= {"variant": diffusion.variant, "sampler": model.sampler}
    parts |= {"proofreader": model.proofreader and model.proofreader.shape}
    if not (folder / WORDS).exists():
        write_words(folder, diffusion.vocabulary, model.statistics)
    write_network(folder / WEIGHTS, diffusion)
    if model.proofreader:
        write_network(folder / PROOFREADER, model.proofreader)
    parts |= {"gaussian": model.gaussian} if model.gaussian else {}
    config = {name: part and asdict(part) for name, part in parts.items()}
    if model.adapted:
        config |= {"format": ADAPTER_FORMAT, "avoided": " ".join(model.avoided), "shunned": ", ".join(model.shunned)}
    write_json(folder / CONFIG, {"format": FORMAT, **config, "training": model.training})


def read_shape(folder: Path) -> Architecture | Adapter:
    if (system := system_in(folder)) != DIFFUSION:
        raise InputError(f"{folder.name} is a left-to-right system, {shown(system)}. This needs a diffusion model.")
    with reading_config(folder / CONFIG, ADAPTER_FORMAT) as config:
        shape = config["architecture"]
        if "base" not in shape:
            return read_settings(Architecture, shape)
        return Adapter(**typed(shape, base=str, checksum=str, rank=int, latent=int, embedding_length=int | float))


def unwanted_words(config: Json) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The avoided words, and the shunned phrases."""
    phrases = map(str.strip, config.get("shunned", "").split(","))
    return tuple(config.get("avoided", "").split()), tuple(filter(None, phrases))


def read_model(folder: Path, device: torch.device | None = None) -> StoredModel:
    """It is left on the CPU. An adapter's base gets the precision that suits the `device` where it will run."""
    shape = read_shape(folder)
    with reading_config(folder / CONFIG, ADAPTER_FORMAT) as config:
        variant, (avoided, shunned) = Variant(**config.get("variant", {})), unwanted_words(config)
        schedule = read_settings(Schedule, config["schedule"])
        sampler = read_settings(SamplerSettings, config["sampler"])
        reader = read_settings(ProofreaderShape, config["proofreader"]) if config.get("proofreader") else None
        gaussian = read_settings(SamplerSettings, config["gaussian"]) if "gaussian" in config else None
        if isinstance(shape, Architecture):
            check_layers(folder / WEIGHTS, shape.layers, shape.width)
        training = dict(config["training"])
    vocabulary, statistics = read_words(folder)
    if isinstance(shape, Adapter):
        precision = precision_on(device or torch.device("cpu"))
        denoiser: Callable[[], Denoiser] = partial(MaskedLM, vocabulary, statistics, *load_base(shape), precision)
    else:
        denoiser = partial(SmallTransformer, vocabulary, statistics, shape, variant)
    diffusion = read_network(folder / WEIGHTS, lambda: Diffusion(denoiser(), statistics, schedule, variant))
    diffusion.bar(set(avoided))
    proofreader = None
    if reader:
        proofreader = read_network(folder / PROOFREADER, lambda: Proofreader(vocabulary, statistics, reader))
    return StoredModel(diffusion, statistics, sampler, training, proofreader, avoided, gaussian, shunned)


def copy_model(source: Path, folder: Path) -> None:
    """The denoiser's own files, byte for byte."""
    for name in (WORDS, WEIGHTS, PROOFREADER, CONFIG):
        if (source / name).exists():
            write_whole(folder / name, (source / name).read_bytes())


def write_steering(folder: Path, steering: Steering) -> None:
    sizes = {mode: {name: size._asdict() for name, size in some.items()} for mode, some in steering.step_sizes.items()}
    config: Json = {"architecture": asdict(steering.shape), "settings": sizes, "inventory": asdict(steering.inventory)}
    write_network(folder / STEERING_WEIGHTS, steering)
    config |= {"format": RATIO_FORMAT} if isinstance(steering.prior, Ratio) else {}
    write_json(folder / STEERING, {"format": STEERING_FORMAT, **config, "training": steering.record})


def read_steering(folder: Path, vocabulary: Vocabulary) -> Steering | None:
    """None for a model without steering, which still takes a length and blanks."""
    if not (folder / STEERING).exists():
        return None
    with reading_config(folder / STEERING, RATIO_FORMAT) as config:
        inventory, shape = Inventory(**config["inventory"]), read_settings(Architecture, config["architecture"])
        check_layers(folder / STEERING_WEIGHTS, shape.layers, shape.width)
        stored, ratio = config["settings"], config["format"] == RATIO_FORMAT
        sizes = {mode: {name: StepSize(**stored[mode][name]) for name in some} for mode, some in step_sizes().items()}
    return read_network(folder / STEERING_WEIGHTS, lambda: Steering(vocabulary.words, inventory, shape, sizes, ratio))
