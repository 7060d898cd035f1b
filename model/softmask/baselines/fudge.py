"""FUDGE (Yang and Klein, 2021): p(word | prefix, c) ∝ p(word | prefix) · p(c | prefix, word)^strength."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from softmask.baselines.search import Unguided
from softmask.controls.control import Outline
from softmask.controls.goal import Goal
from softmask.controls.tensors import Inventory, encode_goals
from softmask.support.devices import send
from softmask.support.passes import one_pass
from softmask.text.tokens import MAX_TOKENS

# The paper's 200 likeliest words are reweighted. Tags are foreseen this far ahead, and spans are known this far away.
_CANDIDATES, _AHEAD, _REACH = 200, 4, 24
# A phrase of a tree counts from this many tokens before it begins to as many after it ends.
_NEAR = 3
_EMBEDDING, _WIDTH, _SPAN_WIDTH = 64, 192, 96
_binary = partial(functional.binary_cross_entropy_with_logits, reduction="sum")
_categorical = partial(functional.cross_entropy, reduction="sum")


class Discriminators(nn.Module):
    """One recurrent reader of a prefix, with a head for each control, which says how the finished text will be."""

    def __init__(self, outputs: int, inventory: Inventory) -> None:
        super().__init__()
        self.inventory = inventory
        self.embeddings = nn.Embedding(outputs, _EMBEDDING)
        self.reader = nn.GRU(_EMBEDDING, _WIDTH, batch_first=True)
        self.values = nn.Linear(_WIDTH, max(1, len(inventory.values)))
        self.remaining = nn.Linear(_WIDTH, MAX_TOKENS + 2)
        self.tags = nn.Linear(_WIDTH, _AHEAD * len(inventory.tags))
        self.edges = nn.Linear(_WIDTH, _SPAN_WIDTH)
        self.offsets = nn.Parameter(0.3 * torch.randn(3, 2 * _REACH + 1, _SPAN_WIDTH))
        self.phrases = nn.Linear(_SPAN_WIDTH, len(inventory.phrases))

    def value_logits(self, hidden: Tensor) -> Tensor:
        return self.values.forward(hidden)[..., : len(self.inventory.values)]

    def span_features(self, hidden: Tensor, first: Tensor, last: Tensor) -> Tensor:
        """`first` and `last` (..., span) count from the prefix's last word, whose `hidden` is (..., width)."""
        places = (
            functional.embedding(offset.clamp(-_REACH, _REACH) + _REACH, table)
            for offset, table in zip((first, last, last - first), self.offsets, strict=True)
        )
        return functional.relu(self.edges(hidden)[..., None, :] + sum(places))

    def loss(self, ids: Tensor, truths: Sequence[Goal], random: np.random.Generator) -> Tensor:
        """Every prefix of texts of one length, which are followed by their end, learns its text's truth."""
        (batch, length), device = (len(ids), ids.shape[1] - 1), ids.device
        goals, hidden = encode_goals(truths, length, self.inventory, device), self.reader(self.embeddings(ids))[0]
        position = torch.arange(length + 1, device=device)
        values = _binary(self.value_logits(hidden), goals.values[:, None].expand(-1, length + 1, -1))
        remaining = _categorical(self.remaining(hidden).mT, (length - position).expand(batch, -1))
        ahead = functional.pad(goals.tags, (0, _AHEAD), value=-100).unfold(1, _AHEAD, 1)
        tags = _categorical(self.tags(hidden).view(-1, len(self.inventory.tags)), ahead.flatten())
        # A few spans of each text: its phrases, the same with one edge moved, any, and other texts' phrases.
        asked = np.sort(random.integers(length, size=(batch, 12, 2)), -1)
        for row, truth in enumerate(truths):
            if truth.tree and (spans := truth.tree.spans):
                asked[row, :10] = [np.subtract(spans[number][:2], 1) for number in random.integers(len(spans), size=10)]
        asked[:, 6:10, 1] = (asked[:, 6:10, 1] + random.integers(-3, 4, (batch, 4))).clip(asked[:, 6:10, 0], length - 1)
        asked = np.concatenate([asked, *(np.roll(asked[:, :5], shift, 0) for shift in (1, 2))], 1)
        first, last = send(torch.from_numpy(asked), device).unbind(-1)
        chart = hidden.new_zeros(batch, length, length, len(self.inventory.phrases))
        chart.index_put_(tuple(goals.spans.T), hidden.new_ones(()))
        wanted = chart[torch.arange(batch, device=device)[:, None], first, last]
        edges = (edge[:, None] - position[:, None] for edge in (first, last))
        logits = self.phrases(self.span_features(hidden, *edges))
        phrases = _binary(logits, wanted[:, None].expand_as(logits))
        return (values / 2 + remaining + tags / 2 + phrases / 6) / ids.numel()


def guide_tokens(end: int) -> int:
    """Return how many tokens the guide reads for one row's step: the last word, the candidates, and the `end`."""
    return 1 + min(_CANDIDATES, end) + 1


def _counts(spans: Tensor, tree: Tensor, at: int) -> Tensor:
    """Which of the `spans` (row, span, 3) matter at a position. Those of a row without a `tree` do from the start."""
    first, last, label = spans.unbind(-1)
    return (label >= 0) & (last >= at - _NEAR) & ((first <= at + _NEAR) | ~tree)


class Fudge:
    """A stepper. `strengths` has each control's exponent."""

    def __init__(
        self,
        writer: Unguided,
        guide: Discriminators,
        outlines: Sequence[Outline],
        strengths: Mapping[str, float],
        end: int,
    ) -> None:
        self._writer, self._guide, self._strengths, self._end = writer, guide, strengths, end
        device, label = guide.offsets.device, {name: index for index, name in enumerate(guide.inventory.phrases)}
        goals = [outline.goal for outline in outlines]
        encoded = encode_goals(goals, MAX_TOKENS + 1 + _AHEAD, guide.inventory, device)
        self._tags, self._values, self._tree = encoded.tags, encoded.values, encoded.tree[:, None]
        self._lengths = send(torch.tensor([outline.length or 0 for outline in outlines]), device)[:, None]
        listed = (goal.tree.spans if goal.tree else goal.spans for goal in goals)
        spans = [
            torch.tensor([(a - 1, b - 1, label[name]) for a, b, name in some], dtype=torch.long).view(-1, 3)
            for some in listed
        ]
        self._on_host = pad_sequence(spans, True, -1), torch.tensor([[bool(goal.tree)] for goal in goals])
        self._spans = send(self._on_host[0], device)
        self._state, self._position = guide.offsets.new_zeros(1, len(outlines), _WIDTH), -1

    def _evidence(self, hidden: Tensor) -> Tensor:
        """The weighted log p(c | prefix) for each (row, candidate)."""
        guide, at, strength = self._guide, self._position, self._strengths
        mentioned = (functional.logsigmoid(guide.value_logits(hidden)) * self._values[:, None]).sum(-1)
        total = strength["content"] * mentioned
        left = (self._lengths - at).clamp_min(0)[..., None].expand(-1, hidden.shape[1], 1)
        fitting = guide.remaining(hidden).log_softmax(-1).gather(-1, left)[..., 0]
        total += strength["length"] * fitting * (self._lengths > 0)
        tags = self._tags[:, None, at : at + _AHEAD].expand(-1, hidden.shape[1], -1)
        logs = guide.tags(hidden).unflatten(-1, (_AHEAD, -1)).log_softmax(-1).gather(-1, tags.clamp_min(0)[..., None])
        total += strength["pos"] * (logs[..., 0] * (tags >= 0)).sum(-1)
        (first, last), label = (self._spans[..., :2] - at).unbind(-1), self._spans[..., 2]
        weights = _counts(self._spans, self._tree, at) * torch.where(self._tree, strength["tree"], strength["span"])
        for span in _counts(*self._on_host, at).any(0).nonzero()[:, 0].tolist():
            features = guide.span_features(hidden, first[:, None, span, None], last[:, None, span, None])[:, :, 0]
            head, bias = guide.phrases.weight[label[:, span]], guide.phrases.bias[label[:, span]]
            logits = features @ head[..., None] + bias[:, None, None]
            total += weights[:, span, None] * functional.logsigmoid(logits[..., 0])
        return total

    def _read(self, words: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return the guide's output and its next state, after each of the `states` has read one of the `words`."""
        embedded = self._guide.embeddings(words.reshape(-1, 1))  # (word, 1, embedding)
        return one_pass(self._guide.reader.forward, embedded, states, tokens=words.numel())

    def next(self, last: Tensor) -> Tensor:
        logs = self._writer.next(last)
        if self._position >= 0:
            self._state = self._read(last, self._state)[1]
        self._position += 1
        # The end is always a candidate, since a length may call for it.
        words = functional.pad(logs[:, : self._end].topk(min(_CANDIDATES, self._end)).indices, (0, 1), value=self._end)
        states = self._state.repeat_interleave(words.shape[1], 1)
        hidden = self._read(words, states)[0].view(*words.shape, -1)
        reweighted = logs.gather(1, words) + self._evidence(hidden)
        return torch.full_like(logs, -torch.inf).scatter(1, words, reweighted).log_softmax(-1)

    def keep(self, rows: Tensor) -> None:
        self._writer.keep(rows)
        self._state = self._state[:, rows]
