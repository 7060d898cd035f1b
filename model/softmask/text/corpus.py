"""A corpus file to tokenised texts."""

import csv
import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

from softmask.errors import InputError
from softmask.text.tokens import tokenize

TEXT_COLUMNS = ("ref", "text")


@dataclass(frozen=True)
class Corpus:
    """`records` holds each text's `mr` column as it stands, or is empty if there is none."""

    name: str
    sha256: str
    texts: list[list[str]]
    records: list[str]


def _columns(content: str, path: Path) -> list[tuple[str, str | None]]:
    rows = csv.reader(io.StringIO(content, newline=""), strict=True)
    try:
        header = [name.strip().lower() for name in next(rows, [])]
        column = next((header.index(name) for name in TEXT_COLUMNS if name in header), None)
        if column is None:
            raise InputError(
                f"{path} has no column named {' or '.join(TEXT_COLUMNS)} in its first line. Name the column "
                "of texts so and separate with commas, or save one text a line in a .txt file."
            )
        texts = []
        for row in (row for row in rows if "".join(row).strip()):
            if len(row) != len(header):
                raise csv.Error(f"{len(row)} fields under {len(header)} headers")
            texts.append((row[column], row[header.index("mr")] if "mr" in header else None))
        return texts
    except csv.Error as error:
        raise InputError(f"{path}, line {rows.line_num}, is not valid CSV: {error}. Check its quotes.") from error


def read_corpus(file: str | Path) -> Corpus:
    """Read a CSV file with a `ref` or `text` column, such as E2E's, or a plain file of one text a line."""
    path = Path(file)
    if path.suffix.lower() in (".tsv", ".json", ".jsonl"):  # As lines of text, their fields would become words.
        raise InputError(f"{path}: {path.suffix} files can't be read. Save the texts as .csv, or one a line as .txt.")
    try:
        raw = path.read_bytes()
        content = raw.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
    if "\0" in content:
        raise InputError(f"{path} is not UTF-8 text: it holds NUL bytes. Save it as UTF-8.")
    if not content.strip():
        raise InputError(f"{path} is empty.")
    rows = _columns(content, path) if path.suffix.lower() == ".csv" else [(line, None) for line in content.splitlines()]
    kept = [(tokens, record) for line, record in rows if (tokens := tokenize(line))]
    if not kept:
        raise InputError(f"{path} holds no text below its header.")
    records = [record for _, record in kept if record is not None]
    return Corpus(path.name, hashlib.sha256(raw).hexdigest(), [tokens for tokens, _ in kept], records)
