"""What all model folders share: where they lie, their format, and their words. None holds a pickle."""

import json
from collections.abc import Iterable
from itertools import chain, pairwise
from pathlib import Path

from softmask.support.config import Json, reading, reading_config, write_json
from softmask.support.errors import InputError, one_of, shown
from softmask.support.files import ASSETS, user_path
from softmask.support.hub import local_folder
from softmask.support.hub_models import hub_folder, is_hub_name, is_pretrained
from softmask.text.statistics import CorpusStatistics, Occurrences
from softmask.text.vocabulary import Vocabulary

# `migrations.py` opens the earlier formats.
FORMAT = 5
CONFIG, WORDS, WEIGHTS = "config.json", "words.json", "weights.safetensors"
# Only while a model is trained.
CHECKPOINT = "checkpoint.safetensors"
DEFAULT_MODEL, DIFFUSION = "soft-mask", "diffusion"
# A small model was trained from scratch, an adapter needs `download_base`, and a baseline writes from left to right.
_SHIPPED = {"small": ASSETS / "models", "adapter": ASSETS / "adapters", "baseline": ASSETS / "baselines"}


def _shipped_folders(kinds: Iterable[str] = _SHIPPED) -> dict[str, Path]:
    """Return the folder of each shipped model by its name, with the default and its Gaussian twin first."""
    folders = [config.parent for kind in kinds for config in sorted(_SHIPPED[kind].glob(f"*/{CONFIG}"))]
    folders.sort(key=lambda folder: (folder.name != DEFAULT_MODEL, folder.name != "gaussian"))
    return {folder.name: folder for folder in folders}


def shipped_models(kind: str | None = None) -> list[str]:
    """Return the names that `load` accepts: all, or only those of the `kind` small, adapter or baseline."""
    kinds = _SHIPPED if kind is None else [one_of("The kind of model", kind, _SHIPPED)]
    return list(_shipped_folders(kinds))


def find_model(model: str | Path) -> Path:
    """Return the folder of a shipped model, of a path, or of a model on the hub, which is downloaded if need be.

    `soft-mask` and `gaussian` win over a folder of that name, which is reached as `./name`. A user's own model wins
    over any other shipped one, which is then reached as `shipped:name`.
    """
    folder = user_path(model)
    shipped = _shipped_folders().get(model.removeprefix("shipped:")) if isinstance(model, str) else None
    if shipped and (model in (DEFAULT_MODEL, "gaussian") or not (folder / CONFIG).is_file()):
        return shipped
    if (folder / CONFIG).is_file():
        return folder
    if any(folder.glob("*.safetensors")):
        raise InputError(
            f"{folder} is damaged or incomplete: it has no {CONFIG}. Copy the folder again or, if its training "
            "had only just begun, continue that with --resume."
        )
    if is_hub_name(model):
        return hub_folder(str(model))
    if isinstance(model, str) and (remembered := local_folder(model)) and Path(remembered, CONFIG).is_file():
        return Path(remembered)
    names = ", ".join(shipped_models())
    raise InputError(
        f"{shown(str(model), 200)} is neither a shipped model ({names}) nor a folder with a {CONFIG}. "
        "`softmask train` makes such a folder. A model on the Hugging Face hub is named owner/model."
    )


def is_shipped(folder: Path) -> bool:
    return folder.parent in _SHIPPED.values()


def system_in(folder: Path) -> str:
    """Return the kind of system in a folder that softmask made."""
    if is_pretrained(folder):
        raise InputError("This needs a model that softmask trained, and not a bare pretrained one. Use `train --base`.")
    with reading_config(folder / CONFIG, FORMAT) as config:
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
