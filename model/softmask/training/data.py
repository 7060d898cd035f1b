"""Making a corpus ready for training: choosing its dev texts and its vocabulary, and cutting it into batches."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from torch import Tensor

from softmask.diffusion.functions import FunctionError
from softmask.diffusion.own_importance import Measure, mean_scores
from softmask.support.errors import InputError
from softmask.text.corpus.reader import Corpus, read_corpus
from softmask.text.coverage import coverage
from softmask.text.statistics import LEAST_TEXTS, CorpusStatistics
from softmask.text.tokens import MAX_TOKENS, lookup_form
from softmask.text.vocabulary import Vocabulary
from softmask.training.batches import Batches
from softmask.training.cached_latents import Encodings
from softmask.training.recipe import Recipe

_MIN_TEXTS = 20
# Without a dev file, one text in so many is held out.
_TEXTS_A_DEV_TEXT = 20
_MAX_DEV_TEXTS = 1000


@dataclass(frozen=True)
class TrainingData:
    """All that a small model learns from."""

    statistics: CorpusStatistics
    vocabulary: Vocabulary
    batches: Batches
    dev: Batches  # The texts that are held out to measure the dev loss.
    notes: tuple[str, ...] = ()  # A summary for the user.
    encodings: Encodings | None = None  # An encoder's latents, for a model that doesn't learn its own.
    classes: Tensor | None = None  # (words): the class of each word, for the order that goes by parts of speech.
    importance: Measure | None = None  # A user's own function.
    word_scores: Tensor | None = None  # (vocabulary): the mean of what that function gives each word.


def read_dev(file: str | Path | None, corpus: Corpus) -> Corpus | None:
    """Read the dev file, if there is one. A file of the corpus's own type is read with the corpus's options."""
    if file is None:
        return None
    alike = Path(file).suffix.lower() == Path(corpus.name).suffix.lower()
    shared = ("sentences", "column", "format", "encoding") if alike else ("sentences",)
    return read_corpus(file, **{name: value for name, value in corpus.options.items() if name in shared})


def split_numbers(corpus: Corpus, dev: Corpus | None, longest: int = MAX_TOKENS) -> tuple[list[int], list[int]]:
    """Return the numbers of the training and dev texts. Without a dev file, a twentieth of the corpus is held out.

    Only texts of at most `longest` tokens count.
    """
    usable = sum(len(text) <= longest for text in corpus.texts)
    if usable < _MIN_TEXTS:
        advice = "Add --sentences" if usable < len(corpus.texts) else "Give it more, one a line or a row"
        raise InputError(
            f"{corpus.name} has {usable} texts of at most {longest} tokens; training needs {_MIN_TEXTS}. {advice}."
        )
    source = dev or corpus
    fitting = [index for index, text in enumerate(source.texts) if len(text) <= longest]
    if not fitting:
        raise InputError(f"{source.name} has no text of at most {longest} tokens.")
    size = min(_MAX_DEV_TEXTS, len(fitting) if dev else len(fitting) // _TEXTS_A_DEV_TEXT)
    held = set(np.random.default_rng(0).choice(fitting, size, replace=False).tolist())
    return [index for index in range(len(corpus.texts)) if dev or index not in held], sorted(held)


def _in_order_of_appearance(statistics: CorpusStatistics, texts: list[list[str]]) -> CorpusStatistics:
    """Return the statistics with their words ordered by count, and then as the texts bring them.

    A run that lists every word numbers them in this way, so its checkpoint's weights need the same order to resume.
    """
    appearing = dict.fromkeys(lookup_form(token) for text in texts for token in text)
    ordered = sorted(appearing, key=lambda word: -statistics.words[word].times)
    return CorpusStatistics({word: statistics.words[word] for word in ordered}, statistics.lengths)


def vocabulary_of(
    corpus: Corpus, numbers: list[int], min_count: int | None, max_words: int | None
) -> tuple[Vocabulary, CorpusStatistics, list[str]]:
    """Return the vocabulary and the counts of the training texts, with a summary for people.

    Neither lists a word that only one text holds, so a folder that stores them gives no text away.
    """
    texts = [corpus.texts[number] for number in numbers]
    statistics = CorpusStatistics.count(texts)
    if corpus.least_texts < LEAST_TEXTS:
        statistics = _in_order_of_appearance(statistics, texts)
    covered = coverage(statistics, min_count, max_words, corpus.least_texts)
    if len(covered.words) < 2:
        few = (
            f"{corpus.name} has under 2 words that occur {covered.min_count} times and in more than one text, "
            "so there is nothing to learn."
        )
        raise InputError(" ".join([few, *covered.warnings]))
    return Vocabulary(covered.words), statistics.shareable(keep=set(covered.words)), covered.summary()


def prepare(
    corpus: Corpus, dev: Corpus | None, recipe: Recipe, min_count: int | None, max_words: int | None, seed: int
) -> TrainingData:
    """Split a corpus into training and dev texts, choose its vocabulary, and cut both into batches."""
    kept, held_out = split_numbers(corpus, dev)
    texts = [corpus.texts[number] for number in kept]
    dev_texts = [(dev or corpus).texts[number] for number in held_out]
    vocabulary, statistics, summary = vocabulary_of(corpus, kept, min_count, max_words)
    fitting = (vocabulary.encode(text) for text in texts if len(text) <= MAX_TOKENS)
    batches = Batches(fitting, recipe.batch_tokens, seed, recipe.batch_texts)
    held = Batches(map(vocabulary.encode, dev_texts), recipe.batch_tokens, 0)
    split = f"{batches.texts:,} texts to train on, and {held.texts:,} held out for the dev loss."
    return TrainingData(statistics, vocabulary, batches, held, (split, *summary))


def with_importance(data: TrainingData, importance: Measure) -> TrainingData:
    """Return the data with a user's own importance, which is tried on every training text first."""
    texts = (text.tolist() for group in data.batches.groups for text in group)
    try:
        return replace(data, importance=importance, word_scores=mean_scores(importance, data.vocabulary.words, texts))
    except FunctionError as error:
        raise error.during("before the first step of training") from error.__cause__
