"""Splitting the texts of a corpus into tokens, in little memory and many times faster than one by one."""

import re
import unicodedata
from collections.abc import Iterable

import sentencex

from softmask.text.tokens import INVISIBLE, rejoined, tokenize

_INVISIBLE = re.compile(INVISIBLE.pattern + r"|\x1b\[[\d;]*m")
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f]")
# What stands between the texts that a language model such as GPT-2 is trained on.
TEXT_MARKER = re.compile(r"<\|(?:end|start|begin)_?of_?text\|>", re.IGNORECASE)
# A text looks English if at least this share of its words are among these.
_ENGLISH_SHARE = 0.01
_ENGLISH = {"the", "and", "with", "this", "that", "it", "you"}
# spaCy takes quadratic time on a long run of punctuation, and nothing this long is a word.
_LONGEST_CHUNK = 200
_MAX_REMEMBERED = 1_000_000


def tidy(text: str) -> str:
    """Return a text with its accents composed, its invisible characters dropped, and single spaces between words."""
    if not text.isprintable():
        text = _UNPRINTABLE.sub(" ", _INVISIBLE.sub("", text))
    return " ".join(unicodedata.normalize("NFC", text).split())


def texts_in(cell: str, sentences: bool) -> list[str]:
    """Return the texts of a cell, tidy but with their line breaks. With `sentences`, each sentence is one."""
    texts = ["\n".join(map(tidy, part.splitlines())).strip() for part in TEXT_MARKER.split(cell)]
    if sentences:
        # An empty line ends a sentence, and a single line break doesn't.
        paragraphs = (tidy(paragraph) for text in texts for paragraph in text.split("\n\n"))
        texts = [sentence.strip() for paragraph in paragraphs for sentence in sentencex.segment("en", paragraph)]
    return [text for text in texts if text]


def looks_english(texts: Iterable[str]) -> bool:
    """Tell whether some texts are in English, by how often a few common words occur."""
    words = [word for text in texts for word in text[:2000].lower().split()]
    return sum(word in _ENGLISH for word in words) >= _ENGLISH_SHARE * len(words)


class Splitter:
    """A tokenizer for a whole corpus, which remembers how it split each run of characters between spaces.

    Equal tokens share one string. English rules would split German "im" and French "dont", so a run of letters stays
    whole unless the corpus is `english`.
    """

    def __init__(self, english: bool) -> None:
        self._english = english
        self._seen: dict[str, list[str]] = {}
        self._words: dict[str, str] = {}

    @property
    def words(self) -> int:
        """The number of different tokens that it has made so far."""
        return len(self._words)

    def __call__(self, text: str) -> list[str]:
        """Return the tokens of a text."""
        return [token for chunk in text.split() for token in self._seen.get(chunk) or self._split(chunk)]

    def _split(self, chunk: str) -> list[str]:
        """Return the tokens of a run of characters without spaces, and remember them."""
        tokens = tokenize(chunk) if len(chunk) <= _LONGEST_CHUNK else [chunk]
        tokens = tokens if self._english else rejoined(tokens, lambda _: True)
        tokens = [self._words.setdefault(token, token) for token in tokens]
        if len(self._seen) < _MAX_REMEMBERED:
            self._seen[chunk] = tokens
        return tokens
