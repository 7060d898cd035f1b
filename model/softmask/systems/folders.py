"""What all model folders share: where they lie, their format, and their words. None holds a pickle."""

import json
from itertools import chain, pairwise
from pathlib import Path

from softmask.base.config import Json, reading, reading_config, write_json
from softmask.base.errors import InputError, shown
from softmask.base.files import ASSETS, user_path
from softmask.text.statistics import CorpusStatistics, Occurrences
from softmask.text.vocabulary import Vocabulary

# 2 added the variant, and the left-to-right systems. 3 added adapters, and 4 their words of several pieces.
# Only an adapter's folder needs the newest, so the others are written as 2.
FORMAT = 2
ADAPTER_FORMAT = 4
CONFIG, WORDS, WEIGHTS = "config.json", "words.json", "weights.safetensors"
# Only while a model is trained.
CHECKPOINT = "checkpoint.safetensors"
DEFAULT_MODEL, DIFFUSION = "soft-mask", "diffusion"
_MODELS, _BASELINES, _ADAPTERS = ASSETS / "models", ASSETS / "baselines", ASSETS / "adapters"


def shipped_models() -> list[str]:
    """The diffusion models that `load` accepts by name in place of a folder, the default first."""
    names = [config.parent.name for config in _MODELS.glob(f"*/{CONFIG}")]
    return sorted(names, key=lambda name: (name != DEFAULT_MODEL, name != "gaussian", name))


def shipped_baselines() -> list[str]:
    """The left-to-right systems that `load` accepts by name."""
    return sorted(config.parent.name for config in _BASELINES.glob(f"*/{CONFIG}"))


def shipped_adapters() -> list[str]:
    """The diffusion models that `load` accepts by name once `download_base` has run."""
    return sorted(config.parent.name for config in _ADAPTERS.glob(f"*/{CONFIG}"))


def find_model(model: str | Path) -> Path:
    """`soft-mask` and `gaussian` win over a folder of that name, which is reached as `./name`.

    The other shipped names came later, so a user's own model of such a name keeps it, and ours is `shipped:name`.
    """
    folder = user_path(model)
    if isinstance(model, str) and (model in (DEFAULT_MODEL, "gaussian") or not (folder / CONFIG).is_file()):
        for place, listed in (
            (_MODELS, shipped_models),
            (_ADAPTERS, shipped_adapters),
            (_BASELINES, shipped_baselines),
        ):
            if (name := model.removeprefix("shipped:")) in listed():
                return place / name
    if (folder / CONFIG).is_file():
        return folder
    if any(folder.glob("*.safetensors")):
        raise InputError(
            f"{folder} is damaged or incomplete: it has no {CONFIG}. Copy the folder again or, if its training "
            "had only just begun, continue that with --resume."
        )
    names = ", ".join(shipped_models() + shipped_adapters() + shipped_baselines())
    raise InputError(
        f"{shown(str(model), 200)} is neither a shipped model ({names}) nor a folder with a {CONFIG}. "
        "`softmask train` makes such a folder."
    )


def is_shipped(folder: Path) -> bool:
    return folder.parent in (_MODELS, _ADAPTERS, _BASELINES)


def system_in(folder: Path) -> str:
    with reading_config(folder / CONFIG, ADAPTER_FORMAT) as config:
        return str(config.get("system", DIFFUSION))


def write_words(folder: Path, vocabulary: Vocabulary, statistics: CorpusStatistics) -> None:
    """Store the vocabulary and the counts. Outside the vocabulary, a word of only one text is left out."""
    counts = statistics.shareable(keep=set(vocabulary.words)).words
    words = {"vocabulary": vocabulary.words[1:], "occurrences": counts, "lengths": statistics.lengths}
    write_json(folder / WORDS, words, indent=None)


def checked_counts(stored: Json) -> CorpusStatistics:
    """Return the counts of a file that is being read. Damage raises `ValueError`."""
    counts = stored["occurrences"]
    lengths = {int(length): count for length, count in stored["lengths"].items()}
    if not all(isinstance(count, int) and count > 0 for count in chain(*counts.values(), *lengths.items())):
        raise ValueError("a count isn't a whole number from 1")
    if not lengths:
        raise ValueError("a count is missing")
    return CorpusStatistics({word: Occurrences(*seen) for word, seen in counts.items()}, lengths)


def read_words(folder: Path) -> tuple[Vocabulary, CorpusStatistics]:
    with reading(folder / WORDS):
        stored = json.loads((folder / WORDS).read_bytes())
        statistics = checked_counts(stored)
        counts = statistics.words
        if not counts.keys() >= set(stored["vocabulary"]):
            raise ValueError("a count is missing")
        if any(counts[word].times < counts[following].times for word, following in pairwise(stored["vocabulary"])):
            raise ValueError("its vocabulary is out of order")  # A word's place in it is its id.
        return Vocabulary(stored["vocabulary"]), statistics
