"""Which words of a sentence are masked first, and why (Eq. 6 to 8)."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch

from softmask.base.errors import MAX_SEED, InputError, one_of, shown, whole_number
from softmask.diffusion.schedule import Schedule
from softmask.samples.sample import Frame, Position
from softmask.syntax.analyser import Analyser
from softmask.systems.folders import DEFAULT_MODEL, find_model, read_words
from softmask.text.corpus.reader import read_corpus
from softmask.text.english import EnglishStatistics
from softmask.text.importance import (
    BY_TAG,
    ENTROPIES,
    ORDER_NAMES,
    ORDERS,
    TAG_CLASSES,
    Ranker,
    bucket_by_class,
    bucket_by_rank,
    shares,
)
from softmask.text.statistics import UNSEEN, CorpusStatistics, Statistics
from softmask.text.tokens import MAX_TOKENS, lookup_form, sentence_tokens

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

    def forward(self) -> list[Frame]:
        """The sentence being masked, from t = 0 to T."""
        times, signal = Schedule(self.buckets).course(torch.tensor([word.bucket - 1 for word in self.words]))
        return [
            Frame(
                t, tuple(Position(word.word, level, word.bucket) for word, level in zip(self.words, row, strict=True))
            )
            for t, row in zip(times, signal.tolist(), strict=True)
        ]


def _statistics(corpus: object) -> Statistics:
    if isinstance(corpus, CorpusStatistics):
        return corpus
    if isinstance(corpus, str) and corpus in CORPORA:
        return CORPORA[corpus]()
    if not isinstance(corpus, str | Path) or not corpus or not os.path.exists(path := os.path.expanduser(corpus)):
        raise InputError(
            f"The corpus must be one of {', '.join(CORPORA)}, a file or a model's folder, "
            f"not {shown(str(corpus), 200)}."
        )
    return read_words(find_model(Path(path)))[1] if os.path.isdir(path) else read_corpus(path).statistics


def importance(
    text: str,
    *,
    corpus: str | Path | CorpusStatistics = "e2e",
    order: str = "both",
    entropy: str = "surprisal",
    buckets: int = 3,
    seed: int = 0,
    analyser: Analyser | None = None,
) -> Importance:
    """Score and bucket the words of `text`. `seed` matters to the random order alone, `analyser` to `pos`.

    `corpus` is e2e, english, a corpus file, a model's folder, or the `statistics` of a `Corpus` or a `Model`.
    """
    order = one_of("The order", order, ORDER_NAMES)
    entropy = one_of("The entropy", entropy, ENTROPIES)
    buckets = whole_number("The number of buckets", buckets, 1, MAX_TOKENS)
    generator = torch.Generator().manual_seed(whole_number("The seed", seed, 0, MAX_SEED))
    sentence_tokens(text)  # Before a large corpus is read.
    statistics = _statistics(corpus)
    own = statistics.words if isinstance(statistics, CorpusStatistics) else ()
    tokens = sentence_tokens(text, own.__contains__)

    forms = [lookup_form(token) for token in tokens]
    ids = torch.tensor([[forms.index(form) for form in forms]])
    valid = torch.ones_like(ids, dtype=torch.bool)
    tfidf, information = Ranker(forms, statistics, entropy, torch.float64).measures(ids, valid)
    parts = shares(tfidf), shares(information)
    tags: Sequence[str | None] = [None] * len(tokens)
    if order == BY_TAG:
        tags = (analyser or Analyser()).tags([tokens])[0]
        classes = torch.tensor([[TAG_CLASSES.get(tag, 0) for tag in tags]])
        scores, ranks = classes.double(), bucket_by_class(classes, buckets)
    else:
        scores = ORDERS[order](*parts, torch.rand(ids.shape, generator=generator))
        ranks = bucket_by_rank(scores, valid, buckets)
    columns = (tfidf, information, scores, ranks + 1, *parts)

    words = []
    for token, form, tag, *values in zip(tokens, forms, tags, *(column[0].tolist() for column in columns), strict=True):
        weight, nats, total, bucket, tfidf_share, entropy_share = values
        seen = statistics.find(token)
        count, texts = seen or UNSEEN
        known, repeats = seen is not None, forms.count(form)
        words.append(
            WordImportance(
                token, weight, nats, total, bucket, known, tfidf_share, entropy_share, repeats, count, texts, tag
            )
        )
    return Importance(words, buckets, statistics.texts, statistics.tokens)
