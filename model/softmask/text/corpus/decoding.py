"""Decoding a file's bytes into lines of text."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import chardet

from softmask.support.errors import InputError, shown
from softmask.support.files import read_whole

MAX_FILE_BYTES = 250 * 10**6
_FENCE = re.compile(r"```\w*\s*")
_ADVICE = "Save it as text in UTF-8, or name its encoding, as in --encoding cp1251."


@dataclass(frozen=True)
class TextFile:
    """A file's bytes, which are all text in its `encoding`. `name` stands for the file in messages."""

    name: str
    content: bytes
    encoding: str

    def lines(self) -> Iterator[str]:
        """Yield the lines. Every kind of line end becomes a newline, and a Markdown fence becomes an empty line."""
        for line in io.TextIOWrapper(io.BytesIO(self.content), self.encoding):
            # Files that were joined hold byte order marks anywhere.
            yield "\n" if _FENCE.fullmatch(line) else line.replace("\ufeff", "")


def _bad_line(file: TextFile, before: str) -> InputError:
    """Return the error for a fault that follows the text `before`."""
    line = 1 + len(re.findall(r"\r\n?|\n", before))
    return InputError(f"{file.name}, line {line}, holds bytes that are not {file.encoding} text. {_ADVICE}")


def _check(file: TextFile) -> None:
    """Refuse a file that isn't all text in its encoding."""
    try:
        text = file.content.decode(file.encoding)
    except UnicodeDecodeError as error:
        raise _bad_line(file, file.content[: error.start].decode(file.encoding, "replace")) from error
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{file.name} can't be read in an encoding called {shown(file.encoding)}.") from error
    if "\0" in text:
        raise _bad_line(file, text.partition("\0")[0])


def open_text(
    file: str | Path, encoding: str | None = None, name: str | None = None, limit: int = MAX_FILE_BYTES
) -> TextFile:
    """Read a file of at most `limit` bytes. Without an `encoding`, chardet finds it."""
    name = name or str(file)
    content = read_whole(file, name, limit)
    if not encoding:
        found = chardet.detect(content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=limit)
        encoding = found["encoding"]
        if not encoding:
            raise InputError(f"{name} is binary ({found['mime_type']}), like an archive or an Office file. {_ADVICE}")
    text = TextFile(name, content, encoding)
    _check(text)
    if not any(line.strip() for line in text.lines()):
        raise InputError(f"{name} is empty.")
    return text
