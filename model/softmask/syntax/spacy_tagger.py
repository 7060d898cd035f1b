"""Using an installed spaCy pipeline to tag our own tokens."""

from collections.abc import Sequence

import spacy
from spacy.tokens import Doc

from softmask.support.errors import InputError, shown
from softmask.support.passes import one_pass
from softmask.syntax.labels import TAGS

# The texts of one pass, which take a fraction of a second.
_BATCH = 64


class SpacyTagger:
    """The spaCy pipeline of this `name` as a `Tagger`."""

    def __init__(self, name: str) -> None:
        try:
            self._pipeline = spacy.load(name, exclude=["ner", "lemmatizer"])
        except (OSError, ValueError, ImportError, AttributeError) as error:
            advice = "Install a pipeline, as in: python -m spacy download en_core_web_sm"
            raise InputError(f"spaCy can't load {shown(name, 200)}. {advice}") from error
        if not self._pipeline("It works.").has_annotation("POS"):
            raise InputError(f"The spaCy pipeline {shown(name, 200)} gives no POS tags. Try en_core_web_sm.")

    def tag(self, texts: Sequence[Sequence[str]]) -> list[list[str]]:
        """Return the tag of each token of each text."""
        batches = (texts[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        return [tags for batch in batches for tags in one_pass(self._tag, batch, tokens=sum(map(len, batch)))]

    def _tag(self, texts: Sequence[Sequence[str]]) -> list[list[str]]:
        """Tag one batch of texts. A tag that is not a Universal one becomes X."""
        documents = self._pipeline.pipe(Doc(self._pipeline.vocab, words=list(text)) for text in texts)
        return [[token.pos_ if token.pos_ in TAGS else "X" for token in document] for document in documents]
