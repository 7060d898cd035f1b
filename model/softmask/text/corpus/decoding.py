"""A file's bytes to lines of text."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from softmask.base.errors import InputError, shown
from softmask.base.files import read_whole

MAX_FILE_BYTES = 250 * 10**6
ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "utf_16_le": "UTF-16-LE", "utf_16_be": "UTF-16-BE"}
ENCODINGS |= {"utf_32": "UTF-32", "cp1252": "Windows-1252"}
# charset-normalizer's own limit on odd characters would refuse French or Finnish with many accents.
_ODDNESS = 1.2
_SIGNATURES = {
    b"PK\3\4": "a ZIP archive or an Office file. Unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Office file. Save it as CSV or plain text",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"%PDF-": "a PDF. Save its text as plain text",
    b"{\\rtf": "rich text. Save it as plain text",
    b"PAR1": "a Parquet file. Export it as CSV or JSON Lines",
}
_FENCE = re.compile(r"```\w*\s*")
# What damaged UTF-8, and other alphabets, look like in Windows-1252.
_GARBLED = re.compile(rb"[\xc2-\xef][\x80-\xbf]+|[\xc0-\xff]{4,}")
_ADVICE = "Save it as UTF-8, or name its encoding, as in --encoding cp1251."


@dataclass(frozen=True)
class TextFile:
    """`name` stands for the file in messages."""

    name: str
    content: bytes
    encoding: str

    def lines(self) -> Iterator[str]:
        """Every kind of line end becomes a newline, and a Markdown fence around pasted text an empty line."""
        for line in io.TextIOWrapper(io.BytesIO(self.content), self.encoding):
            # Files that were joined hold byte order marks anywhere.
            yield "\n" if _FENCE.fullmatch(line) else line.replace("\ufeff", "")


def _encoding_of(content: bytes, name: str) -> str:
    found = from_bytes(content, threshold=_ODDNESS, cp_isolation=list(ENCODINGS), preemptive_behaviour=False).best()
    if found is None:
        raise InputError(f"{name} is binary or damaged, or neither UTF-8, UTF-16 nor Windows-1252. {_ADVICE}")
    return ENCODINGS[found.encoding]


def _check(file: TextFile, named: bool) -> None:
    """Refuse a file that isn't all text in its encoding."""
    try:
        sound, nul, _ = file.content.decode(file.encoding).partition("\0")
    except UnicodeDecodeError as error:
        sound, nul = file.content[: error.start].decode(file.encoding, "replace"), "\0"
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{file.name} can't be read in an encoding called {shown(file.encoding)}.") from error
    if nul:
        line = 1 + len(re.findall(r"\r\n?|\n", sound))
        raise InputError(f"{file.name}, line {line}, holds bytes that are not {file.encoding} text. {_ADVICE}")
    garbled = b"".join(_GARBLED.findall(file.content)) if file.encoding == "Windows-1252" and not named else b""
    if garbled and len(garbled) > (len(sound) - len(sound.encode("ascii", "ignore"))) / 2:
        raise InputError(f"{file.name} is damaged UTF-8, or in an encoding that isn't recognised. {_ADVICE}")


def open_text(
    file: str | Path, encoding: str | None = None, name: str | None = None, limit: int = MAX_FILE_BYTES
) -> TextFile:
    """Read a file of at most `limit` bytes, and make sure that all of it is text."""
    name = name or str(file)
    content = read_whole(file, name, limit)
    for signature, kind in _SIGNATURES.items():
        if content.startswith(signature):
            raise InputError(f"{name} is not text: it is {kind}.")
    text = TextFile(name, content, encoding or _encoding_of(content, name))
    _check(text, named=bool(encoding))
    if not any(line.strip() for line in text.lines()):
        raise InputError(f"{name} is empty.")
    return text
