"""Other people's models: finding one on this machine, opening it, and naming it in a way that can be shared.

A model has one of these names:

- a folder's path;
- `owner/model` or `owner/model@commit`, on the Hugging Face hub;
- `folder:name:fingerprint`, which a trained model stores in place of a path. Each machine remembers where it lies.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import torch
from huggingface_hub import try_to_load_from_cache

from softmask.support.downloads import WEIGHT_SUFFIXES, download_snapshot, first_line, full_disk, verify_snapshot
from softmask.support.errors import InputError, NotDownloaded, shown
from softmask.support.files import cache_folder, sha256_of, user_path

GPT2 = "openai-community/gpt2"
# Shipped weights were trained on top of these commits, so a new upload must not take their place.
PINNED = {
    "answerdotai/ModernBERT-base": "8949b909ec900327062f0ebf497f51aef5e6f0c8",
    "distilbert/distilgpt2": "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    GPT2: "607a30d783dfa663caf39e06633721c8d4cfcd7e",
}
# A model in several shards has an index in place of the one file.
_WEIGHT_FILES = [
    weights + index for weights in ("model.safetensors", "pytorch_model.bin") for index in ("", ".index.json")
]
_FOLDER = "folder:"
Opened = TypeVar("Opened")


def on_hub(name: str) -> tuple[str, str]:
    """Return the repository and the revision that a hub name stands for."""
    repository, _, revision = name.partition("@")
    return repository, revision or PINNED.get(repository, "main")


def _is_path(name: str) -> bool:
    return user_path(name).is_dir()


def _fingerprint(folder: Path) -> str:
    """Return a short checksum of the files of weights in a folder."""
    digests = sorted(sha256_of(file) for file in folder.iterdir() if file.name.endswith(WEIGHT_SUFFIXES))
    return hashlib.sha256("".join(digests).encode()).hexdigest()[:16]


def folder_name(name: str, fingerprint: str = "") -> str:
    """Return the stored name of a model that was a local folder. Without a fingerprint, any folder may stand for it."""
    return f"{_FOLDER}{name}:{fingerprint}"


def _bookmark(name: str) -> Path:
    """Return the file in which this machine notes where the model `folder:name:fingerprint` lies."""
    return cache_folder("bases") / hashlib.sha256(name.encode()).hexdigest()


def _plain_name(name: str) -> str:
    """Return the name that the folder `folder:name:fingerprint` had."""
    return name.removeprefix(_FOLDER).rpartition(":")[0]


def _remember(name: str, folder: Path) -> None:
    bookmark = _bookmark(name)
    try:
        bookmark.parent.mkdir(parents=True, exist_ok=True)
        bookmark.write_bytes(str(folder.resolve()).encode(errors="surrogateescape"))
    except OSError as error:
        raise InputError(f"Can't write {bookmark}: {error.strerror}. Set XDG_CACHE_HOME to another folder.") from error


def remember_folder(name: str, folder: str | Path) -> None:
    """Note that the model which a trained model stores as `name` lies in `folder` on this machine."""
    folder = user_path(folder)
    if not name.startswith(_FOLDER):
        raise InputError(f"The base {shown(name, 200)} was not a folder of the trainer's own. Leave out --folder.")
    if not folder.is_dir() or name.rpartition(":")[2] not in ("", _fingerprint(folder)):
        raise InputError(f"{folder} doesn't hold the weights of {shown(_plain_name(name))}, which this model needs.")
    _remember(name, folder)


def local_folder(name: str) -> str | None:
    """Return the folder of a model on this machine, or None if it isn't here.

    Open a model by its folder. By its name, transformers asks the hub even when it is told not to.
    """
    if name.startswith(_FOLDER):
        bookmark = _bookmark(name)
        noted = [bookmark.read_bytes().decode(errors="surrogateescape")] if bookmark.is_file() else []
        return next((folder for folder in noted if Path(folder).is_dir()), None)
    if _is_path(name):
        return str(user_path(name))
    repository, revision = on_hub(name)
    with suppress(ValueError):  # It is no name of the hub's.
        for file in _WEIGHT_FILES:
            if isinstance(weights := try_to_load_from_cache(repository, file, revision=revision), str):
                return str(Path(weights).parent)
    return None


def lasting_name(name: str) -> str:
    """Return the name to store for a model: it holds no path of this machine, and keeps meaning the same weights."""
    if _is_path(name):
        folder = user_path(name).resolve()
        stored = folder_name(folder.name, _fingerprint(folder))
        _remember(stored, folder)
        return stored
    if name.startswith(_FOLDER) or name in PINNED or not (snapshot := local_folder(name)):
        return name
    return f"{on_hub(name)[0]}@{Path(snapshot).name}"


def _not_here(name: str, command: str) -> NotDownloaded:
    if name.startswith(_FOLDER):
        return NotDownloaded(
            f"This model needs its base, a folder that was called {shown(_plain_name(name), 200)}. "
            f"Say once where it lies on this machine: {command} --folder BASE"
        )
    return NotDownloaded(
        f"This model needs its base, {shown(name, 200)}, which is not on this machine. Get it once with: {command}"
    )


def open_pretrained(name: str, read: Callable[[str], Opened], command: str, download: bool = False) -> Opened:
    """Return what `read` makes of a model's folder. A whole copy on this machine needs no network.

    `read` raises `InputError` if the folder won't do. With `download`, a hub model that is missing or damaged is then
    fetched or repaired. Without it, the error advises `command`.
    """
    folder = local_folder(name)
    is_remote = not (name.startswith(_FOLDER) or _is_path(name))
    if folder and not is_remote:
        return read(folder)
    if folder:
        try:
            verify_snapshot(Path(folder), with_weights=download)
            return read(folder)
        except InputError as error:
            if not download:
                damaged = f"The copy of {shown(name, 200)} on this machine is damaged or incomplete. {error}"
                raise NotDownloaded(f"{damaged} Repair it with: {command}") from error
    if not (download and is_remote):
        raise _not_here(name, command)
    return read(str(download_snapshot(*on_hub(name))))


def load_pretrained(kind: str, name: str, progress: bool = False, **options: Any) -> Any:
    """Load a model with `kind`, one of transformers' Auto classes. It comes in float32, and none of its code is run."""
    import transformers

    if name.startswith(_FOLDER) or _is_path(name):
        source, advice = local_folder(name), ""
        if not source:
            raise _not_here(name, "softmask download-base --model MODEL")
    else:
        source, options["revision"] = on_hub(name)
        advice = " Check the name. A model is downloaded on its first use, which needs the network."
    if kind != "AutoTokenizer":
        options["dtype"] = torch.float32
    switch: Any = transformers.logging.enable_progress_bar if progress else transformers.logging.disable_progress_bar
    switch()
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # It would list the weights of heads that aren't used.
    try:
        return getattr(transformers, kind).from_pretrained(source, trust_remote_code=False, **options)
    except Exception as error:  # For a damaged file, safetensors and tokenizers raise nothing more specific.
        problem = f"Can't load {shown(name, 200)} ({first_line(error)}).{advice}"
        raise full_disk(name, error) or InputError(problem) from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def load_with_tokenizer(kind: str, folder: str, **options: Any) -> tuple[Any, Any]:
    """Return the tokenizer and the network in a folder."""
    network = load_pretrained(kind, folder, **options)
    tokenizer = load_pretrained("AutoTokenizer", folder)
    if len(tokenizer) <= len(set(tokenizer.all_special_ids)):  # Without its files, transformers makes an empty one.
        raise InputError(f"{shown(folder, 200)} lacks the files of its tokenizer.")
    return tokenizer, network
