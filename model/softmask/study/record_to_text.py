"""Scoring record-to-text on E2E, where one output for each record is held against all of its references."""

import csv
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any
from unicodedata import normalize

import jiwer
import numpy as np
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics.bleu import BLEU

from softmask.controls.goal import Fields
from softmask.study.intervals import with_interval
from softmask.study.targets import SPLITS, e2e_file
from softmask.support.errors import InputError
from softmask.text.corpus.decoding import open_text
from softmask.text.corpus.tables import read_table
from softmask.text.mentions import MentionFinder
from softmask.text.records import read_pairs
from softmask.text.tokens import tokenize

RECORD_TO_TEXT = "record-to-text"
_RESAMPLES = 1000


def references_in(e2e: Path, split: str) -> dict[str, list[str]]:
    """Return the human texts of each record in a split, with the records as E2E writes and orders them."""
    references: dict[str, list[str]] = {}
    with e2e_file(e2e, SPLITS[split]).open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            references.setdefault(row["mr"], []).append(row["ref"])
    return references


def read_outputs(file: str | Path, records: Collection[str]) -> list[str]:
    """Return another system's text for each of the `records`.

    The file is a table with a record in each row, and its text beside it or in the column `output`.
    """
    source = open_text(file)
    outputs: dict[str, str] = {}
    sheet = read_table(source, ("mr", "output"), certain=True)
    for row in sheet.rows() if sheet else ():
        filled = {name.lower(): str(cell) for name, cell in row.cells.items() if cell}
        cells = {name: " ".join(normalize("NFC", cell).split()) for name, cell in filled.items()}
        record = next((cell for cell in cells.values() if cell in records), None)
        texts = [cells["output"]] if "output" in cells else [cell for cell in cells.values() if cell != record]
        if record and texts and (len(texts) > 1 or outputs.setdefault(record, texts[0]) != texts[0]):
            raise InputError(f"{source.name}, line {row.line}, gives its record a second text. Keep one.")
    for record in records:
        if record not in outputs:
            raise InputError(f"{source.name} has no text for {record}. Check --split, and that records are as in E2E.")
    return [outputs[record] for record in records]


class _NoSynonyms:
    """A stand-in for WordNet, which would need a download."""

    def synsets(self, word: str) -> list[object]:
        """Return no synonyms for any word."""
        return []


def _variants() -> dict[str, str]:
    """Return a description of exactly how each metric is computed."""
    return {
        "bleu": f"sacrebleu {version('sacrebleu')}: corpus BLEU-4, 13a tokens, lower case, all references",
        "rouge_l": f"rouge-score {version('rouge-score')}: F1 without stemming, best reference, mean over records",
        "meteor": f"NLTK {version('nltk')}: exact and stem matches without WordNet, best reference, mean over records",
        "wer": f"jiwer {version('jiwer')}: lower-case tokens, nearest reference, mean over records",
        "fields": "the share of all values that are mentioned in their role, and not contradicted",
    }


def bleu(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, Any]:
    """Return the corpus BLEU of the outputs, with its 95% bootstrap interval over the records."""
    metric = BLEU(lowercase=True, force=True)
    pairs = zip(outputs, references, strict=True)
    parts = [metric.corpus_score([output], [[text] for text in texts]) for output, texts in pairs]
    counts = np.array([[*part.counts, *part.totals, part.sys_len, part.ref_len] for part in parts])

    def score(sums: np.ndarray) -> float:
        *grams, length, reference = sums.tolist()
        matched = grams[: metric.max_ngram_order]
        written = grams[metric.max_ngram_order :]
        return BLEU.compute_bleu(matched, written, length, reference, "exp").score

    figure, *interval = (round(value, 2) for value in with_interval(counts, score, _RESAMPLES))
    return {"bleu": figure, "bleu_interval": interval}


def text_scores(outputs: Sequence[str], references: Mapping[str, Sequence[str]], fields: Fields) -> dict[str, Any]:
    """Return BLEU, ROUGE-L, METEOR, the word error rate and the share of values that are given, all in percent."""
    rouge = RougeScorer(["rougeL"])
    scores = defaultdict(list)
    for output, (record, texts) in zip(outputs, references.items(), strict=True):
        ours, *theirs = ([token.lower() for token in tokenize(text)] for text in (output, *texts))
        scores["rouge_l"].append(rouge.score_multi(texts, output)["rougeL"].fmeasure)
        scores["meteor"].append(meteor_score(theirs, ours, wordnet=_NoSynonyms()))
        scores["wer"].append(min(jiwer.wer(" ".join(text), " ".join(ours)) for text in theirs))
        finder = MentionFinder(tokenize(output), fields)
        scores["fields"] += [not finder.mention(field, value).fault for field, value in read_pairs(record)]
    means = {name: round(100 * fmean(values), 2) for name, values in scores.items()}
    return bleu(outputs, list(references.values())) | means | {"variants": _variants()}
