"""Loading and running benepar's chart parser (Kitaev and Klein, 2018): the shipped one, or one that the user names.

Ours are folders with a JSON file and safetensors. benepar's own models are loaded by benepar.
"""

import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from softmask.support.config import reading_config, write_json
from softmask.support.errors import InputError, shown
from softmask.support.files import user_path
from softmask.support.passes import one_pass
from softmask.support.tensors import read_network, write_network
from softmask.syntax.labels import PHRASES
from softmask.syntax.trees import Span, Tree
from softmask.text.tokens import lookup_form, sentences

FORMAT = 2
CONFIG = "parser.json"
WEIGHTS = "parser.safetensors"
_ENCODER = "encoder"
CHAIN = "::"  # benepar's way to write phrases over the same tokens as one label.
# A batch has at most this many sentences, and this many tokens with its padding. So a pass is soon over.
_BATCH = 32
_BATCH_TOKENS = 768
_loading = threading.Lock()


@dataclass(frozen=True)
class Sentence:
    """A sentence in the form that benepar's `encode` reads."""

    words: Sequence[str]
    tree: None = None

    @property
    def space_after(self) -> list[bool]:
        """Whether a space follows each word, as benepar guesses it."""
        from benepar.ptb_unescape import guess_space_after

        return list(guess_space_after(self.words))


def build_network(config: dict[str, Any], folder: Path | None = None) -> Any:
    """Return a new network for a parser's `config`.

    A pretrained encoder is fetched by its name, unless a trained parser's `folder` describes it.
    """
    from benepar import nkutil, parse_chart

    from softmask.syntax.bert_chart import BertChartParser

    def numbered(key: str) -> dict[str, int]:
        return {name: number for number, name in enumerate(config[key])}

    shape = nkutil.HParams(**config["architecture"])
    if not shape.use_pretrained:
        return parse_chart.ChartParser(numbered("tags"), numbered("labels"), numbered("chars"), shape)
    mend_retokenizer()
    return BertChartParser(numbered("tags"), numbered("labels"), None, shape, folder and str(folder))


def write_parser(folder: Path, network: Any, config: dict[str, Any]) -> None:
    """Write a parser's weights and its config into `folder`, with the description of its encoder if it has one."""
    if config["architecture"]["use_pretrained"]:
        network.describe_encoder(folder / _ENCODER)
    write_network(folder / WEIGHTS, network)
    write_json(folder / CONFIG, {"format": FORMAT, **config}, indent=1)


def mend_retokenizer() -> None:
    """Give tokenizers a method that transformers 5 lacks, by which benepar finds their start and stop tokens."""
    from transformers import PreTrainedTokenizerFast

    def with_special_tokens(tokenizer: Any, ids: list[int]) -> list[int]:
        marked = tokenizer("a", return_special_tokens_mask=True)
        around = marked["input_ids"]
        ordinary = [at for at, is_special in enumerate(marked["special_tokens_mask"]) if not is_special]
        return [*around[: ordinary[0]], *ids, *around[ordinary[-1] + 1 :]]

    if not hasattr(PreTrainedTokenizerFast, "build_inputs_with_special_tokens"):
        setattr(PreTrainedTokenizerFast, "build_inputs_with_special_tokens", with_special_tokens)  # noqa: B010


def _batches(sentences: Sequence[Sequence[str]]) -> Iterator[list[int]]:
    """Yield the sentences' numbers in batches, from the shortest sentence to the longest."""
    batch: list[int] = []
    for number in sorted(range(len(sentences)), key=lambda number: len(sentences[number])):
        padded = (len(batch) + 1) * len(sentences[number])
        if batch and (len(batch) == _BATCH or padded > _BATCH_TOKENS):
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


class ChartParser:
    """A benepar network as both a `Tagger` and a `Parser`. It runs on the CPU, in a few milliseconds a sentence."""

    def __init__(self, network: Any) -> None:
        self._network = network.eval()

    def analyse(self, sentences: Sequence[Sequence[str]]) -> list[tuple[list[str], Tree]]:
        """Return the tags and the tree of each sentence."""
        found: dict[int, tuple[list[str], Tree]] = {}
        parse = partial(self._network.parse, return_compressed=True)
        for numbers in _batches(sentences):
            batch = [Sentence([lookup_form(token) for token in sentences[number]]) for number in numbers]
            with warnings.catch_warnings(action="ignore"):  # Its decoder trips one of PyTorch's on every call.
                outputs = one_pass(parse, batch, tokens=sum(len(sentence.words) for sentence in batch))
            found |= {number: self._read(output) for number, output in zip(numbers, outputs, strict=True)}
        return [found[number] for number in range(len(sentences))]

    def tag(self, texts: Sequence[Sequence[str]]) -> list[list[str]]:
        """Return the tag of each token of each text, which is tagged sentence by sentence."""
        split = [sentences(text) for text in texts]
        found = iter(self.analyse([sentence for text in split for sentence in text]))
        return [[tag for tags, _ in islice(found, len(text)) for tag in tags] for text in split]

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """Return the tree of each sentence."""
        return [tree for _, tree in self.analyse(sentences)]

    def _read(self, output: Any) -> tuple[list[str], Tree]:
        """Return the tags and the tree in benepar's output for one sentence."""
        names = self._network.decoder.label_from_index
        spans = tuple(
            Span(first + 1, last, label)
            for first, last, index in np.stack([output.starts, output.ends, output.labels], 1).tolist()
            for label in names.get(index, "").split(CHAIN)
            if label in PHRASES
        )
        tags = [] if output.tags is None else [self._network.tag_from_index[index] for index in output.tags]
        return tags, Tree(int(output.ends[0]), spans)


def _published(name: str) -> Any:
    """Load the network of one of benepar's own models, by its name or its folder."""
    from benepar.integrations.downloader import load_trained_model

    mend_retokenizer()
    try:
        return load_trained_model(name)
    except Exception as error:  # A stranger's files can fail in any way.
        cause = "it is not installed" if type(error) is LookupError else shown(str(error).strip(), 200)
        raise InputError(
            f"benepar can't load the parser {shown(name, 200)}: {cause}. Choose shipped, bllip or a model's folder, "
            """or install a model, as in: python -c "import benepar; benepar.download('benepar_en3')\""""
        ) from error


@cache
def _load(name: str) -> ChartParser:
    """Load a parser from a folder of ours, or else through benepar. Each is loaded only once."""
    folder = user_path(name)
    if not (folder / CONFIG).is_file():
        return ChartParser(_published(name))
    with reading_config(folder / CONFIG, FORMAT) as config:
        parts = {key: config[key] for key in ("architecture", "tags", "labels", "chars")}
    return ChartParser(read_network(folder / WEIGHTS, lambda: build_network(parts, folder / _ENCODER)))


def load_chart_parser(name: str) -> ChartParser:
    """Return the chart parser of this name or folder. Threads that ask at once share one."""
    with _loading:
        return _load(name)
