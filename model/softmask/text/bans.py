"""Finding the words and phrases that a model should not write."""

import re
from collections.abc import Iterable, Iterator


class Bans:
    """A list of banned words and phrases, which are found whole and in any letter case.

    One of the `entries` that ends in * also takes any ending. The `exact` words are taken to the letter.
    """

    def __init__(self, entries: Iterable[str], exact: Iterable[str] = ()) -> None:
        patterns = [re.escape(entry).replace(r"\*", r"\w*").replace(r"\ ", r"\s+") for entry in entries]
        patterns += map(re.escape, exact)
        self._pattern = re.compile(rf"(?<!\w)(?:{'|'.join(patterns) or '(?!)'})(?!\w)", re.IGNORECASE)

    def __contains__(self, word: str) -> bool:
        return bool(self._pattern.fullmatch(word))

    def found_in(self, text: str) -> Iterator[range]:
        """Yield the characters of each entry that stands in `text`."""
        return (range(*found.span()) for found in self._pattern.finditer(text))
