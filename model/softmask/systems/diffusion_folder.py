"""The folder of a diffusion model: its denoiser, its proofreader and its steering."""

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
from softmask.diffusion.denoisers.masked_lm import Adapter, Lexicon, MaskedLM
from softmask.diffusion.denoisers.transformer import Architecture, SmallTransformer
from softmask.diffusion.process import Diffusion
from softmask.diffusion.samplers.settings import LOOKS, SamplerSettings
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
from softmask.systems.piece_counts import PIECES, piece_counts_from_words, read_piece_counts, write_piece_counts
from softmask.text.statistics import CorpusStatistics
from softmask.text.vocabulary import Vocabulary

PROOFREADER, STEERING, STEERING_WEIGHTS = "proofreader.safetensors", "steering.json", "steering.safetensors"
# An adapter's steering has a ratio as its prior from format 2, and lists its own words from format 3.
STEERING_FORMAT, RATIO_FORMAT = 1, 3
# A folder within the model's, with a whole model of the other noise.
TWIN = "twin"


@dataclass(frozen=True)
class StoredModel:
    """What a diffusion model's folder holds, apart from its steering.

    `training` records the command, data, seed and budget. Only a finished small model has a `proofreader`. The rest
    is an adapter's: it samples Gaussian noise with the settings `gaussian`, never writes an `avoided` word or phrase,
    and takes back a `shunned` one unless the user gave it words.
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

    @property
    def words(self) -> Vocabulary:
        """The words that are one position each. An adapter writes others too, in pieces."""
        denoiser = self.diffusion.denoiser
        return denoiser.lexicon.words if isinstance(denoiser, MaskedLM) else denoiser.vocabulary


def write_model(folder: Path, model: StoredModel) -> None:
    """The words never change. The config comes last, so it never names a file that isn't there yet."""
    diffusion = model.diffusion
    parts: Json = {"schedule": diffusion.schedule, "architecture": diffusion.denoiser.shape}
    parts |= {"variant": diffusion.variant, "sampler": model.sampler}
    parts |= {"proofreader": model.proofreader and model.proofreader.shape}
    if not (folder / WORDS).exists():
        write_words(folder, model.words, model.statistics)
    if isinstance(diffusion.denoiser, MaskedLM) and not (folder / PIECES).exists():
        write_piece_counts(folder, diffusion.denoiser.lexicon.piece_counts)
    write_network(folder / WEIGHTS, diffusion)
    if model.proofreader:
        write_network(folder / PROOFREADER, model.proofreader)
    parts |= {"gaussian": model.gaussian} if model.gaussian else {}
    config = {name: part and asdict(part) for name, part in parts.items()}
    if model.adapted:
        config |= {"format": ADAPTER_FORMAT, "avoided": ", ".join(model.avoided), "shunned": ", ".join(model.shunned)}
    write_json(folder / CONFIG, {"format": FORMAT, **config, "training": model.training})


def read_shape(folder: Path) -> Architecture | Adapter:
    if (system := system_in(folder)) != DIFFUSION:
        raise InputError(f"{folder.name} is a left-to-right system, {shown(system)}. This needs a diffusion model.")
    with reading_config(folder / CONFIG, ADAPTER_FORMAT) as config:
        shape = config["architecture"]
        if "base" not in shape:
            return read_settings(Architecture, shape)
        return Adapter(**typed(shape, base=str, checksum=str, rank=int, latent=int, embedding_length=int | float))


def _listed(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _migrated(config: Json) -> Json:
    """Return an adapter's config of format 3 as format 4 has it, with commas in its list, and a second look."""
    if config["format"] != 3:
        return config
    looking = {name: config[name] | {"looks": LOOKS} for name in ("sampler", "gaussian") if name in config}
    return config | looking | {"avoided": ", ".join(config.get("avoided", "").split())}


def adapted_diffusion(denoiser: MaskedLM, schedule: Schedule) -> Diffusion:
    """Return the process around an adapter, which ranks pieces and not words."""
    return Diffusion(denoiser, denoiser.lexicon.piece_counts, schedule)


def read_model(folder: Path, device: torch.device | None = None) -> StoredModel:
    """It is left on the CPU. An adapter's base gets the precision that suits the `device` where it will run."""
    shape = read_shape(folder)
    with reading_config(folder / CONFIG, ADAPTER_FORMAT) as config:
        config = _migrated(config)
        has_pieces = config["format"] >= 4
        variant = Variant(**config.get("variant", {}))
        avoided = _listed(config.get("avoided", ""))
        shunned = _listed(config.get("shunned", ""))
        schedule = read_settings(Schedule, config["schedule"])
        sampler = read_settings(SamplerSettings, config["sampler"])
        reader = read_settings(ProofreaderShape, config["proofreader"]) if config.get("proofreader") else None
        gaussian = read_settings(SamplerSettings, config["gaussian"]) if "gaussian" in config else None
        if isinstance(shape, Architecture):
            check_layers(folder / WEIGHTS, shape.layers, shape.width)
        training = dict(config["training"])
    vocabulary, statistics = read_words(folder)
    if isinstance(shape, Adapter):
        shape, base, pieces = load_base(shape)
        piece_counts = read_piece_counts(folder) if has_pieces else piece_counts_from_words(pieces, statistics)
        lexicon = Lexicon(vocabulary, statistics, piece_counts)
        adapter = partial(MaskedLM, lexicon, shape, base, pieces, precision_on(device or torch.device("cpu")))
        diffusion = read_network(folder / WEIGHTS, lambda: adapted_diffusion(adapter(), schedule))
    else:
        small = partial(SmallTransformer, vocabulary, statistics, shape, variant)
        diffusion = read_network(folder / WEIGHTS, lambda: Diffusion(small(), statistics, schedule, variant))
    proofreader = None
    if reader:
        proofreader = read_network(folder / PROOFREADER, lambda: Proofreader(vocabulary, statistics, reader))
    return StoredModel(diffusion, statistics, sampler, training, proofreader, avoided, gaussian, shunned)


def copy_model(source: Path, folder: Path) -> None:
    """The denoiser's own files, byte for byte."""
    for name in (WORDS, PIECES, WEIGHTS, PROOFREADER, CONFIG):
        if (source / name).exists():
            write_whole(folder / name, (source / name).read_bytes())


def write_steering(folder: Path, steering: Steering) -> None:
    sizes = {mode: {name: size._asdict() for name, size in some.items()} for mode, some in steering.step_sizes.items()}
    config: Json = {"architecture": asdict(steering.shape), "settings": sizes, "inventory": asdict(steering.inventory)}
    write_network(folder / STEERING_WEIGHTS, steering)
    config |= (
        {"format": RATIO_FORMAT, "words": " ".join(steering.vocabulary.words[1:])}
        if isinstance(steering.prior, Ratio)
        else {}
    )
    write_json(folder / STEERING, {"format": STEERING_FORMAT, **config, "training": steering.record})


def read_steering(folder: Path, vocabulary: Vocabulary) -> Steering | None:
    """None for a model without steering, which still takes a length and blanks."""
    if not (folder / STEERING).exists():
        return None
    with reading_config(folder / STEERING, RATIO_FORMAT) as config:
        inventory, shape = Inventory(**config["inventory"]), read_settings(Architecture, config["architecture"])
        check_layers(folder / STEERING_WEIGHTS, shape.layers, shape.width)
        stored = config["settings"]
        ratio = config["format"] > STEERING_FORMAT
        if config["format"] == RATIO_FORMAT:
            vocabulary = Vocabulary(config["words"].split())
        sizes = {mode: {name: StepSize(**stored[mode][name]) for name in some} for mode, some in step_sizes().items()}
    return read_network(folder / STEERING_WEIGHTS, lambda: Steering(vocabulary, inventory, shape, sizes, ratio))
