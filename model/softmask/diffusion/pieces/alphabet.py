"""The alphabet of a model on a pretrained base: the base's own pieces, in which any word can be spelled."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from softmask.core.denoiser import Texts
from softmask.core.masked_lm import PADDING, PieceTexts
from softmask.diffusion.alphabet import Alphabet, Blueprint
from softmask.diffusion.pieces.blueprint import blueprint
from softmask.diffusion.pieces.spelling import Sort, Spelling
from softmask.text.pieces import Pieces, PieceVocabulary
from softmask.text.statistics import CorpusStatistics
from softmask.text.tokens import Slots
from softmask.text.vocabulary import Vocabulary

# See `without_haste`. It is in nats, and was chosen so that negations are about as common as in the dev set.
_HASTE = 1.5


@dataclass(frozen=True)
class Lexicon:
    """What an adapter knows of its corpus: the `words` that are one piece, and how often words and pieces occur."""

    words: Vocabulary
    word_counts: CorpusStatistics
    piece_counts: CorpusStatistics


@dataclass(frozen=True)
class SpelledTexts(PieceTexts):
    """Texts of pieces, with the rules that make their pieces into words."""

    forbidden: Tensor  # (batch, position): the sorts of piece that may not stand there.

    def rows(self, rows: Tensor) -> "SpelledTexts":
        """Return some of the texts. A row may be named several times."""
        return SpelledTexts(**{name: value[rows] for name, value in vars(self).items()})

    def showing(self, shows: Tensor) -> Tensor:
        """Return the rows of pieces (batch, piece), with the ids of the free positions that show, and other masks."""
        unwritten = self.pieces.gather(1, self.places)
        return self.pieces.scatter(1, self.places, torch.where(shows & self.free, self.ids, unwritten))


class PieceAlphabet(Alphabet):
    """A base's `pieces`. It reads at most `most_pieces` of them at once."""

    tokens_a_cpu_pass = 320

    def __init__(self, pieces: Pieces, lexicon: Lexicon, most_pieces: int) -> None:
        super().__init__(PieceVocabulary(pieces))
        self.pieces = pieces
        self.lexicon = lexicon
        self.most_pieces = most_pieces
        self.whole_words = lexicon.words
        self.spelling = Spelling(pieces, lexicon.words, lexicon.word_counts, lexicon.piece_counts)
        self.barred = (self.spelling.sorts == 0).nonzero()[:, 0]

    def id_of(self, word: str) -> int:
        """Return a word's first piece."""
        return self.pieces.of(word)[0]

    def can_read(self, word: str) -> bool:
        return True

    def ids_spelling(self, words: Collection[str]) -> list[int]:
        """Return the pieces that are one of some lower-case `words`, or that hold one, as " don" holds do and n't."""
        marks = [word for word in words if not any(map(str.isalnum, word))]
        found = []
        for piece, spelling in enumerate(self.vocabulary.words):
            held = [spelling.casefold(), *(mark for mark in marks if mark in spelling)]
            if spelling.endswith(("n", "'t")) and self.spelling.is_of(piece, Sort.STEM | Sort.NOT):
                held += ["n't", spelling.casefold()[:-1]]
            if any(word in words for word in held):
                found.append(piece)
        return found

    def lay_out(self, slots: Slots) -> Blueprint:
        return blueprint(self.pieces, slots, with_given=True)

    def texts(self, blueprints: Sequence[Blueprint]) -> SpelledTexts:
        pieces = self.padded([plan.ids for plan in blueprints], PADDING)
        places = self.padded([[position.place for position in plan.positions] for plan in blueprints])
        forbidden = self.padded([[position.forbidden for position in plan.positions] for plan in blueprints])
        ids = pieces.gather(1, places)
        valid = places > 0  # Place 0 holds the base's start token.
        given = valid & (ids != self.pieces.mask)
        return SpelledTexts(ids, given, valid, pieces, torch.zeros_like(pieces), places, forbidden)

    def well_spelled(self, logits: Tensor, texts: Texts, shows: Tensor) -> Tensor:
        assert isinstance(texts, SpelledTexts)
        forbidden = self.spelling.forbidden(texts.showing(shows), texts.places, texts.forbidden)
        return self.spelling.enforce(logits, forbidden)

    def without_haste(self, logits: Tensor, texts: Texts, shows: Tensor) -> Tensor:
        """Lower the logit of 't where the piece before it is still masked.

        That one piece pools the chances of "don't", "can't" and all their kind. A low temperature favours the likeliest
        piece, and would so put a negation into every third sentence.
        """
        assert isinstance(texts, SpelledTexts)
        before = texts.showing(shows).gather(1, (texts.places - 1).clamp_min(0))  # (batch, position)
        is_hasty = (before == self.pieces.mask) & ~shows
        negation = torch.full_like(texts.ids, self.id_of("n't"))
        return logits.scatter_add(-1, negation[..., None], -_HASTE * is_hasty[..., None].float())
