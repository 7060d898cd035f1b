"""BLLIP (Charniak and Johnson, 2005) is the parser that labels training data and judges the published scores."""

import gzip
import re
import shutil
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from softmask.support.errors import InputError
from softmask.support.passes import one_pass
from softmask.syntax.trees import Tree
from softmask.text.tokens import lookup_form

MODEL = "bllip_wsj_no_aux"
# The library's defaults, and a narrower search for labelling a whole corpus.
_SEARCHES = {False: {"nbest": 50, "overparsing": 21}, True: {"nbest": 20, "overparsing": 7}}
# Its treebank marks slips of speech with these. They are no phrases, and are dropped like a root.
_SLIPS = re.compile(r"\((EDITED|TYPO|-NONE-) ")


@cache
def _engine() -> Any:
    """Load BLLIP, once. It keeps its model in global variables, so a process can't load it again."""
    try:
        from bllipparser import RerankingParser
    except ImportError as error:
        raise InputError("BLLIP is not installed. Run: pip install 'softmask[bllip]'") from error
    import nltk.data

    try:
        folder = Path(nltk.data.find(f"models/{MODEL}").path)
    except LookupError as error:
        raise InputError(f"BLLIP's model is not installed. Run: python -m nltk.downloader {MODEL}") from error
    engine = RerankingParser()
    engine.load_parser_model(f"{folder / 'parser'}/")
    with tempfile.TemporaryDirectory() as scratch:
        packed = (_gzipped(folder / "reranker" / name, Path(scratch)) for name in ("features", "weights"))
        engine.load_reranker_model(*packed)
    return engine


def _gzipped(path: Path, scratch: Path) -> str:
    """Return the path of a gzipped copy of a file, and make one in `scratch` if there is none.

    BLLIP reads only gzipped files, and conda-forge's copy of its model has them unpacked.
    """
    packed = path.with_suffix(".gz")
    if not packed.exists():
        packed = scratch / packed.name
        with path.open("rb") as source, gzip.open(packed, "wb", compresslevel=0) as target:
            shutil.copyfileobj(source, target)
    return str(packed)


class Bllip:
    """BLLIP as a `Parser`. A `fast` one searches more narrowly."""

    def __init__(self, fast: bool) -> None:
        self._engine = _engine()
        self._search = _SEARCHES[fast]

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """Return the tree of each sentence. One that can't be parsed gets a tree without spans."""
        self._engine.set_parser_options(**self._search)
        trees = []
        for sentence in sentences:
            words = [lookup_form(token).replace("*", "x") for token in sentence]
            parses = one_pass(self._engine.parse, words, tokens=len(words))
            best = _SLIPS.sub("(TOP ", str(parses[0].ptb_parse)) if len(parses) else None
            trees.append(Tree.read(best) if best else Tree(len(sentence), ()))
        return trees
