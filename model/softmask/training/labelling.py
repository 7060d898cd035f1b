"""`softmask label` writes the tags and the trees of a corpus's texts into a file, which grows until it is whole.

The file is JSON Lines: a header, and then a line a text. The texts come in a fixed random order, so an
unfinished file is a fair sample.
"""

import json
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from softmask.support.config import check_format
from softmask.support.errors import InputError, whole_number
from softmask.support.files import write_whole
from softmask.support.progress import Progress, Report, ignore, news
from softmask.syntax.analyser import Analyser, Analysis
from softmask.syntax.labels import TAGS
from softmask.syntax.trees import Tree
from softmask.text.corpus.reader import Corpus, as_corpus
from softmask.text.tokens import MAX_TOKENS

FORMAT = 1
# So many texts are labelled and written at a time.
_CHUNK = 50
# Training needs this many examples, and holds out one in as many for the dev loss, up to a limit.
_MIN_EXAMPLES = 20
_MAX_HELD_OUT = 300
_MAX_LIMIT = 10**9
_MAX_WORKERS = 256
Item = TypeVar("Item")


@dataclass(frozen=True)
class Labels:
    """The contents of a file of labels."""

    header: dict[str, Any]  # The corpus's name and checksum, the tagger and the parser.
    texts: dict[int, Analysis]  # Each labelled text, by its number in the corpus.

    def belong_to(self, corpus: Corpus) -> bool:
        """Tell whether these are the labels of `corpus`.

        The texts are compared as well as the checksum, since one file gives other texts when it is read with other
        options.
        """
        return self.header["sha256"] == corpus.sha256 and all(
            corpus.texts[number : number + 1] == [text.tokens] for number, text in self.texts.items()
        )


def _whole_lines(path: Path) -> bytes:
    """Return the bytes of a file of labels, without the half line that an interruption may leave at its end."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. `softmask label` makes a file of labels.") from error
    return content[: content.rfind(b"\n") + 1]


def read_labels(file: str | Path) -> Labels:
    """Read a file that `softmask label` wrote. An error names the line that can't be read."""
    path = Path(file)
    first, *lines = _whole_lines(path).splitlines() or [b""]
    number = 1
    try:
        header = json.loads(first)
        check_format("it", header["format"], FORMAT)
        header = {key: header[key] for key in ("format", "file", "sha256", "tagger", "parser")}
        texts = {}
        for line in lines:
            number += 1
            row = json.loads(line)
            text = Analysis(row["tokens"].split(" "), row["tags"].split(), Tree.read(row["tree"]))
            lengths_agree = len(text.tokens) == len(text.tags) == text.tree.length
            if not lengths_agree or any(tag not in TAGS for tag in text.tags):
                raise InputError("its tokens, tags and tree don't agree")
            texts[int(row["text"])] = text
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = str(error).rstrip(".") if isinstance(error, InputError) else "`softmask label` didn't write it"
        raise InputError(f"{path}, line {number}, can't be read as labels: {cause}.") from error
    return Labels(header, texts)


def labels_of(corpus: Corpus, file: str | Path) -> Labels:
    """Read a file of labels, and refuse it if they are those of another corpus."""
    if not (labels := read_labels(file)).belong_to(corpus):
        raise InputError(f"{file} holds the labels of another corpus. Run `softmask label` on {corpus.name}.")
    return labels


def held_out(examples: list[Item], file: str | Path) -> tuple[list[Item], list[Item]]:
    """Split examples into those to train on and a few for the dev loss. They must already be in a random order."""
    if len(examples) < _MIN_EXAMPLES:
        raise InputError(f"{file}: {len(examples)} usable texts; training needs {_MIN_EXAMPLES}. Label more.")
    kept = min(_MAX_HELD_OUT, len(examples) // _MIN_EXAMPLES)
    return examples[kept:], examples[:kept]


def _lines(analyser: Analyser, chunk: list[tuple[int, list[str]]]) -> bytes:
    """Label a chunk of numbered texts, and return their lines for the file."""
    texts = [tokens for _, tokens in chunk]
    rows = [
        {"text": number, "tokens": " ".join(tokens), "tags": " ".join(tags), "tree": str(tree)}
        for (number, tokens), tags, tree in zip(chunk, analyser.tags(texts), analyser.trees(texts), strict=True)
    ]
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def _in_order(analyser: Analyser, chunks: list[list[tuple[int, list[str]]]], workers: int) -> Iterator[bytes]:
    """Yield the lines of each chunk in order, while as many processes as `workers` label them."""
    if workers == 1:
        yield from map(partial(_lines, analyser), chunks)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        yield from pool.map(partial(_lines, analyser), chunks)
    finally:
        pool.shutdown(cancel_futures=True)


def labelling_order(corpus: Corpus) -> list[int]:
    """Return the numbers of the texts that are short enough to label, in the fixed random order of labelling."""
    order = np.random.default_rng(0).permutation(len(corpus.texts)).tolist()
    return [number for number in order if len(corpus.texts[number]) <= MAX_TOKENS]


def label(
    file: str | Path | Corpus,
    out: str | Path,
    *,
    analyser: Analyser | None = None,
    limit: int | None = None,
    workers: int = 1,
    on_progress: Report = ignore,
) -> Path:
    """Tag and parse the texts of `file`, or `limit` of them, into `out`. The same call continues an unfinished file."""
    path = Path(out)
    analyser = analyser or Analyser()
    limit = None if limit is None else whole_number("The limit", limit, 1, _MAX_LIMIT)
    workers = whole_number("The number of workers", workers, 1, _MAX_WORKERS)
    corpus = as_corpus(file)

    # 1. A file that exists must have been begun with the same corpus, tagger and parser.
    header = {"format": FORMAT, "file": corpus.name, "sha256": corpus.sha256, **asdict(analyser)}
    earlier = read_labels(path) if path.exists() else Labels(header, {})
    same = {"corpus": earlier.belong_to(corpus)} | {key: earlier.header[key] == header[key] for key in asdict(analyser)}
    for name, is_same in same.items():
        if not is_same:
            raise InputError(f"{path} holds the labels of another {name}. Choose a new file.")

    # 2. Label the texts that it lacks, and append each chunk as soon as it is done.
    wanted = labelling_order(corpus)[:limit]
    missing = [(number, corpus.texts[number]) for number in wanted if number not in earlier.texts]
    chunks = [missing[start : start + _CHUNK] for start in range(0, len(missing), _CHUNK)]
    done = 0
    began = time.perf_counter()
    on_progress(news(f"{len(missing):,} texts to label.", len(wanted) - len(missing), len(wanted)))
    for chunk, lines in zip(chunks, _in_order(analyser, chunks, workers), strict=True):
        if not done:  # Only now is it certain that the tagger and the parser load.
            write_whole(path, _whole_lines(path) if path.exists() else json.dumps(header).encode() + b"\n")
        try:
            with path.open("ab") as stream:
                stream.write(lines)
        except OSError as error:
            raise InputError(f"Can't write {path}: {error.strerror}. Free space, and run this again.") from error
        done += len(chunk)
        left = len(missing) - done
        seconds_left = (time.perf_counter() - began) / done * left
        on_progress(Progress(len(wanted) - left, len(wanted), seconds_left, None))
    return path
