"""Reading a list of words or phrases as people type or paste it: with bullets, numbers, brackets or quotes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from softmask.text.tokens import readable

# The comma of "1,000" separates nothing.
_SEPARATOR = r"(?:(?<!\d),|,(?!\d{3}\b)|[;，、；\t\r\n\u2028])"
_BRACKETED = re.compile(r"\[[^][]*\]|\([^()]*\)|\{[^{}]*\}")
_QUOTES = ('""', "''", "“”", "‘’", "„“", "«»", "``")
_QUOTED = "|".join(f"{pair[0]}.+?{pair[1]}" for pair in _QUOTES)

# A bullet is never part of an item. It may have a tick box.
_BULLET = r"(?:[-*+–—] +|[•·‣◦▪●○■☐\uf0b7]\s*)(?:\[[ xX]\] +)?"
# These could be part of one, as in "3. Mai", "e. coli" or "-ish". So they are marks only where every item has one.
_NUMBER = r"\(?\d{1,2}[.)](?:\s+|(?=[^\W\d]))"
_DOUBTFUL_MARK = rf"{_NUMBER}|\(?[a-zA-Z]\)\s+|[a-z]\.\s+|[-*](?=[^\W\d])"
_END = rf"(?:{_SEPARATOR}|$)"
# A separator within quotes is part of the item.
_ITEM = re.compile(rf"\s*(?:{_BULLET})?(?P<mark>{_DOUBTFUL_MARK})?(?P<body>(?:{_QUOTED}) *|.*?){_END}")


class Item(NamedTuple):
    """An entry of a list. One that is `quoted` was put in quotes to be taken to the letter."""

    text: str
    quoted: bool = False


class _Entry(NamedTuple):
    """An item as it was typed, after its doubtful `mark`, which may be empty."""

    mark: str
    body: str
    in_brackets: bool


def _in_lines(text: str) -> str:
    """Put the line breaks back into a list that was pasted into a box of one line, as in "- dog - park"."""
    if "\n" in text:
        return text
    if re.match(_BULLET, text):
        return re.sub(rf" (?={re.escape(text[0])}\s)", "\n", text)
    if re.match(r"\(?1[.)]", text):
        return re.sub(rf" (?={_NUMBER})", "\n", text)
    return text


def _entries(text: str) -> list[_Entry]:
    """Split one typed text into the entries of its list, leaving out those that are empty."""
    text = text.strip()
    in_brackets = bool(_BRACKETED.fullmatch(text))
    inside = text[1:-1] if in_brackets else text
    matches = _ITEM.finditer(_in_lines(inside))
    entries = [_Entry(match["mark"] or "", match["body"].strip(), in_brackets) for match in matches]
    return [entry for entry in entries if readable(entry.body).strip()]


def _item(text: str, in_brackets: bool) -> Item:
    """Return the item that a text holds, without its quotes or Markdown's bold marks.

    A list in brackets comes from a program, so its quotes don't ask for the item to be taken to the letter.
    """
    if re.fullmatch(_QUOTED, text):
        return Item(text[1:-1].strip(), quoted=not in_brackets)
    if bold := re.fullmatch(r"\*\*(.+)\*\*", text):
        return Item(bold[1].strip())
    return Item(text)


def read_list(texts: Sequence[str]) -> list[Item]:
    """Return the items of all the texts, without the marks of the list."""
    entries = [entry for text in texts for entry in _entries(text)]
    marks = [entry.mark for entry in entries]
    is_marked = all(marks) and (len(marks) != 1 or marks[0].strip("(.) \t") == "1")
    items = [_item(body if is_marked else mark + body, in_brackets) for mark, body, in_brackets in entries]
    return [item for item in items if readable(item.text).strip()]
