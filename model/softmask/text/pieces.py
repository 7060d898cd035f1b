"""Splitting text into the pieces of a pretrained model. "giraffe" is two pieces, and "don't" is don and 't."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from softmask.text.tokens import lookup_form
from softmask.text.vocabulary import Vocabulary

# A byte that is only a part of a character is decoded as this.
_BROKEN = "\ufffd"


class Split(NamedTuple):
    """A text's pieces, and the character at which each of them ends."""

    ids: list[int]
    ends: list[int]


def normal_space(space: str) -> str:
    """Return white space as a model reads it: a line break, one space, or nothing."""
    if "\n" in space or "\r" in space:
        return "\n"
    return " " if space else ""


def normal_text(text: str) -> str:
    """Return a text as a model reads it. It starts with a space, so that its first word is spelled like any other."""
    return " " + re.sub(r"\s+", lambda found: normal_space(found[0]), lookup_form(text).strip())


class Pieces:
    """The tokenizer of a pretrained base, with the ids of its `start`, `end` and `mask` tokens.

    Some tokenizers, such as BERT's, drop the spaces around marks. For those, `keeps_spaces` is false.
    """

    def __init__(self, tokenizer: Any) -> None:
        self.start = tokenizer.cls_token_id
        self.end = tokenizer.sep_token_id
        self.mask = tokenizer.mask_token_id
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # A typed "[SEP]" is text.
        self.keeps_spaces = self.split(" a.").ids != self.split(" a .").ids

    @cached_property
    def spellings(self) -> list[str]:
        """The text of each piece, with the space before it. A special token or a part of a character has ""."""
        # A piece shows whether it starts with a space only when it is decoded after another one.
        anchor = self.split(" a").ids[:1]
        skipped = len(self._backend.decode(anchor, skip_special_tokens=False))
        pairs = [[*anchor, piece] for piece in range(self._backend.get_vocab_size())]
        texts = [text[skipped:] for text in self._backend.decode_batch(pairs, skip_special_tokens=False)]
        added = self._backend.get_added_tokens_decoder()
        return ["" if piece in added or _BROKEN in text else text for piece, text in enumerate(texts)]

    def split(self, text: str) -> Split:
        """Return the pieces of a text that `normal_text` has prepared."""
        return _split(self._backend.encode(text, add_special_tokens=False))

    def split_all(self, texts: Sequence[str]) -> list[Split]:
        """Return the pieces of many such prepared texts, working on all cores."""
        return [_split(encoding) for encoding in self._backend.encode_batch(texts, add_special_tokens=False)]

    def of(self, word: str) -> list[int]:
        """Return the pieces of a word in the middle of a sentence. A word follows a space there, and a mark doesn't."""
        word = "'t" if lookup_form(word) == "n't" else lookup_form(word)  # We split do|n't, and the bases don|'t.
        return self.split(f" {word}" if word[:1].isalnum() else word).ids or [self.mask]


def _split(encoding: Any) -> Split:
    """Return the ids and the ends of one of the tokenizer's encodings."""
    return Split(encoding.ids, [end for _, end in encoding.offsets])


class PieceVocabulary(Vocabulary):
    """A vocabulary of all a base's pieces. `words` has them without spaces. A word of several pieces is unknown."""

    def __init__(self, pieces: Pieces) -> None:
        super().__init__([spelling.strip(" ") for spelling in pieces.spellings[1:]])
        self.counted_as = tuple(pieces.spellings)
        # Most spellings come with a space and without one. A word takes the first, and a mark the second.
        self._ids = {}
        for piece, spelling in enumerate(pieces.spellings):
            word = self.words[piece]
            if word and (spelling.startswith(" ") or not word[0].isalnum()):
                is_usual = spelling.startswith(" ") == word[0].isalnum()
                if is_usual or word not in self._ids:
                    self._ids[word] = piece
        self._in_any_case = {}
