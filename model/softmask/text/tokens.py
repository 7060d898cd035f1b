"""Cutting text into tokens. A typed token remembers its spacing, so that the text comes back exactly as typed."""

import re
import threading
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Self, TypeVar

import regex

from softmask.support.errors import InputError, shown

if TYPE_CHECKING:
    from spacy.language import Language

# The small networks, steering and the control `length` reach this many tokens.
MAX_TOKENS = 64
# A model on a pretrained base takes a typed text of this many, which is room for 200 words.
MAX_TEXT_TOKENS = 320
MAX_CHARACTERS = 3000
# A word after one of these tokens begins a sentence.
SENTENCE_ENDS = (".", "?", "!")
# A sentence before it is written: its given words, and None for each of the others.
Slots = Sequence[str | None]

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
# spaCy splits contractions that have no apostrophe. Only these are no words of another language, as German "im" is.
_ONLY_ENGLISH = ("cannot", "gonna", "gotta")
# spaCy takes marks off a word one by one, and reads all the rest each time. So long runs of them don't go through it.
_MANY_MARKS = regex.compile(r"([\p{P}\p{S}]{32,})")
_MARK = re.compile(r"\.+|-+|.")
_INVISIBLE = r"\u200b\u2060\u00ad\ufeff"
INVISIBLE = re.compile(f"[{_INVISIBLE}]")
# What stands between two spaces. An invisible character at either end counts as part of the space.
_CHUNK = re.compile(rf"([^\s{_INVISIBLE}](?:\S*[^\s{_INVISIBLE}])?)")
# A spaCy pipeline keeps every string that it has seen, so a long-running server renews it.
_MAX_REMEMBERED_STRINGS = 500_000
_lock = threading.Lock()
Slot = TypeVar("Slot", str, str | None)


class Token(str):
    """A word or a mark that remembers the white space `before` and `after` it. None means that a side is unknown.

    A typed token knows both sides. One that a model wrote in pieces knows only the space before it. The token equals
    its word in the form that models read, and `typed` has the same word with its accents and invisible characters as
    they were typed.
    """

    before: str | None
    after: str | None
    typed: str

    def __new__(cls, word: str, before: str | None = None, after: str | None = None, typed: str | None = None) -> Self:
        token = super().__new__(cls, word)
        token.before = before
        token.after = after
        token.typed = str(typed or word)
        return token

    def spaced(self, before: str | None = None, after: str | None = None) -> "Token":
        """Return a copy with other white space on the sides that are given."""
        before = self.before if before is None else before
        after = self.after if after is None else after
        return Token(self, before, after, self.typed)


def as_token(word: str) -> Token:
    """Return `word` as a token. Nothing is known of the space around an ordinary string."""
    return word if isinstance(word, Token) else Token(word)


@cache
def _english() -> "Language":
    """Return spaCy's pipeline for English, which has only a tokenizer."""
    import spacy  # Slow to import, and free generation doesn't need it.

    return spacy.blank("en")


def tokenize(text: str) -> list[str]:
    """Split a text by spaCy's rules for English. Case is kept, white space is dropped, and accents are composed."""
    tokens: list[str] = []
    with _lock:
        if len(_english().vocab.strings) > _MAX_REMEMBERED_STRINGS:
            _english.cache_clear()
        for number, part in enumerate(_MANY_MARKS.split(unicodedata.normalize("NFC", str(text)))):
            is_run_of_marks = number % 2 == 1
            if is_run_of_marks:
                tokens += _MARK.findall(part)
            else:
                tokens += [token.text for token in _english().tokenizer(part) if not token.is_space]
    return tokens


def readable(text: str) -> str:
    """Return `text` as models read it: with accents composed, and without invisible characters."""
    return unicodedata.normalize("NFC", INVISIBLE.sub("", text))


def _words_of(chunk: str) -> list[str]:
    """Tokenize a text without spaces, but cut neither a run of letters nor a joined emoji."""
    words: list[str] = []
    edges = {glyph.start() for glyph in regex.finditer(r"\X", chunk)}
    at = 0
    for word in tokenize(chunk):
        whole = words[-1] + word if words else ""
        if at not in edges or (whole.isalpha() and whole.lower() not in _ONLY_ENGLISH):
            words[-1] = whole
        else:
            words.append(word)
        at += len(word)
    return words


def _spellings(chunk: str) -> list[str]:
    """Cut a text without spaces into its words, and keep every character as it was typed."""
    spellings = []
    for word in _words_of(readable(chunk))[:-1]:
        end = next((end for end in range(1, len(chunk)) if readable(chunk[:end]) == word), 0)
        if end:
            spellings.append(chunk[:end])
            chunk = chunk[end:]
    return [*spellings, chunk]


def typed_tokens(text: str) -> list[Token]:
    """Split a user's text, in any language, into tokens that `detokenize` joins to exactly that text."""
    parts = _CHUNK.split(text)  # Space, chunk, space, chunk and so on, with a space at both ends that may be empty.
    tokens = []
    for before, chunk, after in zip(parts[:-1:2], parts[1::2], parts[2::2], strict=True):
        own = [Token(readable(spelling), "", "", spelling) for spelling in _spellings(chunk)]
        own[0] = own[0].spaced(before=before)
        own[-1] = own[-1].spaced(after=after)
        tokens += own
    return tokens


def rejoined(tokens: Sequence[Slot], is_word: Callable[[str], bool]) -> list[Slot]:
    """Undo English splits within a run of letters, such as German "im" to "i m", where the whole `is_word`."""
    joined: list[Slot] = []
    for token in tokens:
        last = joined[-1] if joined else None
        whole = last + token if last and token else ""
        if not (whole.isalpha() and is_word(whole) and len(tokenize(whole)) > 1):
            joined.append(token)
        elif not (isinstance(last, Token) and isinstance(token, Token)):
            joined[-1] = whole
        elif token.before:  # They were typed apart.
            joined.append(token)
        else:
            joined[-1] = Token(whole, last.before, token.after, last.typed + token.typed)
    return joined


def checked_text(name: str, text: object) -> str:
    """Return a typed text, or refuse it if it is empty, too long, or not text. An error calls it `name`."""
    if text is None or (isinstance(text, str) and not INVISIBLE.sub("", text).strip()):
        raise InputError(f"{name} is empty. Type a sentence.")
    if not isinstance(text, str):
        raise InputError(f"{name} must be text, not {shown(text)}.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{name} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}. Shorten it.")
    for character in text:
        if unicodedata.category(character) in ("Cc", "Cs") and not character.isspace():
            raise InputError(f"{name} holds U+{ord(character):04X}, which is not text. Remove it.")
    return text


def longer_model_hint(count: int, limit: int) -> str:
    """Return a sentence that names the model for a text of `count` tokens, if that is too long only for this one."""
    return f" The model english takes up to {MAX_TEXT_TOKENS} tokens." if limit < count <= MAX_TEXT_TOKENS else ""


def check_token_count(name: str, count: int, limit: int = MAX_TOKENS) -> None:
    """Refuse the text called `name` if its `count` of tokens is over the `limit`."""
    if count > limit:
        raise InputError(f"{name} has {count} tokens; the limit is {limit}. Shorten it.")


def sentence_tokens(
    text: object, is_word: Callable[[str], bool] = lambda word: False, limit: int = MAX_TOKENS
) -> list[str]:
    """Return the tokens of a user's text: from 1 to `limit` of them. `is_word` knows the corpus's own words."""
    typed: Sequence[str] = typed_tokens(checked_text("The text", text))
    tokens = rejoined(typed, is_word)
    check_token_count("The text", len(tokens), limit)
    return tokens


def lookup_form(token: str) -> str:
    """Return the form under which a token is counted and looked up, in which curly quotes are straight."""
    return token if token.isascii() else token.translate(_STRAIGHT_QUOTES)


def sentences(tokens: Sequence[str]) -> list[list[str]]:
    """Split tokens into sentences, after each full stop, question mark or exclamation mark and its closing marks."""
    found: list[list[str]] = []
    ended = True
    for token in tokens:
        stop = not token.strip(".!?")
        if not found or (ended and not stop and token not in (")", "”")):
            found.append([])
            ended = False
        found[-1].append(token)
        ended = ended or stop
    return found


def is_function_word(token: str) -> bool:
    """Tell whether a token is one of spaCy's English stop words, or punctuation."""
    with _lock:
        entry = _english().vocab[str(token)]
        return bool(entry.is_stop or entry.is_punct)
