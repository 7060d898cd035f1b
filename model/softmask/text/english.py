"""The word statistics of general English, estimated from the `wordfreq` package."""

import unicodedata

from softmask.text.statistics import Occurrences
from softmask.text.tokens import lookup_form

# spaCy splits contractions, whose halves wordfreq doesn't list as such.
_IN_FULL = {"n't": "not", "'s": "is", "'re": "are", "'ll": "will", "'ve": "have", "'d": "would", "'m": "am"}
_STEMS = {"wo": "will", "ca": "can", "sha": "shall", "ai": "is"}
_TEXT_LENGTH = 20


class EnglishStatistics:
    """The statistics of an imagined English corpus: a billion tokens, in texts of 20 independent words.

    A word of frequency p is then in a share 1 − (1 − p)²⁰ of the texts. Case is ignored. wordfreq
    counts no punctuation or currency sign, so each is taken to be as frequent as "the".
    """

    tokens = 10**9
    texts = tokens // _TEXT_LENGTH

    def find(self, word: str) -> Occurrences | None:
        """Return how often a word occurs in that corpus, or None if it is too rare to occur at all."""
        from wordfreq import word_frequency

        form = lookup_form(word).lower()
        if all(unicodedata.category(character).startswith(("P", "Sc")) for character in form):
            form = "the"
        form = form if word.isupper() else _STEMS.get(form, form)  # AI and CA are words of their own.
        frequency = word_frequency(_IN_FULL.get(form, form), "en")
        times = round(frequency * self.tokens)
        return Occurrences(times, round(self.texts * (1 - (1 - frequency) ** _TEXT_LENGTH))) if times else None
