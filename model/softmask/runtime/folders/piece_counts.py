"""The file of an adapter's folder that says how often each of the base's pieces occurs in its corpus."""

import json
from collections import Counter
from pathlib import Path

from softmask.runtime.folders.common import checked_counts
from softmask.support.config import reading, write_json
from softmask.text.pieces import Pieces
from softmask.text.statistics import CorpusStatistics, Occurrences

PIECES = "pieces.json"


def write_piece_counts(folder: Path, counts: CorpusStatistics) -> None:
    write_json(folder / PIECES, {"occurrences": counts.words, "lengths": counts.lengths}, indent=None)


def read_piece_counts(folder: Path) -> CorpusStatistics:
    with reading(folder / PIECES):
        return checked_counts(json.loads((folder / PIECES).read_bytes()))


def piece_counts_from_words(pieces: Pieces, words: CorpusStatistics) -> CorpusStatistics:
    """Estimate the counts for a folder of format 3, which counted only words."""
    times: Counter[str] = Counter()
    texts: Counter[str] = Counter()
    for word, seen in words.words.items():
        for piece in pieces.of(word):
            times[pieces.spellings[piece]] += seen.times
            texts[pieces.spellings[piece]] += seen.texts
    counts = {piece: Occurrences(count, min(texts[piece], words.texts)) for piece, count in times.most_common()}
    return CorpusStatistics(counts, words.lengths)
