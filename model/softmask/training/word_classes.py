"""Finding the class that each word usually has, for the order that goes by parts of speech.

A sentence changes at every step of sampling, so it can't be tagged each time.
"""

from collections import Counter

import torch
from torch import Tensor

from softmask.syntax.analyser import Analyser
from softmask.syntax.labels import TAG_CLASSES
from softmask.text.corpus.reader import Corpus
from softmask.text.vocabulary import Vocabulary
from softmask.training.labelling import labelling_order

# Texts are tagged until each word has been seen this often.
_SIGHTINGS = 5
_CLASSES = 3


def word_classes(corpus: Corpus, vocabulary: Vocabulary, analyser: Analyser) -> Tensor:
    """Return the commonest class (words) of each word, from just enough texts to show every word a few times."""
    texts = []
    seen = Counter[int]()
    for number in labelling_order(corpus):
        ids = vocabulary.encode(corpus.texts[number])
        if any(seen[word] < _SIGHTINGS for word in ids):
            texts.append(corpus.texts[number])
            seen.update(ids)
    votes = [[0] * _CLASSES for _ in vocabulary.words]
    for text, tags in zip(texts, analyser.tags(texts), strict=True):
        for word, tag in zip(vocabulary.encode(text), tags, strict=True):
            votes[word][TAG_CLASSES.get(tag, 0)] += 1
    return torch.tensor(votes).argmax(-1)
