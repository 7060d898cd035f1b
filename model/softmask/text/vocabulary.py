"""A vocabulary turns words into a network's ids, and back."""

from collections.abc import Iterable, Sequence

from softmask.text.tokens import lookup_form

UNKNOWN = 0


class Vocabulary:
    """The `words` that a network knows, each at the index that is its id.

    Id 0 stands for every word that is not listed. It has no spelling, and is never generated. `counted_as` has the form
    under which each id is found in a corpus's counts.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.words = ("", *words)
        self.counted_as = self.words
        self._ids = {word: index for index, word in enumerate(words, start=1)}
        self._in_any_case = {word.casefold(): index for word, index in reversed(self._ids.items())}

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: str) -> bool:
        return lookup_form(word) in self._ids

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """Return the id of each token, which is `UNKNOWN` unless it is listed in just that letter case."""
        return [self._ids.get(lookup_form(token), UNKNOWN) for token in tokens]

    def read(self, typed: Iterable[str]) -> list[int]:
        """Return the id of each typed word. One that is listed only in other letter cases gets the first of those."""
        return [
            self._ids.get(form) or self._in_any_case.get(form.casefold(), UNKNOWN) for form in map(lookup_form, typed)
        ]
