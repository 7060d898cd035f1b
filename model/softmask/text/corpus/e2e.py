"""Downloading the E2E data set (Novikova, Dušek and Rieser, 2017; CC BY-SA 4.0)."""

import hashlib
import http.client
import io
import urllib.request
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from softmask.support.errors import InputError
from softmask.support.files import write_whole

E2E_URL = "https://github.com/tuetschek/e2e-dataset/releases/download/v1.0.0/e2e-dataset.zip"
CHECKSUMS = {
    "trainset.csv": "f27d48df45815288ab15619d47a79028c300fbb7f42e373668aba0b98c1d57c6",
    "devset.csv": "fc26b78cdb849c80545f513b223d1e051138b43882eeb79e3eb153e689c864f9",
    "testset_w_refs.csv": "edc8db685e39bb9824d5bd70c18b1c9b0412d14b527aa960e2d1c8251ee15ccd",
}
# Well above the archive and each of its files. Whatever is cut at this size fails its checksum.
_MAX_BYTES = 50_000_000


def _is_genuine(name: str, content: bytes) -> bool:
    """Tell whether `content` is that of E2E's file `name`, by its checksum."""
    return hashlib.sha256(content).hexdigest() == CHECKSUMS[name]


def _fetch(url: str) -> dict[str, bytes]:
    """Download the zip archive at `url`, and return those of E2E's files that it holds, by name."""
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            archive = zipfile.ZipFile(io.BytesIO(response.read(_MAX_BYTES)))
        members = {PurePosixPath(member).name: member for member in archive.namelist()}
        return {name: archive.open(members[name]).read(_MAX_BYTES) for name in CHECKSUMS if name in members}
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{url} is not a whole zip archive. Try again, or give a mirror with --url.") from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"Can't download {url}: {error}. Try again, or give a mirror with --url.") from error


def download_e2e(folder: str | Path, url: str = E2E_URL) -> list[Path]:
    """Put E2E's three CSV files into `folder`, verified by SHA-256. No existing file is replaced."""
    paths = [Path(folder) / name for name in CHECKSUMS]
    for path in paths:
        if path.exists() and not (path.is_file() and _is_genuine(path.name, path.read_bytes())):
            raise InputError(f"{path} exists and is not E2E's file. Move it away, or choose another folder.")
    missing = [path for path in paths if not path.exists()]
    contents = _fetch(url) if missing else {}
    for path in missing:
        if path.name not in contents:
            raise InputError(f"{url} holds no {path.name}. Nothing was saved.")
        if not _is_genuine(path.name, contents[path.name]):
            raise InputError(f"{path.name} from {url} has the wrong SHA-256 checksum. Nothing was saved.")
    for path in missing:
        write_whole(path, contents[path.name])
    return paths
