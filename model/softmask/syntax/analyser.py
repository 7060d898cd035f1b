"""An analyser is a tagger and a parser, each chosen by its name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Protocol

from softmask.support.errors import InputError, shown
from softmask.support.files import ASSETS, user_path
from softmask.syntax.trees import Tree
from softmask.text.tokens import MAX_TOKENS, sentence_tokens, sentences

SHIPPED = "shipped"


class Tagger(Protocol):
    """Anything that finds parts of speech."""

    def tag(self, texts: Sequence[Sequence[str]]) -> list[list[str]]:
        """Return the Universal POS tag of each token of each text."""


class Parser(Protocol):
    """Anything that finds syntax trees."""

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """Return the tree of each tokenised sentence."""


def _place(name: str) -> str:
    """Return the folder of the shipped parser for its name, and any other name as it is."""
    return str(ASSETS / "parser") if name == SHIPPED else name


@cache
def _tagger(name: str) -> Tagger:
    """Load the tagger of this name, once. It is one of our chart parsers if it has their file, and else spaCy's."""
    from softmask.syntax import chart, spacy_tagger  # Only now, since PyTorch and spaCy take seconds to import.

    ours = (user_path(_place(name)) / chart.CONFIG).is_file()
    return chart.load_chart_parser(_place(name)) if ours else spacy_tagger.SpacyTagger(name)


@cache
def _parser(name: str) -> Parser:
    """Load the parser of this name, once."""
    from softmask.syntax import bllip, chart

    if name in ("bllip", "bllip-fast"):
        return bllip.Bllip(fast=name == "bllip-fast")
    return chart.load_chart_parser(_place(name))


def _as_strings(tokens: Sequence[str]) -> list[str]:
    """Return the tokens as ordinary strings, since compiled taggers and parsers refuse a subclass."""
    return [str(token) for token in tokens]


def _stretches(tokens: list[str]) -> list[list[str]]:
    """Cut a text that is too long for a tagger into its sentences, and those again if they are still too long."""
    if len(tokens) <= MAX_TOKENS:
        return [tokens]
    return [part[at : at + MAX_TOKENS] for part in sentences(tokens) for at in range(0, len(part), MAX_TOKENS)]


@dataclass(frozen=True)
class Analysis:
    """A text's tokens, with their parts of speech and their syntax tree."""

    tokens: list[str]
    tags: list[str]
    tree: Tree


@dataclass(frozen=True)
class Analyser:
    """A tagger and a parser, which find the tags and the tree of a text. Each loads on first use.

    `tagger` is `shipped`, or an installed spaCy pipeline. `parser` is `shipped`, a benepar model's name or
    folder, `bllip`, or `bllip-fast`.
    """

    tagger: str = SHIPPED
    parser: str = SHIPPED

    def __post_init__(self) -> None:
        for name in (self.tagger, self.parser):
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"A tagger or parser is chosen by its name, such as {SHIPPED}, not {shown(name)}.")

    @property
    def tagger_name(self) -> str:
        """The tagger's name as it stands in a verdict."""
        return "the shipped tagger" if self.tagger == SHIPPED else f"spaCy's {self.tagger}"

    @property
    def parser_name(self) -> str:
        """The parser's name as it stands in a verdict."""
        names = {SHIPPED: "the shipped parser", "bllip": "BLLIP", "bllip-fast": "BLLIP with a narrow search"}
        return names.get(self.parser, f"benepar's {self.parser}")

    def tags(self, texts: Sequence[Sequence[str]]) -> list[list[str]]:
        """Return the Universal POS tags of each list of tokens."""
        split = [_stretches(_as_strings(text)) for text in texts]
        tagged = iter(_tagger(self.tagger).tag([stretch for text in split for stretch in text]))
        return [[tag for tags in islice(tagged, len(text)) for tag in tags] for text in split]

    def trees(self, texts: Sequence[Sequence[str]]) -> list[Tree]:
        """Return the tree of each list of tokens. Several sentences parse badly as one, so each is parsed alone."""
        split = [sentences(_as_strings(text)) for text in texts]
        parsed = iter(_parser(self.parser).parse([sentence for text in split for sentence in text]))
        return [Tree.joined(islice(parsed, len(text))) for text in split]

    def analyse(self, text: str) -> Analysis:
        """Split a typed text into tokens, and find their tags and their tree."""
        tokens = sentence_tokens(text)
        return Analysis(tokens, self.tags([tokens])[0], self.trees([tokens])[0])
