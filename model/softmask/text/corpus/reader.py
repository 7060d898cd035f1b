"""Reading a corpus file as tokenised texts, with an account of every row that gave none."""

import hashlib
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from softmask.support.errors import InputError, bare_letters
from softmask.text.corpus.columns import HEADER_NAMES, Columns
from softmask.text.corpus.decoding import open_text
from softmask.text.corpus.fields import FieldTable, record_pairs
from softmask.text.corpus.layouts import PLAIN_TEXT, RECORDS, read_sheet, unwrapped
from softmask.text.corpus.nesting import opened_up, values_in
from softmask.text.corpus.rows import Row
from softmask.text.corpus.splitting import TEXT_MARKER, Splitter, looks_english, texts_in
from softmask.text.coverage import Coverage, coverage
from softmask.text.statistics import LEAST_TEXTS, CorpusStatistics
from softmask.text.tokens import MAX_TOKENS

MAX_TEXTS = 3_000_000
MAX_WORDS = 2_000_000
# A corpus shows the start of this many texts, up to so many characters of each.
_SAMPLE = 5
_SAMPLE_LENGTH = 2000
_LINES_NAMED = 5
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass
class Tally:
    """A count of the rows that share a fate, with the first few of their line numbers."""

    count: int = 0
    lines: list[int] = field(default_factory=list)

    def add(self, line: int) -> None:
        """Count the row at `line`."""
        self.count += 1
        if len(self.lines) < _LINES_NAMED:
            self.lines.append(line)

    def __str__(self) -> str:
        noun = "lines" if self.count > 1 else "line"
        more = ", …" if self.count > len(self.lines) else ""
        return f"{noun} {', '.join(map(str, self.lines))}{more}"


@dataclass
class Corpus:
    """The texts of a file, and an account of how they were read. `read_corpus` makes one."""

    name: str
    sha256: str
    encoding: str
    layout: str  # How the file is laid out, in words.
    columns: list[str]
    column: str  # The one that holds the texts.
    english: bool  # Whether the texts look English, and so were split by the rules for English.
    options: dict[str, Any]  # The keywords that it was read with.
    _table: FieldTable = field(repr=False)
    texts: list[list[str]] = field(default_factory=list, repr=False)  # The tokens of each text.
    written: list[str] = field(default_factory=list, repr=False)  # Each text with its spacing and its lines.
    sample: list[str] = field(default_factory=list)  # The start of the first few texts.
    skipped: dict[str, Tally] = field(default_factory=dict)  # The rows that gave no text, by their fault.
    too_long: Tally = field(default_factory=Tally)  # The texts that are kept, but too long for a small model.
    bad_records: Tally = field(default_factory=Tally)  # The rows whose record couldn't be read.
    seconds: float = 0  # How long the reading took.
    least_texts: int = LEAST_TEXTS  # A model lists only the words and values that this many of the texts hold.

    @property
    def tokens(self) -> int:
        """The number of tokens in all the texts."""
        return sum(map(len, self.texts))

    @property
    def fields(self) -> dict[str, list[str]]:
        """The values of each label column, and of each field of the records."""
        return self._table.values

    def record(self, text: int) -> dict[str, str]:
        """Return the value of each field that the text with this number has."""
        return self._table.record(text)

    def add(self, line: int, text: str, tokens: list[str]) -> None:
        """Append a text from the row at `line`."""
        self.texts.append(tokens)
        self.written.append(text)
        if len(tokens) > MAX_TOKENS:
            self.too_long.add(line)
        if len(self.sample) < _SAMPLE:
            self.sample.append(" ".join(text.split())[:_SAMPLE_LENGTH])

    def skip(self, line: int, fault: str) -> None:
        """Count the row at `line` as one that gave no text."""
        self.skipped.setdefault(fault, Tally()).add(line)

    def shareable(self) -> "Corpus":
        """Return the corpus without the values of its fields that a model's folder must not list."""
        return replace(self, _table=self._table.shareable()) if self.least_texts > 1 else self

    @cached_property
    def statistics(self) -> CorpusStatistics:
        """The counts of the words and of the texts' lengths."""
        return CorpusStatistics.count(self.texts)

    def coverage(self, min_count: int | None = None, max_words: int | None = None) -> Coverage:
        """Return the vocabulary of all the texts. A model's own may be smaller, since it leaves out the dev texts."""
        return coverage(self.statistics, min_count, max_words)

    def summary(self, training: bool = True) -> list[str]:
        """Return sentences that say what was read. With `training`, they add what matters only to training on it."""
        column = "" if self.layout in (PLAIN_TEXT, RECORDS) else f", texts from the column {self.column}"
        lines = [f"{self.name}: {self.layout} in {self.encoding}{column}."]
        lines.append(f"{len(self.texts):,} texts, {self.tokens:,} tokens.")
        lines += [f"Skipped {tally.count:,} ({tally}): the row {fault}." for fault, tally in self.skipped.items()]
        if not training:
            return lines
        if (long := self.too_long).count:
            advice = "" if self.options.get("sentences") else " --sentences makes a text of each sentence."
            lines.append(f"Too long to train on, with over {MAX_TOKENS} tokens: {long.count:,} ({long}).{advice}")
        if self.bad_records.count:
            lines.append(f"Records that are not field[value] pairs: {self.bad_records.count:,} ({self.bad_records}).")
        if fields := self.fields:
            lines.append(f"Fields: {', '.join(f'{name} ({len(values)} values)' for name, values in fields.items())}.")
        if self._table.dropped:
            lines.append(f"Left out for too many or too long values: {', '.join(sorted(self._table.dropped))}.")
        return lines


def _texts_of(row: Row, values: list[str], sentences: bool, corpus: Corpus) -> list[str]:
    """Return the texts in a row's `values`. If it has none, note the reason in `corpus`."""
    if row.fault:
        corpus.skip(row.line, row.fault)
        return []
    if any(map(_SURROGATE.search, values)):
        corpus.skip(row.line, "has half a character")
        return []
    texts = [text for value in values for text in texts_in(value, sentences)]
    if not texts and not any(map(TEXT_MARKER.search, values)):  # A marker alone is as good as an empty line.
        corpus.skip(row.line, "has no text")
    return texts


def read_corpus(
    file: str | Path,
    *,
    column: str | None = None,
    fields: Sequence[str] | None = None,
    sentences: bool = False,
    format: str | None = None,
    encoding: str | None = None,
    name: str | None = None,
) -> Corpus:
    """Read plain text, a table, JSON or `record||text` lines. The format and the encoding are found if not given.

    `column` names the texts' column, and `fields` the label columns or the records' fields to keep. With
    `sentences`, each sentence is a text. `name` stands for the file's own name.
    """
    began = time.perf_counter()
    if fields is not None:
        fields = [fields] if isinstance(fields, str) else list(fields)
    column = None if column is None else str(column)

    # 1. Decode the file, and find its layout. The columns that the user named help to find a table's header.
    source = open_text(file, encoding, name)
    named = [typed for typed in [column, *(fields or [])] if typed and not typed.isdecimal()]
    sheet = opened_up(read_sheet(source, HEADER_NAMES | set(map(bare_letters, named)), format))
    if sentences and not format:
        sheet = unwrapped(sheet, source)

    # 2. Find the columns of the texts, of the records and of the fields.
    columns = Columns(sheet, source.name)
    chosen = columns.named(column) if column and columns.names else columns.text()
    recorded = columns.record()
    spellings = {bare_letters(known): known for known in columns.names}
    table = FieldTable(fields and [spellings.get(bare_letters(typed), typed) for typed in fields])
    english = looks_english(columns.sample(chosen))
    given = {"column": column, "fields": fields, "sentences": sentences, "format": format, "encoding": encoding}
    options = {option: value for option, value in given.items() if value not in (None, False)}
    name = name or Path(file).name
    checksum = hashlib.sha256(source.content).hexdigest()
    corpus = Corpus(name, checksum, source.encoding, sheet.layout, columns.names, chosen, english, options, table)

    # 3. Take the texts and the fields of each row.
    split = Splitter(english)
    for row in sheet.rows():
        cells = columns.cells(row)
        texts = _texts_of(row, values_in(cells.pop(chosen, "")), sentences, corpus)
        if not texts:
            continue
        numbers = range(len(corpus.texts), len(corpus.texts) + len(texts))
        for text in texts:
            corpus.add(row.line, text, split(text))
        labels = {name: cell for name, cell in cells.items() if isinstance(cell, str)}
        pairs = record_pairs(labels.pop(recorded, "") if recorded else "", sheet.layout == RECORDS)
        if pairs is None:
            corpus.bad_records.add(row.line)
        table.add(numbers, pairs or (), recorded=True)
        table.add(numbers, labels.items(), recorded=False)
        if len(corpus.texts) > MAX_TEXTS or split.words > MAX_WORDS:
            raise InputError(
                f"By line {row.line:,}, {source.name} is past the limit of {MAX_TEXTS:,} texts or {MAX_WORDS:,} "
                "different words. Use a part of it."
            )

    if not corpus.texts:
        raise InputError(" ".join([f"{source.name} holds no text.", *corpus.summary()]))
    table.finish(len(corpus.texts), source.name)
    corpus.seconds = time.perf_counter() - began
    return corpus


def as_corpus(source: str | Path | Corpus, least_texts: int | None = None) -> Corpus:
    """Return a corpus to train on. A resumed run gives the `least_texts` that it began with."""
    corpus = source if isinstance(source, Corpus) else read_corpus(source)
    return replace(corpus, least_texts=least_texts or corpus.least_texts).shareable()
