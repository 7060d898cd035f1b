"""An order says which words are masked first, and so which are written last.

It is a function that gives each position a priority. To add one, write such a function and give it a line in `ORDERS`.
It is then a value of `order=` in Python, of `--order` on the command line, and a choice on the page.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from softmask.core.importance import bucket_by_rank, shares, tfidf


class Words(NamedTuple):
    """Some texts as an order sees them. Tensors are (batch, position) unless a comment says otherwise."""

    ids: Tensor  # The words, as indices into `vocabulary`.
    valid: Tensor  # It is false where a short text is padded.
    tfidf: Tensor  # Eq. 6.
    entropy: Tensor  # Eq. 7. By default it is the surprisal −ln p, which the paper calls entropy.
    classes: Tensor  # 2 for a noun, 1 for a verb and 0 for the rest, if the model knows its words' tags.
    uniform: Tensor  # Random numbers that last for a whole run, if the order asks for them.
    probabilities: Tensor | None  # (batch, position, vocabulary): the denoiser's prediction, while it writes.
    vocabulary: Sequence[str]

    @property
    def tokens(self) -> list[list[str]]:
        """The words that `ids` stand for. Where a position isn't `valid`, its word means nothing."""
        return [[self.vocabulary[word] for word in row] for row in self.ids.tolist()]


def relevance(words: Words) -> Tensor:
    """Return each word's share of its text's tf-idf."""
    return shares(words.tfidf)


def entropy(words: Words) -> Tensor:
    """Return each word's share of its text's entropy."""
    return shares(words.entropy)


def importance(words: Words) -> Tensor:
    """Return the paper's measure of importance (Eq. 8)."""
    return relevance(words) + entropy(words)


def at_random(words: Words) -> Tensor:
    """Return a random number for each position."""
    return words.uniform


def word_class(words: Words) -> Tensor:
    """Return 2 for a noun, 1 for a verb and 0 for any other word."""
    return words.classes


def doubt(words: Words) -> Tensor:
    """Return 1 − p of each drawn word, so that the surest one shows first, as in LLaDA, Dream and MaskGIT."""
    assert words.probabilities is not None
    chance = words.probabilities.gather(-1, words.ids[..., None])[..., 0]
    return 1 - chance


def distance_from_start(words: Words) -> Tensor:
    """Return each position's number, so that a text is written from the left, as GPT writes."""
    return words.valid.cumsum(-1).float()


def bucket_by_class(classes: Tensor, valid: Tensor, buckets: int) -> Tensor:
    """Put the nouns in the first bucket, the verbs in the middle one and the rest in the last."""
    return (2 - classes) * (buckets - 1) // 2


@dataclass(frozen=True)
class Order:
    """An order, with what the product needs to know of it."""

    label: str  # Its name on the page.
    help: str  # It completes the sentence "A word's priority is …".
    priority: Callable[[Words], Tensor]  # The position with the highest is masked first, and so is written last.
    buckets: Callable[[Tensor, Tensor, int], Tensor] = bucket_by_rank  # It turns the priorities into buckets.
    random: bool = False  # Whether it reads `Words.uniform`.
    tagged: bool = False  # Whether it reads `Words.classes`.
    trains: bool = True  # Whether training and the Importance tab offer it.


ORDERS = {
    "importance": Order("Importance", "the sum of its tf-idf share and its entropy share (Eq. 8)", importance),
    "relevance": Order("Relevance", "its tf-idf share", relevance),
    "entropy": Order("Entropy", "its entropy share", entropy),
    "random": Order("Random", "a random number", at_random, random=True),
    "pos": Order(
        "Part of speech", "2 for a noun, 1 for a verb, and 0 for the rest", word_class, bucket_by_class, tagged=True
    ),
    "confidence": Order("Confidence", "the network's doubt of it, as in LLaDA", doubt, trains=False),
    "left-to-right": Order("Left to right", "its distance from the start", distance_from_start, trains=False),
}


class Ranker(nn.Module):
    """A ranker applies an `order` to texts, with a corpus's tables `idf` and `entropy`, which are (vocabulary) each.

    It sorts a text's words into `bucket_count` buckets, which for soft-masking must be as many as the schedule has.
    """

    def __init__(
        self, order: Order, idf: Tensor, entropy: Tensor, vocabulary: Sequence[str] = (), bucket_count: int = 3
    ) -> None:
        super().__init__()
        self.order = order
        self.vocabulary = vocabulary
        self.bucket_count = bucket_count
        self.uniform: Tensor | None = None
        self.idf = nn.Buffer(idf, persistent=False)
        self.entropy = nn.Buffer(entropy, persistent=False)
        self.classes = nn.Buffer(torch.zeros(len(idf), dtype=torch.long), persistent=order.tagged)

    def using(self, order: Order, uniform: Tensor | None = None) -> Self:
        """Return a ranker with the same tables, for an `order` whose random numbers are `uniform` (batch, position)."""
        other = copy.copy(self)
        other.order = order
        other.uniform = uniform
        return other

    def measure(self, ids: Tensor, valid: Tensor, probabilities: Tensor | None = None) -> Words:
        """Look up all that an order may want to know about the words `ids` (batch, position)."""
        entropy = self.entropy[ids] * valid
        return Words(
            ids=ids,
            valid=valid,
            tfidf=tfidf(ids, valid, self.idf),
            entropy=entropy,
            classes=self.classes[ids],
            uniform=torch.zeros_like(entropy) if self.uniform is None else self.uniform,
            probabilities=probabilities,
            vocabulary=self.vocabulary,
        )

    def buckets(self, ids: Tensor, valid: Tensor, probabilities: Tensor | None = None) -> Tensor:
        """Return the bucket of each word: (batch, position). Bucket 0 has the highest priorities."""
        priority = self.order.priority(self.measure(ids, valid, probabilities))
        return self.order.buckets(priority, valid, self.bucket_count)

    def expected_priority(self, ids: Tensor, valid: Tensor, probabilities: Tensor) -> Tensor:
        """Return the priorities from the tf-idf, the entropy and the class that are expected at each position.

        An order that reads `Words.ids` or `Words.tokens` still sees the words that were drawn.
        """

        def expected(table: Tensor) -> Tensor:
            return (probabilities @ table) * valid  # (batch, position)

        lengths = valid.sum(-1, keepdim=True)  # (batch, 1)
        words = self.measure(ids, valid, probabilities)._replace(
            tfidf=expected(self.idf) / lengths,
            entropy=expected(self.entropy),
            classes=expected(self.classes.float()),
        )
        return self.order.priority(words)
