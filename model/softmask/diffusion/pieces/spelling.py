"""Which pieces may stand where, so that pieces drawn one by one make whole words and whole contractions."""

from enum import IntFlag, auto

import torch
from torch import Tensor, nn

from softmask.text.pieces import Pieces
from softmask.text.statistics import UNSEEN, CorpusStatistics
from softmask.text.vocabulary import Vocabulary

# The pieces that 't can follow. The stems are no words by themselves.
_STEMS = "don doesn didn isn aren wasn weren hasn hadn couldn wouldn shouldn mightn mustn needn ain"
_HOSTS = f"{_STEMS} can won haven"
_CLITICS = ("'s", "'re", "'ll", "'ve", "'d", "'m")
# A piece is a word if it is one in this share of its occurrences. " ant" mostly begins a longer word.
_OFTEN_WHOLE = 0.3
# A forbidden piece loses this many nats, so that something is left to draw where the rules conflict.
_PENALTY = 50


class Sort(IntFlag):
    """What a piece is like. Most pieces are of several sorts."""

    WORD = auto()  # A space and a whole word.
    START = auto()  # A space and letters that are no common word: " gir".
    BARE = auto()  # Letters without a space: "affe", or a word after a quotation mark.
    MARK = auto()  # Punctuation or a symbol.
    SEVERAL = auto()  # Several different marks: '."'.
    BREAK = auto()  # A line break.
    NOT = auto()  # The 't of "don't".
    CLITIC = auto()  # 's, 'll and the like.
    STEM = auto()  # " didn".
    NO_HOST = auto()  # Any piece that 't can't follow.
    APOSTROPHE = auto()  # One without a space or letters.
    NO_PLURAL = auto()  # Letters that an apostrophe can't follow, as it does in "boys'" and "o'clock".


LETTERS = Sort.WORD | Sort.START | Sort.BARE
CONTRACTED = Sort.NOT | Sort.CLITIC
# These sorts can't stand where one position must be one whole word, and where it goes on with a word.
NO_WHOLE_WORD = Sort.START | Sort.BARE | Sort.SEVERAL | Sort.BREAK
NO_CONTINUATION = Sort.WORD | Sort.START | Sort.MARK | Sort.BREAK | CONTRACTED


def _sort_of(spelling: str, is_word: bool) -> Sort:
    """Return the sorts of a piece. One of no sort is never written."""
    text = spelling.removeprefix(" ")
    if spelling == "\n":
        return Sort.BREAK | Sort.NO_HOST
    if not (text and text.isprintable()) or " " in text:
        return Sort(0)
    if spelling == "'t":
        return Sort.NOT | Sort.NO_HOST
    if spelling in _CLITICS:
        return Sort.CLITIC | Sort.NO_HOST
    if spelling in ("'", "’"):
        return Sort.APOSTROPHE | Sort.MARK | Sort.NO_HOST
    if not text[0].isalnum():
        return Sort.MARK | Sort.NO_HOST | (Sort.SEVERAL if len(set(text)) > 1 else 0)

    is_stem = text.lower() in _STEMS.split()
    is_host = text.lower() in _HOSTS.split()
    sort = Sort.BARE if spelling == text else Sort.WORD if is_word or is_stem else Sort.START
    if not (text.endswith("s") or spelling in (" o", " O")):
        sort |= Sort.NO_PLURAL
    return sort | (Sort.STEM if is_stem else 0) | (0 if is_host else Sort.NO_HOST)


def _forbidden_after(left: int) -> Sort:
    """Return the sorts that can't follow a piece of the sorts `left`."""
    forbidden = Sort(0)
    if left & Sort.NO_HOST or not left:
        forbidden |= Sort.NOT
    if left & Sort.STEM:
        forbidden |= LETTERS | Sort.MARK | Sort.BREAK | Sort.CLITIC
    if left & CONTRACTED:
        forbidden |= Sort.BARE | Sort.APOSTROPHE
    if left & Sort.NO_PLURAL:
        forbidden |= Sort.APOSTROPHE
    if not left & LETTERS:
        forbidden |= Sort.CLITIC
    return forbidden


def _forbidden_before(right: int) -> Sort:
    """Return the sorts that can't precede a piece of the sorts `right`."""
    if right & Sort.NOT:
        return Sort.NO_HOST
    if right & Sort.BARE:
        return CONTRACTED | Sort.STEM
    if right & Sort.APOSTROPHE:
        return Sort.NO_PLURAL | CONTRACTED
    if right & Sort.CLITIC:
        return Sort.STEM | Sort.MARK | Sort.BREAK | CONTRACTED
    return Sort.STEM


class Spelling(nn.Module):
    """`sorts` (vocabulary) has the sorts of each piece. `words` are those of the corpus that are one piece."""

    def __init__(
        self, pieces: Pieces, words: Vocabulary, word_counts: CorpusStatistics, piece_counts: CorpusStatistics
    ) -> None:
        super().__init__()

        def is_word(spelling: str) -> bool:
            word = spelling.strip()
            as_piece = piece_counts.words.get(spelling, UNSEEN).times
            return word in words and word_counts.words.get(word, UNSEEN).times >= _OFTEN_WHOLE * as_piece

        self._listed = [_sort_of(spelling, is_word(spelling)) for spelling in pieces.spellings]
        sorts = torch.tensor(self._listed, dtype=torch.int16)
        kinds, kind_of = sorts.unique(return_inverse=True)
        after = torch.tensor([_forbidden_after(kind) for kind in kinds.tolist()])
        before = torch.tensor([_forbidden_before(kind) for kind in kinds.tolist()])
        # Nothing is forbidden beside a piece that is still masked.
        self.after = nn.Buffer(after[kind_of].index_fill(0, torch.tensor(pieces.mask), 0), persistent=False)
        self.before = nn.Buffer(before[kind_of].index_fill(0, torch.tensor(pieces.mask), 0), persistent=False)
        self.sorts = nn.Buffer(sorts, persistent=False)

    def is_of(self, piece: int, sorts: Sort) -> bool:
        """Tell whether a piece is of any of some sorts."""
        return bool(self._listed[piece] & sorts)

    def forbidden(self, showing: Tensor, places: Tensor, always: Tensor) -> Tensor:
        """Return the sorts that can't stand at each position: (batch, position).

        `showing` (batch, piece) is the text, with a mask for each piece that doesn't show. The positions stand at
        `places` in it, and `always` has the sorts that can't stand there beside any neighbours.
        """
        left = showing.gather(1, (places - 1).clamp_min(0))
        right = showing.gather(1, places + 1)
        return always | self.after[left] | self.before[right]

    def enforce(self, logits: Tensor, forbidden: Tensor) -> Tensor:
        """Lower the `logits` (..., vocabulary) of the pieces that are of a `forbidden` (...) sort."""
        breaks_a_rule = (forbidden[..., None].short() & self.sorts).clamp_max_(1)
        return logits.sub_(breaks_a_rule, alpha=_PENALTY)
