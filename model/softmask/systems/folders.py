"""The model folder: two JSON files, and the networks as safetensors. It holds no pickle."""

import json
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from softmask.autoregressive.proofreader import Proofreader, ProofreaderShape
from softmask.base.config import damaged, read_settings, reading_config
from softmask.base.errors import InputError, shown
from softmask.base.files import write_whole
from softmask.base.tensors import read_network, write_network
from softmask.diffusion.denoiser import Architecture
from softmask.diffusion.process import Diffusion
from softmask.diffusion.sampler import SamplerSettings
from softmask.diffusion.schedule import NOISES, Schedule
from softmask.diffusion.variant import Variant
from softmask.text.statistics import CorpusStatistics, Occurrences
from softmask.text.vocabulary import Vocabulary

# 2 added the variant, and the left-to-right systems.
FORMAT = 2
CONFIG, WORDS = "config.json", "words.json"
WEIGHTS, PROOFREADER = "weights.safetensors", "proofreader.safetensors"
# A folder within the model's, with a whole model of the other noise.
TWIN = "twin"
DEFAULT_MODEL, DIFFUSION = "soft-mask", "diffusion"
_SHIPPED = Path(str(files("softmask_assets"))) / "models"
_BASELINES = _SHIPPED.with_name("baselines")


@dataclass(frozen=True)
class StoredModel:
    """`training` records the command, data, seed and budget that made the weights.

    The proofreader is trained last, so an unfinished run has none.
    """

    diffusion: Diffusion
    vocabulary: Vocabulary
    statistics: CorpusStatistics
    sampler: SamplerSettings
    training: dict[str, Any]
    proofreader: Proofreader | None = None


def shipped_models() -> list[str]:
    """The diffusion models that `load` accepts by name in place of a folder, the default first."""
    names = [config.parent.name for config in _SHIPPED.glob(f"*/{CONFIG}")]
    return sorted(names, key=lambda name: (name != DEFAULT_MODEL, name != "gaussian", name))


def shipped_baselines() -> list[str]:
    """The left-to-right systems that `load` accepts by name."""
    return sorted(config.parent.name for config in _BASELINES.glob(f"*/{CONFIG}"))


def find_model(model: str | Path) -> Path:
    """`soft-mask` and `gaussian` win over a folder of that name, which is reached as `./name`.

    The other shipped names came later, so a user's own model of such a name keeps it, and ours is `shipped:name`.
    """
    folder = Path(model).expanduser()
    if isinstance(model, str) and (model in NOISES or not (folder / CONFIG).is_file()):
        for place, listed in ((_SHIPPED, shipped_models), (_BASELINES, shipped_baselines)):
            if (name := model.removeprefix("shipped:")) in listed():
                return place / name
    if not (folder / CONFIG).is_file():
        if any(folder.glob("*.safetensors")):
            raise InputError(
                f"{folder} is damaged or incomplete: it has no {CONFIG}. Copy the folder again or, if its training "
                "had only just begun, continue that with --resume."
            )
        names = ", ".join(shipped_models() + shipped_baselines())
        raise InputError(
            f"{shown(str(model), 200)} is neither a shipped model ({names}) nor a "
            f"folder with a {CONFIG}. `softmask train` makes such a folder."
        )
    return folder


def is_shipped(folder: Path) -> bool:
    return folder.parent in (_SHIPPED, _BASELINES)


def write_networks(folder: Path, model: StoredModel) -> None:
    """All that changes during training. The config comes last, so it never names a file that isn't there yet."""
    config = {
        "format": FORMAT,
        "schedule": asdict(model.diffusion.schedule),
        "architecture": asdict(model.diffusion.denoiser.shape),
        "variant": asdict(model.diffusion.variant),
        "sampler": asdict(model.sampler),
        "proofreader": asdict(model.proofreader.shape) if model.proofreader else None,
        "training": model.training,
    }
    write_network(folder / WEIGHTS, model.diffusion)
    if model.proofreader:
        write_network(folder / PROOFREADER, model.proofreader)
    write_whole(folder / CONFIG, json.dumps(config, indent=2).encode() + b"\n")


def write_words(folder: Path, vocabulary: Vocabulary, statistics: CorpusStatistics) -> None:
    words = {"vocabulary": vocabulary.words[1:], "occurrences": statistics.words, "lengths": statistics.lengths}
    write_whole(folder / WORDS, json.dumps(words, ensure_ascii=False).encode() + b"\n")


def write_model(folder: Path, model: StoredModel) -> None:
    write_words(folder, model.vocabulary, model.statistics)
    write_networks(folder, model)


def copy_model(source: Path, folder: Path) -> None:
    """The denoiser's own files, byte for byte."""
    for name in (WORDS, WEIGHTS, PROOFREADER, CONFIG):
        if (source / name).exists():
            write_whole(folder / name, (source / name).read_bytes())


def read_words(folder: Path) -> tuple[Vocabulary, CorpusStatistics]:
    try:
        words = json.loads((folder / WORDS).read_bytes())
        statistics = CorpusStatistics(
            {word: Occurrences(*seen) for word, seen in words["occurrences"].items()},
            {int(length): count for length, count in words["lengths"].items()},
        )
        counts = [*statistics.lengths, *statistics.lengths.values(), *(n for s in statistics.words.values() for n in s)]
        if not statistics.lengths or not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError("a count is not a positive whole number")
        if not all(word in statistics.words for word in words["vocabulary"]):
            raise ValueError("a word of the vocabulary has no count")
        return Vocabulary(words["vocabulary"]), statistics
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(folder / WORDS, error) from error


def _read_variant(values: dict[str, Any]) -> Variant:
    try:
        return Variant(**values)
    except InputError as error:  # Here it is damage, and not a wrong argument.
        raise ValueError(str(error)) from error


def system_in(folder: Path) -> str:
    with reading_config(folder / CONFIG, FORMAT) as config:
        return str(config.get("system", DIFFUSION))


def read_model(folder: Path) -> StoredModel:
    if (system := system_in(folder)) != DIFFUSION:
        raise InputError(f"{folder.name} is a left-to-right system, {shown(system)}. This needs a diffusion model.")
    with reading_config(folder / CONFIG, FORMAT) as config:
        shape = read_settings(Architecture, config["architecture"])
        schedule, sampler = (
            read_settings(Schedule, config["schedule"]),
            read_settings(SamplerSettings, config["sampler"]),
        )
        reader = read_settings(ProofreaderShape, config["proofreader"]) if config.get("proofreader") else None
        training, variant = dict(config["training"]), _read_variant(config.get("variant", {}))
    vocabulary, statistics = read_words(folder)
    diffusion = read_network(folder / WEIGHTS, lambda: Diffusion(vocabulary, statistics, shape, schedule, variant))
    proofreader = None
    if reader:
        proofreader = read_network(folder / PROOFREADER, lambda: Proofreader(vocabulary, statistics, reader))
    return StoredModel(diffusion, vocabulary, statistics, sampler, training, proofreader)
