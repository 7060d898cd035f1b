"""benepar's chart parser over a small pretrained BERT, which brings the words that a few labelled texts lack."""

from itertools import accumulate
from pathlib import Path
from typing import Any

from benepar import parse_chart

from softmask.text.pieces import Pieces

# The labelled corpora have no brackets or double quotes, so these are read as the nearest mark that they do have.
_AS_COMMAS = dict.fromkeys('()[]{}"“”«»„', ",")
# A text of 64 words must fit BERT's positions, however long the words.
_MOST_PIECES = 7


class BertChartParser(parse_chart.ChartParser):  # type: ignore[misc]
    """A chart parser whose BERT reads words as `Pieces` spells them."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._pieces = Pieces(self.retokenizer.tokenizer)

    def _spelled(self, word: str) -> list[int]:
        """Return a word's pieces. A capitalised word may be one piece only without its space, as at a text's start."""
        word = _AS_COMMAS.get(word, word)
        bare = self._pieces.split(word).ids if word[0].isupper() else []
        usual = self._pieces.of(word)
        is_better_bare = len(bare) == 1 and len(usual) > 1
        return bare if is_better_bare else usual[:_MOST_PIECES]

    def encode(self, example: Any) -> dict[str, list[int]]:
        """Return BERT's input for a sentence, and the last piece of each word, at which the parser reads it.

        An uncased BERT is told of a capital as if of a second segment.
        """
        words = [self._spelled(word) for word in example.words]
        spelled = [[self._pieces.start], *words, [self._pieces.end]]
        capitals = [False, *(word[0].isupper() for word in example.words), False]
        return {
            "input_ids": [piece for word in spelled for piece in word],
            "token_type_ids": [int(capital) for word, capital in zip(spelled, capitals, strict=True) for _ in word],
            "words_from_tokens": [end - 1 for end in accumulate(map(len, spelled))],
        }

    def describe_encoder(self, folder: Path) -> None:
        """Write BERT's sizes and its tokeniser, so that the folder opens without the network."""
        self.pretrained_model.config.save_pretrained(folder)
        self.retokenizer.tokenizer.save_pretrained(folder)
