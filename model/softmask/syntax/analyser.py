"""A tagger and a parser, chosen by name."""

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
    def tag(self, texts: Sequence[Sequence[str]]) -> list[list[str]]: ...


class Parser(Protocol):
    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]: ...


def _place(name: str) -> str:
    return str(ASSETS / "parser") if name == SHIPPED else name


@cache
def _tagger(name: str) -> Tagger:
    from softmask.syntax import chart, spacy_tagger  # Only now, since PyTorch and spaCy take seconds to import.

    ours = (user_path(_place(name)) / chart.CONFIG).is_file()
    return chart.load_chart_parser(_place(name)) if ours else spacy_tagger.SpacyTagger(name)


@cache
def _parser(name: str) -> Parser:
    from softmask.syntax import bllip, chart

    return bllip.Bllip(name != "bllip") if name in ("bllip", "bllip-fast") else chart.load_chart_parser(_place(name))


def _plain(tokens: Sequence[str]) -> list[str]:
    """Return the tokens as plain strings, since compiled taggers and parsers refuse a subclass."""
    return [str(token) for token in tokens]


def _stretches(tokens: list[str]) -> list[list[str]]:
    """Cut a text that is too long for a tagger into its sentences, and those again if they are still too long."""
    if len(tokens) <= MAX_TOKENS:
        return [tokens]
    return [part[at : at + MAX_TOKENS] for part in sentences(tokens) for at in range(0, len(part), MAX_TOKENS)]


@dataclass(frozen=True)
class Analysis:
    tokens: list[str]
    tags: list[str]
    tree: Tree


@dataclass(frozen=True)
class Analyser:
    """Finds tags and trees. Each of its two parts loads on first use.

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
        return "the shipped tagger" if self.tagger == SHIPPED else f"spaCy's {self.tagger}"

    @property
    def parser_name(self) -> str:
        names = {SHIPPED: "the shipped parser", "bllip": "BLLIP", "bllip-fast": "BLLIP with a narrow search"}
        return names.get(self.parser, f"benepar's {self.parser}")

    def tags(self, texts: Sequence[Sequence[str]]) -> list[list[str]]:
        """The Universal POS tags of each list of tokens."""
        split = [_stretches(_plain(text)) for text in texts]
        tagged = iter(_tagger(self.tagger).tag([stretch for text in split for stretch in text]))
        return [[tag for tags in islice(tagged, len(text)) for tag in tags] for text in split]

    def trees(self, texts: Sequence[Sequence[str]]) -> list[Tree]:
        """The tree of each list of tokens. Several sentences parse badly as one, so each is parsed alone."""
        split = [sentences(_plain(text)) for text in texts]
        parsed = iter(_parser(self.parser).parse([sentence for text in split for sentence in text]))
        return [Tree.joined(islice(parsed, len(text))) for text in split]

    def analyse(self, text: str) -> Analysis:
        tokens = sentence_tokens(text)
        return Analysis(tokens, self.tags([tokens])[0], self.trees([tokens])[0])
