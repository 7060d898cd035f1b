"""Measuring the quality of sentences on E2E, beside dev texts of the same lengths."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from softmask.study.kneser_ney import KneserNey
from softmask.study.targets import e2e_file, split_corpus
from softmask.text.corpus.reader import read_corpus
from softmask.text.tokens import MAX_TOKENS

Text = Sequence[str]
# These words of names also stand alone in good sentences ("in Cambridge", "Indian Cuisine").
_ORDINARY = {"The", "All", "One", "Two", "Taste", "Cambridge", "Indian", "Cuisine", "Café", "Bar", "Hotel"}
# The human side of a comparison is the mean over this many draws of dev texts.
_HUMAN_DRAWS = 20


def variety(texts: Iterable[Text]) -> float:
    """Return the share of the trigrams that are distinct, over all the texts together and without letter case."""
    trigrams = [tuple(word.lower() for word in text[i : i + 3]) for text in texts for i in range(len(text) - 2)]
    return len(set(trigrams)) / max(1, len(trigrams))


def doubles_a_word(text: Text) -> bool:
    """Tell whether a text has the same word twice in a row."""
    return any(first.lower() == second.lower() for first, second in pairwise(text))


class Venues:
    """The names of E2E's venues, for finding texts that blend them or cut them short."""

    def __init__(self, names: Iterable[str]) -> None:
        split = [name.split() for name in names]
        self._names = [[word.lower() for word in name if word != "The"] for name in split]
        self._parts = {word for name in split if len(name) > 1 for word in name if word.istitle()} - _ORDINARY

    def blended_in(self, text: Text) -> bool:
        """Tell whether a word of a venue's name stands outside its whole name, as in "The Rice Man" or "The Golden"."""
        lower = [word.lower() for word in text]
        inside = {
            start + offset
            for name in self._names
            for start in range(len(text))
            if lower[start : start + len(name)] == name
            for offset in range(len(name))
        }
        return any(word in self._parts and position not in inside for position, word in enumerate(text))


class QualityJudge:
    """A judge of sentence quality, built from E2E's files in `folder`. It scores samples, and never chooses them."""

    def __init__(self, folder: Path) -> None:
        corpus = read_corpus(e2e_file(folder, "trainset.csv"))
        self._dev = [text for text in split_corpus(folder, "dev").texts if len(text) <= MAX_TOKENS]
        self._ngrams = KneserNey(corpus.texts)
        self._training = {tuple(word.lower() for word in text) for text in corpus.texts}
        self._venues = Venues(name for field in ("name", "near") for name in corpus.fields.get(field, ()))

    def _measures(self, texts: Sequence[Text]) -> dict[str, float]:
        """Return every measure of one group of texts."""
        return {
            "perplexity": self._ngrams.perplexity(texts),
            "distinct_trigrams": variety(texts),
            "blended_names": fmean(map(self._venues.blended_in, texts)),
            "doubled_words": fmean(map(doubles_a_word, texts)),
            "copies": self.copies(texts),
        }

    def copies(self, texts: Sequence[Text]) -> float:
        """Return the share of `texts` that are in the training set, apart from their letter case."""
        return fmean(tuple(word.lower() for word in text) in self._training for text in texts)

    def compare(self, groups: Sequence[Sequence[Text]]) -> dict[str, dict[str, float]]:
        """Return the mean measures of some `groups` of texts as "model", and of dev texts like them as "human"."""
        chance = random.Random(0)
        human = [self._dev_texts_like(texts, chance) for texts in groups for _ in range(_HUMAN_DRAWS)]
        return {"model": self._mean_measures(groups), "human": self._mean_measures(human)}

    def _mean_measures(self, groups: Sequence[Sequence[Text]]) -> dict[str, float]:
        """Return the mean of each measure over some groups of texts."""
        measured = [self._measures(texts) for texts in groups]
        return {name: round(fmean(measures[name] for measures in measured), 4) for name in measured[0]}

    def perplexity_ratio(self, texts: Sequence[Text]) -> float:
        """Return the perplexity of `texts`, divided by the mean perplexity of dev texts of the same lengths."""
        chance = random.Random(0)
        human = fmean(self._ngrams.perplexity(self._dev_texts_like(texts, chance)) for _ in range(_HUMAN_DRAWS))
        return self._ngrams.perplexity(texts) / human

    def _dev_texts_like(self, texts: Sequence[Text], chance: random.Random) -> list[Text]:
        """Return a random dev text for each of `texts`, of the nearest length that is left.

        No dev text is used twice, since that would lower the human variety.
        """
        unused = defaultdict(list)
        for human in chance.sample(self._dev, len(self._dev)):
            unused[len(human)].append(human)
        chosen: list[Text] = []
        for text in texts:
            distances = {length: abs(length - len(text)) for length, left in unused.items() if left}
            nearest = min(distances, key=distances.__getitem__)
            chosen.append(unused[nearest].pop())
        return chosen
