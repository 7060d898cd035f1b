"""Our words as a pretrained model's sub-word pieces."""

import threading
from functools import lru_cache
from typing import Any

from softmask.text.tokens import lookup_form

# A text of 64 words must fit any base's positions, however long the words.
_MOST_PIECES = 7


class Pieces:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self._lock = tokenizer, threading.Lock()
        self.start, self.end, self.mask = tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.mask_token_id
        self.of = lru_cache(100_000)(self._of)

    def _split(self, text: str) -> list[int]:
        with self._lock:
            return list(self._tokenizer(text, add_special_tokens=False, split_special_tokens=True)["input_ids"])

    def _of(self, word: str) -> list[int]:
        """A word follows a space and a mark doesn't, but a capitalised word may be whole only at a text's start."""
        word = "'t" if lookup_form(word) == "n't" else lookup_form(word)  # We split do|n't, and the bases don|'t.
        spaced, bare = self._split(f" {word}"), self._split(word)
        whole = word[:1].isupper() and len(bare) == 1 < len(spaced)
        return (bare if whole or not word[:1].isalnum() else spaced)[:_MOST_PIECES] or [self.mask]

    def is_whole(self, word: str) -> bool:
        """Only a word of one piece can be written, since a position is one word and gets one prediction."""
        return len(pieces := self.of(word)) == 1 and pieces[0] not in self._tokenizer.all_special_ids
