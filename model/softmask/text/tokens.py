"""Text to tokens and back."""

import re
import threading
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, TypeVar

import regex

from softmask.base.errors import InputError, shown

if TYPE_CHECKING:
    from spacy.language import Language

MAX_TOKENS = 64
MAX_CHARACTERS = 2000
# A sentence before it is written: its given words, and None for each of the others.
Slots = Sequence[str | None]

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_CLINGS_LEFT = re.compile(r"[.,;:!?%)\]}…”’।،؛؟]+|n['’]t|['’](s|re|ll|ve|d|m)|-\S*", re.IGNORECASE)
_CLINGS_RIGHT = re.compile(r"[£$€(\[{“‘¿¡]|\S*-")
# spaCy splits contractions that were typed without their apostrophe too.
_HALVES = re.compile(r"\w+ nt|(i|you|s?he|they|we|that|there|what|who) (m|ve|d|re|ll|s)|gon na|got ta", re.IGNORECASE)
# Of those, only these are no words of another language, as German "im" and French "dont" are.
_ONLY_ENGLISH = ("cannot", "gonna", "gotta")
# spaCy takes marks off a word one by one, and reads all the rest each time. So long runs of them don't go through it.
_MANY_MARKS, _MARK = regex.compile(r"([\p{P}\p{S}]{32,})"), re.compile(r"\.+|-+|.")
INVISIBLE = re.compile(r"[\u200b\u2060\u00ad\ufeff]")
# A spaCy pipeline keeps every string that it has seen, so a long-running server renews it.
_MAX_REMEMBERED_STRINGS = 500_000
_lock = threading.Lock()
Slot = TypeVar("Slot", str, str | None)


@cache
def _english() -> "Language":
    import spacy  # Slow to import, and free generation doesn't need it.

    return spacy.blank("en")


def tokenize(text: str) -> list[str]:
    """Split with spaCy's English rules. Case is kept, white space dropped, and accents composed."""
    tokens: list[str] = []
    with _lock:
        if len(_english().vocab.strings) > _MAX_REMEMBERED_STRINGS:
            _english.cache_clear()
        for number, part in enumerate(_MANY_MARKS.split(unicodedata.normalize("NFC", text))):
            tokens += (
                _MARK.findall(part) if number % 2 else [t.text for t in _english().tokenizer(part) if not t.is_space]
            )
    return tokens


def typed_tokens(text: str) -> list[str]:
    """`tokenize` for a user's sentence, in any language: it cuts neither a run of letters nor a joined emoji."""
    tokens: list[str] = []
    for chunk in unicodedata.normalize("NFC", text).split():
        edges, at = {glyph.start() for glyph in regex.finditer(r"\X", chunk)}, 0
        for token in tokenize(chunk):
            whole = tokens[-1] + token if at else ""
            if at not in edges or (whole.isalpha() and whole.lower() not in _ONLY_ENGLISH):
                tokens[-1] = whole
            else:
                tokens.append(token)
            at += len(token)
    return tokens


def rejoined(tokens: Sequence[Slot], is_word: Callable[[str], bool]) -> list[Slot]:
    """Undo English splits within a run of letters, such as German "im" to "i m", where the whole `is_word`."""
    joined: list[Slot] = []
    for token in tokens:
        whole = joined[-1] + token if joined and joined[-1] and token else ""
        if whole.isalpha() and is_word(whole) and len(tokenize(whole)) > 1:
            joined[-1] = whole
        else:
            joined.append(token)
    return joined


def checked_text(name: str, text: object) -> str:
    """Refuse what can't be one typed sentence, before any time is spent on it, and drop invisible characters."""
    text = INVISIBLE.sub("", text) if isinstance(text, str) else text
    if text is None or (isinstance(text, str) and not text.strip()):
        raise InputError(f"{name} is empty. Type a sentence.")
    if not isinstance(text, str):
        raise InputError(f"{name} must be text, not {shown(text)}.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{name} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}. Shorten it.")
    for character in text:
        if unicodedata.category(character) in ("Cc", "Cs") and not character.isspace():
            raise InputError(f"{name} holds U+{ord(character):04X}, which is not text. Remove it.")
    return text


def check_token_count(name: str, count: int) -> None:
    if count > MAX_TOKENS:
        raise InputError(f"{name} has {count} tokens; the limit is {MAX_TOKENS}. Shorten it.")


def sentence_tokens(text: object, is_word: Callable[[str], bool] = lambda word: False) -> list[str]:
    """The tokens of a user's sentence: from 1 to `MAX_TOKENS` of them. `is_word` knows the corpus's own."""
    tokens = rejoined(typed_tokens(checked_text("The text", text)), is_word)
    check_token_count("The text", len(tokens))
    return tokens


def lookup_form(token: str) -> str:
    """The form under which a token is counted and looked up: curly quotes equal straight ones."""
    return token if token.isascii() else token.translate(_STRAIGHT_QUOTES)


def detokenize(tokens: Sequence[str]) -> str:
    """Join tokens with ordinary spacing. Only spaces are decided here: no token is changed."""
    text = ""
    attach = True
    open_quotes: set[str] = set()
    for index, token in enumerate(tokens):
        left, right = bool(_CLINGS_LEFT.fullmatch(token)), bool(_CLINGS_RIGHT.fullmatch(token))
        if token in ("'", '"'):
            # A quote with no partner to come is a closing one or a possessive: "The Wrestlers' food".
            right = token not in open_quotes and token in tokens[index + 1 :]
            left = not right
            open_quotes = open_quotes | {token} if right else open_quotes - {token}
        left = left or bool(index and _HALVES.fullmatch(f"{tokens[index - 1]} {token}"))
        text += token if attach or left else " " + token
        attach = right
    return text


def sentences(tokens: Sequence[str]) -> list[list[str]]:
    """Split after each full stop, question mark or exclamation mark. Further closing marks stay with it."""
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
    """Whether a token is one of spaCy's English stop words, or punctuation."""
    with _lock:
        entry = _english().vocab[token]
        return bool(entry.is_stop or entry.is_punct)
