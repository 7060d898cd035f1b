import itertools
import math
from collections import Counter

import pytest
import torch

from softmask.baselines.search import Limits, search

WORDS, END, LONGEST = 3, 3, 3


class Table:
    """A language model with its own random distribution after every prefix."""

    def __init__(self, seed, rows=1):
        self.seed, self.prefixes = seed, [()] * rows

    def after(self, prefix):
        generator = torch.Generator().manual_seed(hash((self.seed, *prefix)) % 2**31)
        return (1.5 * torch.randn(WORDS + 1, generator=generator)).log_softmax(-1)

    def next(self, last):
        self.prefixes = [(*prefix, word) for prefix, word in zip(self.prefixes, last.tolist(), strict=True)]
        return torch.stack([self.after(prefix[1:]) for prefix in self.prefixes])

    def keep(self, rows):
        self.prefixes = [self.prefixes[row] for row in rows]

    def every_text(self):
        """With its log-probability. At the longest, the end is certain."""
        texts = (text for length in range(LONGEST + 1) for text in itertools.product(range(WORDS), repeat=length))
        return {
            text: sum(float(self.after(text[:at])[word]) for at, word in enumerate((*text, END)[:LONGEST]))
            for text in texts
        }


def found(seed, width=1, reward=0, temperature=0, count=1, shortest=0, sizes=(1, 1, 1, 0)):
    """The best text of each sentence, and its score."""
    limits = Limits(END, torch.tensor([sizes] * count), torch.full((count,), shortest), torch.full((count,), LONGEST))
    uniform = torch.rand(count, LONGEST + 1, generator=torch.Generator().manual_seed(0))
    texts = [[()] * width] * count
    for step in search(Table(seed, count * width), limits, width, reward, temperature, uniform):
        texts = [
            [beam[parent] + (word,) * (word != END) for parent, word in zip(parents, words, strict=True)]
            for beam, parents, words in zip(texts, step.parent.tolist(), step.word.tolist(), strict=True)
        ]
    return [(beam[0], score) for beam, score in zip(texts, step.score[:, 0].tolist(), strict=True)]


@pytest.mark.parametrize("reward", [0, 1.5])
@pytest.mark.parametrize("seed", range(6))
def test_a_wide_beam_finds_the_best_of_all_texts(seed, reward):
    scores = Table(seed).every_text()
    best = max(scores, key=lambda text: scores[text] + reward * len(text))
    assert found(seed, 40, reward, count=2) == [(best, pytest.approx(scores[best], abs=1e-5))] * 2


def test_greedy_search_takes_the_likeliest_word_and_can_miss_the_best_text():
    for seed in range(12):
        ((text, _),) = found(seed)
        wanted = (*text, END)[:LONGEST]
        assert tuple(int(Table(seed).after(text[:at]).argmax()) for at in range(len(wanted))) == wanted
    assert any(found(seed)[0][1] < found(seed, 40)[0][1] - 0.01 for seed in range(12))


def test_samples_follow_the_models_distribution():
    counts = Counter(text for text, _ in found(1, temperature=1, count=2000))
    for text, score in Table(1).every_text().items():
        assert counts[text] / 2000 == pytest.approx(math.exp(score), abs=0.03)


def test_no_text_has_a_barred_word_or_passes_its_limits():
    texts = {text for text, _ in found(0, temperature=2, count=200, shortest=2, sizes=(1, 2, -1, 0))}
    assert texts == {(0, 0), (1,), (0, 0, 0), (0, 1), (1, 0)}
