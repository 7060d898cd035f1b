"""Downloading one commit of a model into the Hugging Face cache, and checking each file against its hash."""

import errno
import hashlib
import re
import shutil
from pathlib import Path

from huggingface_hub import HfApi, constants
from huggingface_hub.hf_api import RepoFile

from softmask.support.errors import InputError, shown
from softmask.support.files import sha256_of

WEIGHT_SUFFIXES = (".safetensors", ".bin")
# What a config or a tokenizer is kept in.
_SETTINGS_SUFFIXES = (".json", ".txt", ".model")
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def first_line(error: BaseException) -> str:
    """Return the first line of an error's message, or its class's name if it has none."""
    return str(error).strip().partition("\n")[0].rstrip(".:") or type(error).__name__


def full_disk(name: str, error: BaseException | None) -> InputError | None:
    """Return an error that names a full disk, if that is the cause of `error` or of one that led to it."""
    while error:
        # The hub's fast downloader is written in Rust, and passes on only the system's words.
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in str(error):
            return InputError(
                f"Can't download {shown(name, 200)}: the disk that holds {constants.HF_HUB_CACHE} is full. "
                "Free space, or set HF_HOME to a folder on another disk, and try again."
            )
        error = error.__cause__ or error.__context__
    return None


def _has_hash(file: Path, expected: str) -> bool:
    """Tell whether a file has the hash that the hub gives it: SHA-256 for a large file, and git's for a small one."""
    if not file.is_file():
        return False
    if sha256_of(file) == expected:
        return True
    if file.name.endswith(WEIGHT_SUFFIXES) and len(expected) == 64:
        return False
    content = file.read_bytes()
    in_git = hashlib.new("sha1" if len(expected) == 40 else "sha256", b"blob %d\0" % len(content) + content)
    return in_git.hexdigest() == expected


def verify_snapshot(folder: Path, with_weights: bool) -> None:
    """Raise `InputError` if a file of a cached model has changed. Each is a link to a file named by its hash."""
    for file in filter(Path.is_symlink, sorted(folder.iterdir())):
        expected = file.readlink().name
        wanted = file.name.endswith(_SETTINGS_SUFFIXES + WEIGHT_SUFFIXES * with_weights)
        if wanted and _HASH.fullmatch(expected) and not _has_hash(file, expected):
            raise InputError(f"Its {file.name} is not the file that was published.")


def _needed(files: list[RepoFile]) -> list[RepoFile]:
    """Return the settings, and the weights in one format: a repository often holds several."""
    safe = [file for file in files if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", file.path)]
    pickled = [file for file in files if re.fullmatch(r"pytorch_model(-\d+-of-\d+)?\.bin", file.path)]
    return [file for file in files if file.path.endswith(_SETTINGS_SUFFIXES)] + (safe or pickled)


def _download_file(hub: HfApi, repository: str, revision: str, file: RepoFile) -> Path:
    """Download a file, unless the cache holds it undamaged."""
    expected = file.lfs.sha256 if file.lfs else file.blob_id
    for again in (False, True):
        try:
            path = Path(str(hub.hf_hub_download(repository, file.path, revision=revision, force_download=again)))
        except Exception as error:
            cache = Path(constants.HF_HUB_CACHE)
            if cache.is_dir() and shutil.disk_usage(cache).free < file.size:
                raise OSError(errno.ENOSPC, "The file doesn't fit") from error
            raise
        if _has_hash(path, expected):
            return path
    raise OSError(f"{file.path} arrived damaged")


def download_snapshot(repository: str, revision: str) -> Path:
    """Make the cache's copy of a model whole, and return its folder. Only missing and damaged files are fetched."""
    hub = HfApi()
    try:
        listed = hub.list_repo_tree(repository, revision=revision)
        files = _needed([file for file in listed if isinstance(file, RepoFile)])
        if not any(file.path.endswith(WEIGHT_SUFFIXES) for file in files):
            raise ValueError("it has no weights for PyTorch")
        paths = [_download_file(hub, repository, revision, file) for file in files]
    except Exception as error:  # The hub's client raises those of its HTTP library, which changes between releases.
        problem = f"Can't download {shown(repository, 200)} ({first_line(error)}). Check the name, and the network."
        raise full_disk(repository, error) or InputError(problem) from error
    return paths[0].parent
