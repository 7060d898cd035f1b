"""A corpus file to tokenised texts, with an account of every row that gave none."""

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
from softmask.text.corpus.splitting import TEXT_MARKER, Splitter, looks_english, texts_in
from softmask.text.coverage import Coverage, coverage
from softmask.text.statistics import LEAST_TEXTS, CorpusStatistics
from softmask.text.tokens import MAX_TOKENS

MAX_TEXTS, MAX_WORDS = 3_000_000, 2_000_000
_SAMPLE, _LINES_NAMED, _SAMPLE_LENGTH = 5, 5, 2000
_SURROGATE = re.compile(r"[\ud800-\udfff]")


@dataclass
class Tally:
    """How many rows share a fate, and the first few of their lines."""

    count: int = 0
    lines: list[int] = field(default_factory=list)

    def add(self, line: int) -> None:
        self.count += 1
        self.lines += [line] if len(self.lines) < _LINES_NAMED else []

    def __str__(self) -> str:
        more = ", …" if self.count > len(self.lines) else ""
        return f"line{'s' * (self.count > 1)} {', '.join(map(str, self.lines))}{more}"


@dataclass
class Corpus:
    """Made by `read_corpus`. `texts` holds each text's tokens, and `written` each text with its spacing and lines.

    `sample` has the start of the first few texts.

    `skipped` gives the rows without a text, by their fault. The texts that are `too_long` to train on are in
    `texts`. `options` are the keywords that it was read with, and `seconds` is how long that took.
    A model that is trained on it lists only the words and values that `least_texts` of its texts hold.
    """

    name: str
    sha256: str
    encoding: str
    layout: str
    columns: list[str]
    column: str
    english: bool
    options: dict[str, Any]
    _table: FieldTable = field(repr=False)
    texts: list[list[str]] = field(default_factory=list, repr=False)
    written: list[str] = field(default_factory=list, repr=False)
    sample: list[str] = field(default_factory=list)
    skipped: dict[str, Tally] = field(default_factory=dict)
    too_long: Tally = field(default_factory=Tally)
    bad_records: Tally = field(default_factory=Tally)
    seconds: float = 0
    least_texts: int = LEAST_TEXTS

    @property
    def tokens(self) -> int:
        return sum(map(len, self.texts))

    @property
    def fields(self) -> dict[str, list[str]]:
        """The values of each label column, and of each field of the records."""
        return self._table.values

    def record(self, text: int) -> dict[str, str]:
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
        return CorpusStatistics.count(self.texts)

    def coverage(self, min_count: int | None = None, max_words: int | None = None) -> Coverage:
        """The vocabulary of all the texts. That of a model leaves out its dev texts."""
        return coverage(self.statistics, min_count, max_words)

    def summary(self, training: bool = True) -> list[str]:
        """What was read, in sentences for people, with or without what matters to `training` a small model alone."""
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
    fields = [fields] if isinstance(fields, str) else None if fields is None else list(fields)
    column = None if column is None else str(column)
    source = open_text(file, encoding, name)
    expected = HEADER_NAMES | {
        bare_letters(typed) for typed in [column, *(fields or [])] if typed and not typed.isdecimal()
    }
    sheet = opened_up(read_sheet(source, expected, format))
    sheet = unwrapped(sheet, source) if sentences and not format else sheet
    columns = Columns(sheet, source.name)
    chosen = columns.named(column) if column and columns.names else columns.text()
    recorded = columns.record()
    spellings = {bare_letters(known): known for known in columns.names}
    table = FieldTable(fields and [spellings.get(bare_letters(typed), typed) for typed in fields])
    english = looks_english(columns.sample(chosen))
    given = {"column": column, "fields": fields, "sentences": sentences, "format": format, "encoding": encoding}
    options = {option: value for option, value in given.items() if value not in (None, False)}
    name, checksum = name or Path(file).name, hashlib.sha256(source.content).hexdigest()
    corpus = Corpus(name, checksum, source.encoding, sheet.layout, columns.names, chosen, english, options, table)
    split = Splitter(english)
    for row in sheet.rows():
        cells = columns.cells(row)
        values = values_in(cells.pop(chosen, ""))
        if fault := row.fault or (any(map(_SURROGATE.search, values)) and "has half a character"):
            corpus.skip(row.line, fault)
            continue
        texts = [text for value in values for text in texts_in(value, sentences)]
        if not texts:
            if not any(map(TEXT_MARKER.search, values)):  # A marker alone is as good as an empty line.
                corpus.skip(row.line, "has no text")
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
