"""Which words of a sentence are masked first, and why (Eq. 6 to 8)."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from softmask.core.importance import ENTROPIES, shares
from softmask.core.orders import ORDERS
from softmask.core.schedule import Schedule
from softmask.diffusion.functions import FunctionError
from softmask.diffusion.own_importance import Measure, checked_measure, order_by
from softmask.diffusion.variant import training_orders
from softmask.runtime.folders.common import DEFAULT_MODEL, find_model, read_words
from softmask.samples.sample import Frame, Position
from softmask.support.errors import InputError, checked_seed, one_of, shown, whole_number
from softmask.syntax.analyser import Analyser
from softmask.syntax.labels import TAG_CLASSES
from softmask.text.corpus.reader import read_corpus
from softmask.text.coverage import unspaced_notes
from softmask.text.english import EnglishStatistics
from softmask.text.importance import ranker_of
from softmask.text.statistics import UNSEEN, CorpusStatistics, Statistics
from softmask.text.tokens import MAX_TEXT_TOKENS, MAX_TOKENS, lookup_form, sentence_tokens

CORPORA: dict[str, Callable[[], Statistics]] = {
    "e2e": cache(lambda: read_words(find_model(DEFAULT_MODEL))[1]),
    "english": EnglishStatistics,
}


@dataclass(frozen=True)
class WordImportance:
    """`tfidf` is Eq. 6 and `entropy` Eq. 7; `importance` is the score that ranks the word.

    The word occurs `repeats` times in the sentence, `count` times in the corpus, and in `texts` of its
    texts. One that is not `known` counts once and is in no text. Bucket 1 is masked first. Only the order
    `pos` gives it a `tag`.
    """

    word: str
    tfidf: float
    entropy: float
    importance: float
    bucket: int
    known: bool
    tfidf_share: float
    entropy_share: float
    repeats: int
    count: int
    texts: int
    tag: str | None = None


@dataclass(frozen=True)
class Importance:
    words: list[WordImportance]
    buckets: int
    corpus_texts: int
    corpus_tokens: int
    notes: tuple[str, ...] = ()

    def forward(self) -> list[Frame]:
        """The sentence being masked, from t = 0 to T."""
        times, signal = Schedule(self.buckets).course(torch.tensor([word.bucket - 1 for word in self.words]))
        rows = (zip(self.words, row, strict=True) for row in signal.tolist())
        positions = (tuple(Position(word.word, level, word.bucket) for word, level in row) for row in rows)
        return [*map(Frame, times, positions)]


def _statistics(corpus: object) -> Statistics:
    if isinstance(corpus, CorpusStatistics):
        return corpus
    if isinstance(corpus, str) and corpus in CORPORA:
        return CORPORA[corpus]()
    if not isinstance(corpus, str | Path) or not corpus or not os.path.exists(path := os.path.expanduser(corpus)):
        choices = f"{', '.join(CORPORA)}, a file or a model's folder"
        raise InputError(f"The corpus must be one of {choices}, not {shown(str(corpus), 200)}.")
    return read_words(find_model(Path(path)))[1] if os.path.isdir(path) else read_corpus(path).statistics


def importance(
    text: str,
    *,
    corpus: str | Path | CorpusStatistics = "e2e",
    order: str = "importance",
    entropy: str = "surprisal",
    buckets: int = 3,
    seed: int = 0,
    analyser: Analyser | None = None,
    importance: Measure | None = None,
) -> Importance:
    """Score and bucket the words of `text`. `seed` matters to the random order alone, `analyser` to `pos`.

    `corpus` is e2e, english, a corpus file, a model's folder, or the `statistics` of a `Corpus` or a `Model`.
    `importance` is a function from the words to their scores, which takes the place of `order`.
    """
    chosen = ORDERS[one_of("The order", order, training_orders())]
    if importance is not None:
        chosen = order_by(checked_measure(importance))
    entropy = one_of("The entropy", entropy, ENTROPIES)
    buckets = whole_number("The number of buckets", buckets, 1, MAX_TOKENS)
    generator = torch.Generator().manual_seed(checked_seed(seed))
    sentence_tokens(text, limit=MAX_TEXT_TOKENS)  # Before a large corpus is read.
    statistics = _statistics(corpus)
    own = statistics.words if isinstance(statistics, CorpusStatistics) else ()
    tokens = sentence_tokens(text, own.__contains__, MAX_TEXT_TOKENS)

    forms = [lookup_form(token) for token in tokens]
    ids = torch.tensor([[forms.index(form) for form in forms]])
    ranker = ranker_of(forms, statistics, chosen, entropy, torch.float64)
    ranker.uniform = torch.rand(ids.shape, generator=generator)
    measured = ranker.measure(ids, ids >= 0)
    tags: Sequence[str | None] = [None] * len(tokens)
    if chosen.tagged:  # A sentence that stands still can be tagged in context.
        tags = (analyser or Analyser()).tags([tokens])[0]
        measured = measured._replace(classes=torch.tensor([[TAG_CLASSES.get(tag, 0) for tag in tags]]))
    try:
        scores = chosen.priority(measured)
    except FunctionError as error:
        raise error.during("for this text") from error.__cause__
    columns = measured.tfidf, measured.entropy, scores.double(), chosen.buckets(scores, measured.valid, buckets) + 1
    terms = shares(measured.tfidf), shares(measured.entropy)
    rows = zip(*(column[0].tolist() for column in (*columns, *terms)), strict=True)

    words = []
    for token, form, tag, (tfidf, nats, score, bucket, *parts) in zip(tokens, forms, tags, rows, strict=True):
        seen = statistics.find(token)
        counts = (forms.count(form), *(seen or UNSEEN))
        words.append(WordImportance(token, tfidf, nats, score, bucket, bool(seen), parts[0], parts[1], *counts, tag))
    return Importance(words, buckets, statistics.texts, statistics.tokens, unspaced_notes(tokens))
