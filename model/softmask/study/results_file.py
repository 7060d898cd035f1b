"""Reading and writing a model's results file, and the folder beside it that keeps each row's samples."""

import hashlib
import json
from pathlib import Path

from softmask.runtime.folders.common import CONFIG, WEIGHTS, WORDS
from softmask.runtime.folders.diffusion import PROOFREADER, STEERING, STEERING_WEIGHTS
from softmask.runtime.folders.piece_counts import PIECES
from softmask.support.config import Json, reading_config, write_json
from softmask.support.errors import InputError

KIND = "softmask results"
FORMAT = 1


def checksum_of(folder: Path) -> str:
    """Return a checksum of all in a model's folder that decides its samples: its weights, words and settings."""
    digest = hashlib.sha256()
    for name in (WEIGHTS, PROOFREADER, STEERING_WEIGHTS, WORDS, PIECES):
        digest.update((folder / name).read_bytes() if (folder / name).exists() else b"")
    for path in filter(Path.exists, (folder / CONFIG, folder / STEERING)):
        config = json.loads(path.read_bytes())
        settings = {key: config[key] for key in config.keys() - {"format", "training"}}
        digest.update(json.dumps(settings, sort_keys=True).encode())
    return digest.hexdigest()


def read_results(path: Path) -> Json:
    """Return the content of a results file, or refuse a file that `softmask evaluate` didn't write."""
    with reading_config(path, FORMAT, "Choose another --out, or remove it to begin again") as results:
        ours = results["kind"] == KIND and "checksum" in results["model"]
        if not ours or not all(isinstance(row["setting"], dict) for row in results["rows"]):
            raise ValueError("`softmask evaluate` didn't write it")
        return results


class Results:
    """The results file at `path`, which is created for a `model` if it doesn't exist.

    A row is known by its `setting`. Each row has a draft in a file of its own, which holds its samples and their marks
    so far, and which stays when the row is finished.
    """

    def __init__(self, path: Path, model: Json | None) -> None:
        if model is None and not path.exists():
            raise InputError(f"{path} is not there, so there is nothing to judge. Draw its samples first.")
        self._path = path
        self._drafts = path.with_name(path.stem + "-samples")
        new: Json = {"format": FORMAT, "kind": KIND, "model": model, "rows": []}
        self.content = read_results(path) if path.exists() else new
        if model and self.content["model"]["checksum"] != model["checksum"]:
            raise InputError(f"{path} holds the results of other weights or settings. Choose another --out.")
        self._checksum = self.content["model"]["checksum"]
        write_json(path, self.content, 1)

    def has(self, setting: Json) -> bool:
        """Tell whether the file has a finished row with this setting."""
        return any(row["setting"] == setting for row in self.content["rows"])

    def add(self, row: Json) -> None:
        """Add a finished row, and write the file."""
        self.content["rows"].append(row)
        write_json(self._path, self.content, 1)

    def _draft_path(self, setting: Json) -> Path:
        """Return the file that holds the draft of the row with this setting."""
        key = hashlib.sha256(json.dumps([self._checksum, setting], sort_keys=True).encode()).hexdigest()
        return self._drafts / f"{setting['task']}-{key[:12]}.json"

    def _read(self, path: Path) -> Json:
        """Read a draft, and refuse one whose numbers of marks, samples and targets don't agree."""
        with reading_config(path, FORMAT, "Remove it, and its samples are drawn again") as draft:
            if not len(draft["marks"]) <= len(draft["texts"]) <= len(draft["targets"]) * draft["setting"]["samples"]:
                raise ValueError("its samples don't fit its targets")
            return draft

    def draft(self, setting: Json) -> Json | None:
        """Return the draft of the row with this setting, or None if it hasn't been begun."""
        return self._read(path) if (path := self._draft_path(setting)).exists() else None

    def keep(self, draft: Json) -> None:
        """Write a draft to its file."""
        write_json(self._draft_path(draft["setting"]), {"format": FORMAT, **draft}, None)

    def unfinished(self) -> list[Json]:
        """Return the drafts of this model whose rows aren't in the file yet."""
        drafts = ((path, self._read(path)) for path in sorted(self._drafts.glob("*.json")))
        ours = (draft for path, draft in drafts if path == self._draft_path(draft["setting"]))
        return [draft for draft in ours if not self.has(draft["setting"])]
