"""Turning records into the input of a conditional language model, and its output back into words."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from softmask.controls.goal import Fields
from softmask.support.devices import send
from softmask.text.tokens import Token, tokenize, typed_tokens
from softmask.text.vocabulary import Vocabulary

Record = Mapping[str, str]
_DROPPED = -1


class Encoded(NamedTuple):
    """A batch of records, in the two forms that the networks read."""

    sequence: Tensor  # (batch, position): padding, and then the symbol of each field followed by that of its value.
    vector: Tensor  # (batch, symbol): 1 for each of the same symbols.


def _spelled(value: str) -> list[str]:
    """Return the tokens of a copied value, which keep the spacing within it, as in "C# 4U"."""
    first, *others = typed_tokens(value)
    # Ordinary spacing would join a value such as "-5" to the word before it.
    opening = str(first) if first[0].isalnum() else Token(first, before=" ")
    return [opening, *(Token(token, before=token.before) for token in others)]


class Records:
    """The symbols that records are read as, and the ids that are written: the vocabulary's, `end`, and the slots.

    The value of a `copied` field, such as a name, is hidden from the network, which writes the field's slot instead.
    So a name can stand with fields that it never had in training.
    """

    def __init__(self, vocabulary: Vocabulary, fields: Fields, copied: Sequence[str]) -> None:
        self.vocabulary = vocabulary
        self.fields = fields
        self.end = len(vocabulary)
        self.slots = {field: self.end + number for number, field in enumerate(copied, start=1)}
        self.outputs = self.end + 1 + len(copied)
        self.length = max(2, 2 * len(fields))

        # A field's own symbol is (field, None), and all values of a copied one share (field, ""). Symbol 0 pads.
        pairs = [(field, value) for field in fields for value in (None, *([""] if field in copied else fields[field]))]
        self._symbols = {pair: number for number, pair in enumerate(pairs, start=1)}
        self.symbols = len(pairs) + 1
        self._words = cache(tokenize)
        self._spelled = cache(_spelled)

    def encode(self, records: Sequence[Record], reverse: bool, device: torch.device) -> Encoded:
        """Return some records as tensors on `device`. With `reverse`, each sequence runs backwards."""
        sequence = np.zeros((len(records), self.length), np.int64)
        vector = np.zeros((len(records), self.symbols), np.float32)
        for row, record in enumerate(records):
            given = ((field, "" if field in self.slots else record[field]) for field in self.fields if field in record)
            symbols = [self._symbols[field, part] for field, value in given for part in (None, value)]
            sequence[row, self.length - len(symbols) :] = symbols[::-1] if reverse else symbols
            vector[row, symbols] = 1
        return Encoded(send(torch.from_numpy(sequence), device), send(torch.from_numpy(vector), device))

    def ids(self, tokens: Sequence[str], record: Record) -> list[int]:
        """Return the ids of a text, with one slot wherever it spells a copied value of its `record`."""
        ids = self.vocabulary.encode(tokens)
        lower = [token.lower() for token in tokens]
        for field in (field for field in self.slots if field in record):
            words = [word.lower() for word in self._words(record[field])]
            for start in (start for start, word in enumerate(lower) if word == words[0]):
                place = slice(start, start + len(words))
                is_untouched = all(0 <= word < self.end for word in ids[place])
                if lower[place] == words and is_untouched:
                    ids[place] = [self.slots[field]] + [_DROPPED] * (len(words) - 1)
        return [word for word in ids if word != _DROPPED]

    def spell(self, word: int, record: Record) -> list[str]:
        """Return the tokens of one id: a word, none for the end, or for a slot the `record`'s value."""
        if word < self.end:
            return [self.vocabulary.words[word]]
        if word == self.end:
            return []
        field = list(self.slots)[word - self.end - 1]
        return self._spelled(record[field])
