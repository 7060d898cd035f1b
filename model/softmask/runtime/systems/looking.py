"""What the second look of a batch works with: the model's predictions under the run's rules, and its bans."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

from softmask.diffusion.functions import guided_by
from softmask.diffusion.guided import Rules
from softmask.diffusion.model import Diffusion
from softmask.diffusion.pieces.alphabet import PieceAlphabet, SpelledTexts
from softmask.diffusion.pieces.reading import PieceReader
from softmask.diffusion.pieces.spelling import LETTERS, Sort
from softmask.steering.on_pieces import PieceGuide
from softmask.support.devices import send
from softmask.text.bans import Bans


@dataclass(frozen=True)
class Unwanted:
    """Words that a run may not write. It never draws the `pieces`, and takes back whatever else is `listed`."""

    entries: tuple[str, ...]
    listed: Bans
    pieces: list[int]

    @classmethod
    def listed_in(cls, text: str, alphabet: PieceAlphabet) -> "Unwanted":
        """Return the bans of a model's own list, which has commas between its entries."""
        entries = tuple(filter(None, map(str.strip, text.split(","))))
        listed = Bans(entries)
        # A piece in lower case without a space is left free, since it mostly ends a harmless word.
        spellings = enumerate(alphabet.pieces.spellings)
        pieces = [piece for piece, spelled in spellings if not spelled[:1].islower() and spelled.strip() in listed]
        return cls(entries, listed, pieces)

    def with_words(self, words: Collection[str], alphabet: PieceAlphabet) -> "Unwanted":
        """Return these bans together with the `words` that a request avoids."""
        pieces = sorted({*self.pieces, *alphabet.ids_spelling(words)})
        return Unwanted(self.entries, Bans(self.entries, exact=words), pieces)


@dataclass(frozen=True)
class Look:
    """The two functions that `second_look` takes, for the finished `texts` of one batch."""

    model: Diffusion
    reader: PieceReader
    texts: SpelledTexts
    rules: Rules
    bans: Bans

    def predict(self, rows: Tensor, ids: Tensor, masked: Tensor) -> Tensor:
        """Return the logits (masked, vocabulary) of some rows, under the same rules as the run's own steps."""
        rules = self.rules
        texts = self.texts.rows(rows).holding(ids)
        logits = self.reader.logits(texts, masked)
        if isinstance(rules.steer, PieceGuide):
            logits = rules.steer.under_masks(logits, rows, ids, masked)
        if rules.taboo is not None:
            logits = logits.scatter(-1, rules.taboo[rows][masked][:, None], -torch.inf)
        logits = logits.index_fill_(-1, self.model.alphabet.barred, -torch.inf)
        if rules.banned is not None:
            logits = logits.index_fill_(-1, rules.banned, -torch.inf)

        if rules.guidance:  # A user's function expects every position. One that shows is sure of its piece.
            every = logits.new_full((*ids.shape, logits.shape[-1]), -torch.inf).scatter_(-1, ids[..., None], 0)
            every[masked] = logits
            words = self.model.ranker.measure(ids, texts.valid, every.softmax(-1))
            logits = guided_by(rules.guidance, words, every, masked)[masked]
        return logits

    def inspect(self, rows: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return the number of the word that each position belongs to, and whether it is part of a banned one."""
        alphabet = self.model.alphabet
        assert isinstance(alphabet, PieceAlphabet)
        texts = self.texts.rows(rows).holding(ids)
        text = texts.showing(texts.valid).clamp_min(0)  # (batch, piece)
        sorts = alphabet.spelling.sorts[text]
        goes_on = (sorts & (Sort.BARE | Sort.NOT)).bool() & (sorts.roll(1, -1) & LETTERS).bool()
        word = (~goes_on).cumsum(-1).gather(1, texts.places)

        banned = torch.zeros(text.shape, dtype=torch.bool)
        for row, pieces in enumerate(text.tolist()):
            spellings = [alphabet.pieces.spellings[piece] for piece in pieces]
            for found in self.bans.found_in("".join(spellings)):
                for at, end in enumerate(accumulate(map(len, spellings))):
                    banned[row, at] |= found.start < end < found.stop + len(spellings[at])
        return word, send(banned, ids.device).gather(1, texts.places)
