"""A corpus made ready for training: its dev texts, its vocabulary and its batches."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softmask.errors import InputError
from softmask.text.corpus import Corpus, read_corpus
from softmask.text.coverage import coverage
from softmask.text.statistics import CorpusStatistics
from softmask.text.tokens import MAX_TOKENS
from softmask.text.vocabulary import Vocabulary
from softmask.training.batches import Batches
from softmask.training.recipe import Recipe

_MIN_TEXTS, _MAX_DEV_TEXTS = 20, 1000


@dataclass(frozen=True)
class TrainingData:
    statistics: CorpusStatistics
    vocabulary: Vocabulary
    batches: Batches
    dev: Batches
    notes: tuple[str, ...] = ()


def read_dev(file: str | Path, corpus: Corpus) -> Corpus:
    """A file of the corpus's own type is read as the corpus was."""
    alike = Path(file).suffix.lower() == Path(corpus.name).suffix.lower()
    shared = ("sentences", "column", "format", "encoding") if alike else ("sentences",)
    return read_corpus(file, **{name: value for name, value in corpus.options.items() if name in shared})


def _split(corpus: Corpus, dev: Corpus | None) -> tuple[list[list[str]], list[list[str]]]:
    """Training and dev texts. Without a dev file, a twentieth of the corpus is held out."""
    usable = len(corpus.texts) - corpus.too_long.count
    if usable < _MIN_TEXTS:
        advice = "Add --sentences" if corpus.too_long.count else "Give it more, one a line or a row"
        raise InputError(
            f"{corpus.name} has {usable} texts of at most {MAX_TOKENS} tokens; training needs {_MIN_TEXTS}. {advice}."
        )
    source = dev or corpus
    fitting = [index for index, text in enumerate(source.texts) if len(text) <= MAX_TOKENS]
    if not fitting:
        raise InputError(f"{source.name} has no text of at most {MAX_TOKENS} tokens.")
    size = min(_MAX_DEV_TEXTS, len(fitting) if dev else len(fitting) // 20)
    held = set(np.random.default_rng(0).choice(fitting, size, replace=False).tolist())
    kept = [text for index, text in enumerate(corpus.texts) if dev or index not in held]
    return kept, [source.texts[index] for index in sorted(held)]


def prepare(
    corpus: Corpus, dev: Corpus | None, recipe: Recipe, min_count: int | None, max_words: int | None, seed: int
) -> TrainingData:
    texts, dev_texts = _split(corpus, dev)
    statistics = CorpusStatistics.count(texts)
    covered = coverage(statistics, min_count, max_words)
    if len(covered.words) < 2:
        few = f"{corpus.name} has under 2 words that occur {covered.min_count} times, so there is nothing to learn."
        raise InputError(" ".join([few, *covered.warnings]))
    vocabulary = Vocabulary(covered.words)
    fitting = (vocabulary.encode(text) for text in texts if len(text) <= MAX_TOKENS)
    batches = Batches(fitting, recipe.batch_tokens, seed, recipe.batch_texts)
    held = Batches(map(vocabulary.encode, dev_texts), recipe.batch_tokens, 0)
    split = f"{batches.texts:,} texts to train on, and {held.texts:,} held out for the dev loss."
    return TrainingData(statistics, vocabulary, batches, held, (split, *covered.summary()))
