"""The model folder: two JSON files, and the networks as safetensors. It holds no pickle."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import nn

from softmask.autoregressive.proofreader import Proofreader, ProofreaderShape
from softmask.diffusion.denoiser import Architecture
from softmask.diffusion.process import Diffusion
from softmask.diffusion.sampler import SamplerSettings
from softmask.diffusion.schedule import Schedule
from softmask.errors import InputError, shown
from softmask.files import write_whole
from softmask.tensors import read_tensors, write_tensors
from softmask.text.statistics import CorpusStatistics, Occurrences
from softmask.text.vocabulary import Vocabulary

FORMAT = 1
CONFIG, WORDS = "config.json", "words.json"
WEIGHTS, PROOFREADER = "weights.safetensors", "proofreader.safetensors"
# A folder within the model's, with a whole model of the other noise.
TWIN = "twin"
DEFAULT_MODEL = "soft-mask"
_SHIPPED = Path(str(files("softmask_assets"))) / "models"
Network = TypeVar("Network", bound=nn.Module)
Settings = TypeVar("Settings")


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
    """The names that `load` accepts in place of a folder, the default first."""
    names = [config.parent.name for config in _SHIPPED.glob(f"*/{CONFIG}")]
    return sorted(names, key=lambda name: (name != DEFAULT_MODEL, name))


def find_model(model: str | Path) -> Path:
    """A shipped model's name wins over a folder of that name, which is reached as `./name`."""
    if isinstance(model, str) and model in shipped_models():
        return _SHIPPED / model
    folder = Path(model).expanduser()
    if not (folder / CONFIG).is_file():
        if any(folder.glob("*.safetensors")):
            raise InputError(
                f"{folder} is damaged or incomplete: it has no {CONFIG}. Copy the folder again or, if its training "
                "had only just begun, continue that with --resume."
            )
        raise InputError(
            f"{shown(str(model), 200)} is neither a shipped model ({', '.join(shipped_models())}) nor a "
            f"folder with a {CONFIG}. `softmask train` makes such a folder."
        )
    return folder


def write_network(path: Path, network: nn.Module) -> None:
    write_tensors(path, {name: value.half() for name, value in network.state_dict().items()})


def write_networks(folder: Path, model: StoredModel) -> None:
    """All that changes during training. The config comes last, so it never names a file that isn't there yet."""
    config = {
        "format": FORMAT,
        "schedule": asdict(model.diffusion.schedule),
        "architecture": asdict(model.diffusion.denoiser.shape),
        "sampler": asdict(model.sampler),
        "proofreader": asdict(model.proofreader.shape) if model.proofreader else None,
        "training": model.training,
    }
    write_network(folder / WEIGHTS, model.diffusion)
    if model.proofreader:
        write_network(folder / PROOFREADER, model.proofreader)
    write_whole(folder / CONFIG, json.dumps(config, indent=2).encode() + b"\n")


def write_model(folder: Path, model: StoredModel) -> None:
    words = {
        "vocabulary": model.vocabulary.words[1:],
        "occurrences": model.statistics.words,
        "lengths": model.statistics.lengths,
    }
    write_whole(folder / WORDS, json.dumps(words, ensure_ascii=False).encode() + b"\n")
    write_networks(folder, model)


def copy_model(source: Path, folder: Path) -> None:
    """The denoiser's own files, byte for byte."""
    for name in (WORDS, WEIGHTS, PROOFREADER, CONFIG):
        if (source / name).exists():
            write_whole(folder / name, (source / name).read_bytes())


def _damaged(path: Path, error: Exception) -> InputError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).splitlines()[0].rstrip(".:")
    return InputError(f"{path} is damaged or incomplete ({cause}). Copy the folder again, or train it anew.")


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
        raise _damaged(folder / WORDS, error) from error


def read_network(path: Path, build: Callable[[], Network]) -> Network:
    try:
        with torch.random.fork_rng(devices=[]):  # Loading leaves the caller's random numbers alone.
            network = build()
        network.load_state_dict(read_tensors(path)[0])
    except (OSError, ValueError, RuntimeError, TypeError, AttributeError) as error:
        raise _damaged(path, error) from error
    return network.eval().requires_grad_(False)


@contextmanager
def reading_config(path: Path, newest: int) -> Iterator[dict[str, Any]]:
    """A JSON file of format `newest` or earlier. Whatever the block finds missing or malformed is named as damage."""
    try:
        config = json.loads(path.read_bytes())
        if config["format"] > newest:
            raise InputError(
                f"{path} has format {config['format']}, and this softmask reads up to {newest}. Upgrade softmask."
            )
        yield config
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise _damaged(path, error) from error


def read_settings(kind: Callable[..., Settings], values: dict[str, Any]) -> Settings:
    """A dataclass of numbers, each of the type of its default. Counts start from 1, and nothing is negative."""
    defaults = vars(kind())
    for name, value in values.items():
        whole = isinstance(defaults.get(name), int)
        if not isinstance(value, int if whole else int | float) or not whole <= value < 10**6:
            raise ValueError(f"{name} can't be {shown(value)}")
    return kind(**values)


def read_model(folder: Path) -> StoredModel:
    with reading_config(folder / CONFIG, FORMAT) as config:
        shape = read_settings(Architecture, config["architecture"])
        schedule, sampler = (
            read_settings(Schedule, config["schedule"]),
            read_settings(SamplerSettings, config["sampler"]),
        )
        reader = read_settings(ProofreaderShape, config["proofreader"]) if config.get("proofreader") else None
        training = dict(config["training"])
    vocabulary, statistics = read_words(folder)
    diffusion = read_network(folder / WEIGHTS, lambda: Diffusion(vocabulary, statistics, shape, schedule))
    proofreader = None
    if reader:
        proofreader = read_network(folder / PROOFREADER, lambda: Proofreader(vocabulary, statistics, reader))
    return StoredModel(diffusion, vocabulary, statistics, sampler, training, proofreader)
