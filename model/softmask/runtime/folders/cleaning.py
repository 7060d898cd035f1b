"""Making a trained folder fit to share, if it lists more of its corpus than it should.

Such a folder may hold words of a single text, words in the corpus's order, and paths. A word's place in the vocabulary
is its row in the weights, so the rows are dropped and moved with the words.
"""

import json
import re
from pathlib import Path

import torch

from softmask.runtime.folders.common import CONFIG, WEIGHTS, WORDS, read_words, system_in, write_words
from softmask.runtime.folders.diffusion import STEERING
from softmask.runtime.folders.paths import is_path, without_path, without_paths
from softmask.runtime.folders.piece_counts import PIECES
from softmask.support.config import Json, reading, write_json
from softmask.support.errors import InputError
from softmask.support.files import ASSETS
from softmask.support.hub import folder_name, lasting_name
from softmask.support.tensors import read_tensors, write_tensors
from softmask.text.statistics import LEAST_TEXTS, CorpusStatistics
from softmask.text.tokens import lookup_form, tokenize
from softmask.text.vocabulary import Vocabulary

# The files of a model, a teacher or a parser: its settings, its weights with a row for each word, and the rest.
SETTINGS = (CONFIG, STEERING, "teacher.json", "adapter_config.json", "parser.json")
WORD_WEIGHTS = (WEIGHTS, "proofreader.safetensors", "steering.safetensors")
OTHER_FILES = (WORDS, PIECES, "loss.svg", "adapter_model.safetensors", "parser.safetensors")

# The stored tensors whose rows are the words, and those whose columns are.
_ROWS = re.compile(
    r"denoiser\.(directions|features|prior|readout\.(words|words\.weight|word_bias))|ranker\.classes|word_scores"
    r"|(writer\.writers\.\d+\.)?(embeddings|bias)|guide\.embeddings\.weight|(classifier|prior)\.features"
)
_COLUMNS = re.compile(r"prior\.tag_bias|judge_\d+")


def _move_words(path: Path, old_ids: list[int], old_size: int) -> None:
    """Keep the words `old_ids` in each tensor, in that order. An end mark and slots may follow the `old_size` words."""
    with reading(path):
        tensors = read_tensors(path)[0]
        for name, tensor in tensors.items():
            if _ROWS.fullmatch(name) or _COLUMNS.fullmatch(name):
                axis = 0 if _ROWS.fullmatch(name) else 1
                kept = [*old_ids, *range(old_size, tensor.shape[axis])]
                tensors[name] = tensor.index_select(axis, torch.tensor(kept))
    write_tensors(path, tensors)


def _is_public(vocabulary: Vocabulary) -> bool:
    """Return whether this is a shipped model's vocabulary, whose corpus is public."""
    words = list(vocabulary.words[1:])
    return any(json.loads(path.read_bytes()).get("vocabulary") == words for path in ASSETS.glob(f"*/*/{WORDS}"))


def _list_steering_words(path: Path, kept: Vocabulary) -> None:
    """Replace the list of words in a steering's config with those `kept`. Only an adapter's steering has one."""
    if path.exists():
        with reading(path):
            config = json.loads(path.read_bytes())
        if "words" in config:
            write_json(path, config | {"words": " ".join(kept.words[1:])})


def _clean_words(folder: Path, vocabulary: Vocabulary, statistics: CorpusStatistics) -> None:
    """Drop the words that only one text holds from a folder's lists and weights, and sort the rest by count."""
    shared = statistics.shareable()
    kept = Vocabulary([word for word in shared.words if word in vocabulary])
    if len(kept) <= 2:
        raise InputError("Nearly every word of this model stands in only one text, so nothing would be left of it.")
    if kept.words != vocabulary.words:
        old_ids = [0, *vocabulary.encode(kept.words[1:])]
        for name in WORD_WEIGHTS:
            if (folder / name).exists():
                _move_words(folder / name, old_ids, len(vocabulary))
        _list_steering_words(folder / STEERING, kept)
    write_words(folder, kept, shared)


def _withhold(values: list[str], statistics: CorpusStatistics) -> list[str]:
    """Return a field's values, with a stand-in for each that only one text may hold.

    The folder doesn't count its values, so they are judged by their words. Where the texts spell most of a field's
    values, one that no counted text spells may be that of a text which was held out.
    """

    def holders(value: str) -> int:
        """Return about how many texts hold a value: 1 if any of its words is in one text, or else its rarest word's."""
        seen = (statistics.find(lookup_form(word)) for word in tokenize(value))
        counts = [word.texts if word else 0 for word in seen]
        return 1 if 1 in counts else min(counts, default=0)

    spelled = sum(holders(value) > 0 for value in values) > len(values) / 2
    private = (0, 1) if spelled else (1,)
    return [f"withheld {number}" if holders(value) in private else value for number, value in enumerate(values, 1)]


def _findable(base: str) -> str:
    """Return the name under which a base is found again, without its path."""
    if not is_path(base):
        return base
    return lasting_name(base) if Path(base).is_dir() else folder_name(without_path(base))


def _clean_settings(path: Path, statistics: CorpusStatistics | None) -> None:
    """Remove the paths from a file of settings. With the corpus's `statistics`, withhold its rare values too."""
    with reading(path):
        stored = json.loads(path.read_bytes())
        config: Json = without_paths(stored)
        # A teacher names its base at the top, and an adapter in its architecture.
        for old, new in ((stored, config), (stored.get("architecture", {}), config.get("architecture", {}))):
            if "base" in old:
                new["base"] = _findable(old["base"])
        if statistics and config.get("training", {}).get("least_texts") != LEAST_TEXTS:
            fields = config.get("inventory", config).get("fields", {})
            fields.update({name: _withhold(values, statistics) for name, values in fields.items()})
    if config != stored:
        write_json(path, config)


def _is_clean_adapter(folder: Path) -> bool:
    """Return whether this is an adapter that lists no word of a single text. Its steering may have other words."""
    if not (folder / PIECES).exists():
        return False
    with reading(folder / CONFIG):
        return bool(json.loads((folder / CONFIG).read_bytes())["training"].get("least_texts") == LEAST_TEXTS)


def clean_folder(folder: Path) -> None:
    """Remove private words, values and paths from a folder's own files. A folder that has none is not changed."""
    private = None
    if (folder / WORDS).exists() and not _is_clean_adapter(folder):
        system_in(folder)  # It refuses a format that is newer than this code.
        vocabulary, statistics = read_words(folder)
        if not _is_public(vocabulary):
            private = statistics
            _clean_words(folder, vocabulary, statistics)
    for name in SETTINGS:
        if (folder / name).exists():
            _clean_settings(folder / name, private)
