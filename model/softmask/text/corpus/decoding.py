"""A file's bytes to lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from softmask.base.errors import InputError, shown

MAX_FILE_BYTES = 250 * 10**6
_SAMPLE, _PIECE = 1 << 16, 1 << 20
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
    codecs.BOM_UTF8: "UTF-8",
}
_SIGNATURES = {
    b"PK\3\4": "a ZIP archive or an Office file. Unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Office file. Save it as CSV or plain text",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"%PDF-": "a PDF. Save its text as plain text",
    b"{\\rtf": "rich text. Save it as plain text",
    b"PAR1": "a Parquet file. Export it as CSV or JSON Lines",
}
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19\x1c-\x1f]")
_FENCE = re.compile(r"```\w*\s*")
_WESTERN = "Windows-1252"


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


def _read(path: Path, name: str, limit: int) -> bytes:
    try:
        with path.open("rb") as file:  # A pipe has no size until it is read.
            if path.stat().st_size <= limit and len(content := file.read(limit + 1)) <= limit:
                return content
    except OSError as error:
        raise InputError(f"Can't read {name}: {error.strerror}.") from error
    raise InputError(f"{name} is larger than the limit of {limit / 10**6:g} MB. Use a part of it.")


def _first_fault(content: bytes, encoding: str) -> int | None:
    """The line of the first byte that `encoding` can't read, or of the first NUL."""
    decoder, line = codecs.getincrementaldecoder(encoding)("replace"), 1
    try:
        content.decode(encoding)
        marks = "\0"
    except UnicodeError:
        marks = "[\0\ufffd]"
    for start in range(0, len(content), _PIECE):
        text = decoder.decode(content[start : start + _PIECE], start + _PIECE >= len(content))
        fault = re.search(marks, text)
        line += text.count("\n" if "\n" in text else "\r", 0, fault.start() if fault else None)
        if fault:
            return line
    return None


def _guess(content: bytes, name: str) -> str:
    if marked := next((encoding for mark, encoding in _MARKS.items() if content.startswith(mark)), None):
        return marked
    sample = content[:_SAMPLE]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 25 + 5 * min(even, odd):  # Spaces and Latin letters have a zero byte.
        return "UTF-16-LE" if odd > even else "UTF-16-BE"
    if len(_CONTROL.findall(sample.decode("latin-1"))) > 1 + len(sample) / 50:
        raise InputError(f"{name} is a binary file, not text. Save the texts as CSV, or one a line as plain text.")
    try:
        content.decode("UTF-8")
    except UnicodeDecodeError as error:
        around = content[max(0, error.start - _PIECE) : error.start + _PIECE]
    else:
        return "UTF-8"
    # Other encodings hardly ever make valid UTF-8 by chance, so a file with much of it is UTF-8 with damage.
    as_utf8 = around.decode("UTF-8", "replace")
    broken = as_utf8.count("\ufffd")
    if len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - broken > broken / 2:
        return "UTF-8"
    # Western words have an accent here and there. Cyrillic, Greek or Chinese bytes would be nothing but accents.
    if len(b"".join(re.findall(rb"[\xc0-\xff]{4,}", around))) > broken / 4:
        raise InputError(
            f"{name} is neither UTF-8, UTF-16 nor {_WESTERN}. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1251."
        )
    return _WESTERN


def open_text(
    file: str | Path, encoding: str | None = None, name: str | None = None, limit: int = MAX_FILE_BYTES
) -> TextFile:
    """Read a file of at most `limit` bytes, and make sure that all of it is text."""
    name = name or str(file)
    content = _read(Path(file).expanduser(), name, limit)
    for signature, kind in _SIGNATURES.items():
        if content.startswith(signature):
            raise InputError(f"{name} is not text: it is {kind}.")
    encoding = encoding or _guess(content, name)
    try:
        line = _first_fault(content, encoding)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{name} can't be read in an encoding called {shown(encoding)}. Try UTF-8.") from error
    if line:
        raise InputError(
            f"{name}, line {line}, holds bytes that are not {encoding} text: the file is damaged, binary or in "
            "another encoding. Mend that line, save the file as UTF-8, or name its encoding with --encoding."
        )
    text = TextFile(name, content, encoding)
    if not any(line.strip() for line in text.lines()):
        raise InputError(f"{name} is empty.")
    return text
