"""The list of left-to-right systems, and the module that holds one. A new one is a network and a line in `SYSTEMS`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from softmask.baselines.fudge import Discriminators, Fudge, guide_tokens
from softmask.baselines.networks import CsmRnn, Ensemble, LstmSeq2Seq, Ngram, Shape, Writer
from softmask.baselines.pplm import Pplm, attribute_model, passes_a_step
from softmask.baselines.records import Record, Records
from softmask.baselines.search import Stepper, Unguided
from softmask.baselines.transformer import CausalTransformer
from softmask.controls.control import Outline
from softmask.controls.goal import Fields
from softmask.controls.tensors import Inventory, encode_goals
from softmask.support.devices import device_of, send
from softmask.syntax.labels import PHRASES, TAGS
from softmask.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Decoding:
    """The settings that a system searches with, unless a request gives others."""

    temperature: float = 0.8
    beam: int = 5  # The number of hypotheses that a beam search keeps.
    reward: float = 0.0  # What each word earns in a beam search, in nats.


@dataclass(frozen=True)
class Kind:
    """One kind of left-to-right system."""

    network: Callable[[Records, Shape], Writer]
    shape: Shape
    controls: tuple[str, ...] = ("content",)  # The controls that it can meet.
    strengths: Mapping[str, float] = field(default_factory=dict)  # Only one that steers a frozen transformer has any.
    decoding: Decoding = field(default_factory=Decoding)

    @property
    def conditional(self) -> bool:
        """Whether the language model itself reads the record, and so needs no steering."""
        return bool(self.controls) and not self.strengths


def _ngram(multiplicative: bool) -> Callable[[Records, Shape], Writer]:
    """Return a function that builds a multiplicative or an additive n-gram model."""
    return lambda records, shape: Ngram(records.outputs, records.symbols, shape, multiplicative)


_TRANSFORMER = Shape(width=144, embedding=144, layers=6, heads=6, dropout=0.0)
_NGRAM = Shape(embedding=80, width=192)
# Strengths and rewards were tuned on E2E's dev set, with scripts/tune_baseline.py.
_FUDGE = {"length": 2, "content": 2, "pos": 1, "tree": 2, "span": 8}
SYSTEMS = {
    "transformer": Kind(CausalTransformer, _TRANSFORMER, ()),
    "fudge": Kind(CausalTransformer, _TRANSFORMER, tuple(_FUDGE), _FUDGE),
    "pplm": Kind(CausalTransformer, _TRANSFORMER, strengths={"content": 0.4, "updates": 3, "kl": 0.1, "fusion": 0.95}),
    "lstm-seq2seq": Kind(LstmSeq2Seq, Shape()),
    "csm-rnn": Kind(CsmRnn, Shape(), decoding=Decoding(reward=0.3)),
    "ngram-additive": Kind(_ngram(False), _NGRAM, decoding=Decoding(reward=0.35)),
    "ngram-multiplicative": Kind(_ngram(True), _NGRAM, decoding=Decoding(reward=0.3)),
}


@dataclass(frozen=True)
class Design:
    """All that it takes to build a system's networks again."""

    system: str  # One of the `SYSTEMS`.
    shape: Shape
    fields: Fields
    copied: Sequence[str] = ()  # The fields whose values are copied into the text through a slot.
    reverse: bool = False  # Whether the record is read backwards.
    members: int = 1  # The number of networks in its ensemble.
    tags: Sequence[str] = tuple(TAGS)
    phrases: Sequence[str] = tuple(PHRASES)


class StepWork(NamedTuple):
    """The work of one row's step: the language model's `passes`, and the tokens that FUDGE's small guide reads."""

    passes: int = 1
    guide_tokens: int = 0


class LeftToRight(nn.Module):
    """The networks of one system: a language model as its `writer`, and a `guide` if the system steers that."""

    def __init__(self, design: Design, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.design = design
        self.kind = SYSTEMS[design.system]
        self.records = Records(vocabulary, design.fields, design.copied)
        self.inventory = Inventory(design.tags, design.phrases, design.fields)
        self.writer = Ensemble([self.kind.network(self.records, design.shape) for _ in range(design.members)])
        self.guide: nn.Module | None = None
        if design.system == "fudge":
            self.guide = Discriminators(self.records.outputs, self.inventory)
        elif design.system == "pplm":
            self.guide = attribute_model(design.shape.width, len(self.inventory.values))

    @property
    def device(self) -> torch.device:
        """The device that holds the networks."""
        return device_of(self)

    def nats(self, texts: Sequence[Sequence[str]], records: Sequence[Record]) -> Tensor:
        """Return the summed surprisal of some texts and their ends, given their records. This is the training loss."""
        coder = self.records
        rows = [torch.tensor([coder.end, *coder.ids(*pair), coder.end]) for pair in zip(texts, records, strict=True)]
        ids = send(pad_sequence(rows, batch_first=True, padding_value=-1), self.device)  # (batch, position)
        state = self.writer.begin(coder.encode(records, self.design.reverse, self.device))
        logs, _ = self.writer(ids[:, :-1].clamp_min(0), state)  # (batch, position, outputs)
        return nn.functional.nll_loss(logs.flatten(0, 1), ids[:, 1:].flatten(), ignore_index=-1, reduction="sum")

    def _steers(self, outline: Outline) -> bool:
        """Tell whether the guide has anything to do for an outline. Only FUDGE's knows of lengths."""
        by_length = isinstance(self.guide, Discriminators) and outline.length
        return self.guide is not None and bool(outline.goal or by_length)

    def step_work(self, outline: Outline, strengths: Mapping[str, float]) -> StepWork:
        """Return the work of a step of the `stepper` for this outline."""
        if not self._steers(outline):
            return StepWork()
        if isinstance(self.guide, Discriminators):
            return StepWork(guide_tokens=guide_tokens(self.records.end))
        return StepWork(passes=passes_a_step(strengths))

    def stepper(self, outlines: Sequence[Outline], strengths: Mapping[str, float]) -> Stepper:
        """Return the stepper that a search needs, with a row for each outline."""
        goals = [outline.goal for outline in outlines]
        records = self.records.encode([goal.content for goal in goals], self.design.reverse, self.device)
        steered = any(map(self._steers, outlines))
        if steered and isinstance(self.guide, Discriminators):
            return Fudge(Unguided(self.writer, records), self.guide, outlines, strengths, self.records.end)
        if steered and self.guide:
            values = encode_goals(goals, 1, self.inventory, self.device).values
            return Pplm(cast(CausalTransformer, self.writer.members[0]), self.guide, records, values, strengths)
        return Unguided(self.writer, records)
