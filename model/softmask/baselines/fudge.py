"""FUDGE (Yang and Klein, 2021) steers by p(word | prefix, c) ∝ p(word | prefix) · p(c | prefix, word)^strength."""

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

# As in its paper, only this many of the likeliest words are reweighted.
_CANDIDATES = 200
# The guide foresees the tags of this many words, and knows the ends of a span up to so many words away.
_AHEAD = 4
_REACH = 24
# A phrase of a tree counts from this many tokens before it begins to as many after it ends.
_NEAR = 3
_EMBEDDING = 64
_WIDTH = 192
_SPAN_WIDTH = 96
# In training, the guide is asked about so many spans of each text. The first are its phrases, of which the last few
# have their end moved by up to `_MOST_MOVED`, and the rest are random. Some phrases of two other texts are added.
_ASKED = 12
_PHRASES = 10
_MOVED = 4
_MOST_MOVED = 3
_BORROWED = 5
_IGNORED = -100
_binary = partial(functional.binary_cross_entropy_with_logits, reduction="sum")
_categorical = partial(functional.cross_entropy, reduction="sum", ignore_index=_IGNORED)


def _spans_to_ask(truths: Sequence[Goal], length: int, random: np.random.Generator) -> np.ndarray:
    """Return the first and the last position of some spans of each text, true phrases or not: (batch, span, 2)."""
    batch = len(truths)
    asked = np.sort(random.integers(length, size=(batch, _ASKED, 2)), -1)
    for row, truth in enumerate(truths):
        if truth.tree and (spans := truth.tree.spans):
            chosen = [spans[number] for number in random.integers(len(spans), size=_PHRASES)]
            asked[row, :_PHRASES] = [(span.first - 1, span.last - 1) for span in chosen]

    moved = asked[:, _PHRASES - _MOVED : _PHRASES]  # This is a view, so `asked` changes with it.
    ends = moved[..., 1] + random.integers(-_MOST_MOVED, _MOST_MOVED + 1, (batch, _MOVED))
    moved[..., 1] = ends.clip(moved[..., 0], length - 1)

    borrowed = [np.roll(asked[:, :_BORROWED], shift, 0) for shift in (1, 2)]
    return np.concatenate([asked, *borrowed], 1)


class Discriminators(nn.Module):
    """FUDGE's guide: a recurrent reader of a prefix, with a head for each control that foresees the finished text."""

    def __init__(self, outputs: int, inventory: Inventory) -> None:
        super().__init__()
        self.inventory = inventory
        self.embeddings = nn.Embedding(outputs, _EMBEDDING)
        self.reader = nn.GRU(_EMBEDDING, _WIDTH, batch_first=True)
        self.values = nn.Linear(_WIDTH, max(1, len(inventory.values)))
        self.remaining = nn.Linear(_WIDTH, MAX_TOKENS + 2)
        self.tags = nn.Linear(_WIDTH, _AHEAD * len(inventory.tags))
        self.edges = nn.Linear(_WIDTH, _SPAN_WIDTH)
        # There is one table for where a span begins, one for where it ends, and one for its length.
        self.offsets = nn.Parameter(0.3 * torch.randn(3, 2 * _REACH + 1, _SPAN_WIDTH))
        self.phrases = nn.Linear(_SPAN_WIDTH, len(inventory.phrases))

    def value_logits(self, hidden: Tensor) -> Tensor:
        """Return the logits (..., value) that the finished text mentions each value, from `hidden` (..., width)."""
        return self.values.forward(hidden)[..., : len(self.inventory.values)]

    def span_features(self, hidden: Tensor, first: Tensor, last: Tensor) -> Tensor:
        """Return the features (..., span, span width) from which the head for phrases judges some spans.

        `hidden` (..., width) is the state at a prefix's last word, and `first` and `last` (..., span) count from there.
        """
        places = (
            functional.embedding(offset.clamp(-_REACH, _REACH) + _REACH, table)
            for offset, table in zip((first, last, last - first), self.offsets, strict=True)
        )
        return functional.relu(self.edges(hidden)[..., None, :] + sum(places))

    def loss(self, ids: Tensor, truths: Sequence[Goal], random: np.random.Generator) -> Tensor:
        """Return how badly every prefix foresees what is true of its text, in weighted nats a token.

        `ids` (batch, position) are texts of one length, each followed by its end.
        """
        batch = len(ids)
        length = ids.shape[1] - 1
        device = ids.device
        goals = encode_goals(truths, length, self.inventory, device)
        hidden, _ = self.reader(self.embeddings(ids))  # (batch, position, width)
        position = torch.arange(length + 1, device=device)

        # 1. Foresee the values, the number of words that remain, and the next few tags.
        values = _binary(self.value_logits(hidden), goals.values[:, None].expand(-1, length + 1, -1))
        remaining = _categorical(self.remaining(hidden).mT, (length - position).expand(batch, -1))
        ahead = functional.pad(goals.tags, (0, _AHEAD), value=_IGNORED).unfold(1, _AHEAD, 1)  # (batch, position, ahead)
        tags = _categorical(self.tags(hidden).view(-1, len(self.inventory.tags)), ahead.flatten())

        # 2. Foresee which of a few spans are phrases.
        first, last = send(torch.from_numpy(_spans_to_ask(truths, length, random)), device).unbind(-1)  # (batch, span)
        chart = hidden.new_zeros(batch, length, length, len(self.inventory.phrases))
        chart.index_put_(tuple(goals.spans.T), hidden.new_ones(()))
        wanted = chart[torch.arange(batch, device=device)[:, None], first, last]  # (batch, span, label)
        features = self.span_features(hidden, first[:, None] - position[:, None], last[:, None] - position[:, None])
        logits = self.phrases(features)  # (batch, position, span, label)
        phrases = _binary(logits, wanted[:, None].expand_as(logits))

        # 3. The heads that answer many questions at each position count for less.
        return (values / 2 + remaining + tags / 2 + phrases / 6) / ids.numel()


def guide_tokens(end: int) -> int:
    """Return how many tokens the guide reads for one row's step: the last word, the candidates, and the `end`."""
    return 1 + min(_CANDIDATES, end) + 1


def _wanted_spans(goals: Sequence[Goal], inventory: Inventory) -> Tensor:
    """Return the first position, the last one and the label of each goal's spans: (row, span, 3), padded with −1."""
    label = {name: index for index, name in enumerate(inventory.phrases)}
    rows = []
    for goal in goals:
        spans = goal.tree.spans if goal.tree else goal.spans
        listed = [(span.first - 1, span.last - 1, label[span.label]) for span in spans]
        rows.append(torch.tensor(listed, dtype=torch.long).view(-1, 3))
    return pad_sequence(rows, batch_first=True, padding_value=-1)


def _counts(spans: Tensor, tree: Tensor, at: int) -> Tensor:
    """Return which of the `spans` (row, span, 3) matter at a position. Without a `tree`, they do from the start."""
    first, last, label = spans.unbind(-1)
    return (label >= 0) & (last >= at - _NEAR) & ((first <= at + _NEAR) | ~tree)


class Fudge:
    """A `Stepper` that reweights the `writer`'s likeliest words by how well the `guide` expects each to end.

    It has a row for each of the `outlines`. `strengths` has each control's exponent, and `end` is the end's id.
    """

    def __init__(
        self,
        writer: Unguided,
        guide: Discriminators,
        outlines: Sequence[Outline],
        strengths: Mapping[str, float],
        end: int,
    ) -> None:
        self._writer = writer
        self._guide = guide
        self._strengths = strengths
        self._end = end

        device = guide.offsets.device
        goals = [outline.goal for outline in outlines]
        encoded = encode_goals(goals, MAX_TOKENS + 1 + _AHEAD, guide.inventory, device)
        self._tags = encoded.tags  # (row, position)
        self._values = encoded.values  # (row, value)
        self._tree = encoded.tree[:, None]  # (row, 1)
        self._lengths = send(torch.tensor([outline.length or 0 for outline in outlines]), device)[:, None]
        # The CPU keeps its own copies, so that choosing the spans that matter never waits for a GPU.
        self._spans_on_cpu = _wanted_spans(goals, guide.inventory)
        self._tree_on_cpu = torch.tensor([[bool(goal.tree)] for goal in goals])
        self._spans = send(self._spans_on_cpu, device)

        self._state = guide.offsets.new_zeros(1, len(outlines), _WIDTH)
        self._position = -1

    def _evidence(self, hidden: Tensor) -> Tensor:
        """Return the weighted log p(c | prefix, word) (row, candidate), from the guide's state after each candidate."""
        guide = self._guide
        strength = self._strengths
        at = self._position
        candidates = hidden.shape[1]

        # 1. The wanted values will be mentioned.
        mentioned = (functional.logsigmoid(guide.value_logits(hidden)) * self._values[:, None]).sum(-1)
        total = strength["content"] * mentioned

        # 2. The right number of words remains.
        left = (self._lengths - at).clamp_min(0)[..., None].expand(-1, candidates, 1)
        fitting = guide.remaining(hidden).log_softmax(-1).gather(-1, left)[..., 0]
        total += strength["length"] * fitting * (self._lengths > 0)

        # 3. This word and the next few have the wanted tags.
        tags = self._tags[:, None, at : at + _AHEAD].expand(-1, candidates, -1)  # (row, candidate, ahead)
        logs = guide.tags(hidden).unflatten(-1, (_AHEAD, -1)).log_softmax(-1).gather(-1, tags.clamp_min(0)[..., None])
        total += strength["pos"] * (logs[..., 0] * (tags >= 0)).sum(-1)

        # 4. Each span that matters here will be a phrase.
        first, last = (self._spans[..., :2] - at).unbind(-1)  # (row, span)
        label = self._spans[..., 2]
        weights = _counts(self._spans, self._tree, at) * torch.where(self._tree, strength["tree"], strength["span"])
        for span in _counts(self._spans_on_cpu, self._tree_on_cpu, at).any(0).nonzero()[:, 0].tolist():
            features = guide.span_features(hidden, first[:, None, span, None], last[:, None, span, None])[:, :, 0]
            head = guide.phrases.weight[label[:, span]]  # (row, span width)
            bias = guide.phrases.bias[label[:, span]]
            logits = features @ head[..., None] + bias[:, None, None]  # (row, candidate, 1)
            total += weights[:, span, None] * functional.logsigmoid(logits[..., 0])
        return total

    def _read(self, words: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return the guide's output and its next state, after each of the `states` has read one of the `words`."""
        embedded = self._guide.embeddings(words.reshape(-1, 1))  # (word, 1, embedding)
        return one_pass(self._guide.reader.forward, embedded, states, tokens=words.numel())

    def next(self, last: Tensor) -> Tensor:
        """Read each row's `last` id, and return the steered log-probabilities (row, outputs) of the next."""
        # 1. The writer and the guide both read the last word. Before the first, the guide has nothing to read.
        logs = self._writer.next(last)
        if self._position >= 0:
            _, self._state = self._read(last, self._state)
        self._position += 1

        # 2. The guide tries each candidate. The end is always one, since a length may call for it.
        likeliest = logs[:, : self._end].topk(min(_CANDIDATES, self._end)).indices
        words = functional.pad(likeliest, (0, 1), value=self._end)  # (row, candidate)
        states = self._state.repeat_interleave(words.shape[1], 1)
        hidden = self._read(words, states)[0].view(*words.shape, -1)  # (row, candidate, width)

        # 3. Reweight the candidates, and rule out all other words.
        reweighted = logs.gather(1, words) + self._evidence(hidden)
        return torch.full_like(logs, -torch.inf).scatter(1, words, reweighted).log_softmax(-1)

    def keep(self, rows: Tensor) -> None:
        """Go on with the hypotheses in these `rows`."""
        self._writer.keep(rows)
        self._state = self._state[:, rows]
