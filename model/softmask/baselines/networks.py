"""The classic conditional language models, and what all left-to-right networks share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.baselines.records import Encoded, Records


@dataclass(frozen=True)
class Shape:
    """Each network reads the sizes that it has. `context` is an n-gram model's n − 1."""

    width: int = 256
    embedding: int = 96
    layers: int = 1
    heads: int = 1
    hidden: int = 480
    context: int = 8
    dropout: float = 0.15


class Writer(nn.Module, ABC):
    """Its state is one tensor with the batch first, so that a search can copy and reorder hypotheses."""

    def __init__(self, outputs: int, shape: Shape) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(0.2 * torch.randn(outputs, shape.embedding))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.exit = nn.Linear(shape.width, shape.embedding)
        self.dropout = nn.Dropout(shape.dropout)

    def embed(self, ids: Tensor) -> Tensor:
        return self.dropout.forward(3 * functional.embedding(ids, self.embeddings))

    def logits(self, hidden: Tensor) -> Tensor:
        """u = Ph + b. P is factored through the embeddings, which keeps the networks small."""
        return functional.linear(self.exit(self.dropout(hidden)), self.embeddings, self.bias)

    @abstractmethod
    def begin(self, records: Encoded) -> Tensor:
        """The state before the first word."""

    @abstractmethod
    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Read `ids` (batch, position): the logits of what follows each, and the state after the last."""


class LstmSeq2Seq(Writer):
    """Sutskever et al. (2014): the encoder's last (c, h) is the decoder's first, and all that it is told."""

    def __init__(self, records: Records, shape: Shape) -> None:
        super().__init__(records.outputs, shape)
        self.symbols = nn.Embedding(records.symbols, shape.embedding // 2)
        self.encoder = nn.LSTM(shape.embedding // 2, shape.width, batch_first=True)
        self.decoder = nn.LSTM(shape.embedding, shape.width, batch_first=True)
        with torch.no_grad():  # Open forget gates let the record last to the end of a text.
            for lstm in (self.encoder, self.decoder):
                lstm.get_parameter("bias_hh_l0").chunk(4)[1].fill_(1.5)

    def begin(self, records: Encoded) -> Tensor:
        return torch.cat(self.encoder(self.symbols(records.sequence))[1]).transpose(0, 1)

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden, last = self.decoder(self.embed(ids), state.transpose(0, 1).contiguous().split(1))
        return self.logits(hidden), torch.cat(last).transpose(0, 1)


class CsmRnn(Writer):
    """Kalchbrenner and Blunsom (2013): h_t = g(W[h_{t−1}; w_{t−1}] + Vc + b).

    c comes from convolutions that each shorten the record by more, until one position is left.
    """

    def __init__(self, records: Records, shape: Shape) -> None:
        super().__init__(records.outputs, shape)
        self.symbols = nn.Embedding(records.symbols, shape.embedding)
        self.convolutions, left = nn.ModuleList(), records.length
        while left > 1:
            reach = min(left, len(self.convolutions) + 2)
            self.convolutions.append(nn.Conv1d(shape.embedding, shape.embedding, reach))
            left -= reach - 1
        self.decoder = nn.RNN(2 * shape.embedding, shape.width, batch_first=True)

    def begin(self, records: Encoded) -> Tensor:
        # A short record is repeated over the padding. At the edge alone, it would barely reach the top.
        length, filled = records.sequence.shape[1], records.sequence.count_nonzero(1).clamp_min(1)[:, None]
        places = length - 1 - torch.arange(length, device=filled.device).flip(0) % filled
        features = self.symbols(records.sequence.gather(1, places)).mT
        # Without the shortcut and the norm, this deep stack learns next to nothing.
        for convolution in self.convolutions:
            shortcut = functional.avg_pool1d(features, convolution.kernel_size, 1)  # type: ignore[arg-type]
            features = functional.layer_norm((shortcut + convolution(features).tanh()).mT, features.shape[1:2]).mT
        return functional.pad(features[..., 0], (self.decoder.hidden_size, 0))

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        before, record = state.tensor_split([self.decoder.hidden_size], -1)
        words = self.embed(ids)
        hidden, last = self.decoder(torch.cat([words, record[:, None].expand_as(words)], -1), before[None].contiguous())
        return self.logits(hidden), torch.cat([last[0], record], -1)


class Ngram(Writer):
    """Kiros et al.: r = W[w_{t−n+1}; …; w_{t−1}] + Cx, for any vector x of `size` numbers, such as an image's.

    The additive model has h = r, and the multiplicative one h = (W_fr r) ⊙ (W_fx x).
    """

    def __init__(self, outputs: int, size: int, shape: Shape, multiplicative: bool) -> None:
        super().__init__(outputs, shape)
        self.context = nn.Linear(shape.context * shape.embedding, shape.width)
        self.condition = nn.Linear(size, shape.width, bias=False)
        self.factors = None
        if multiplicative:
            self.factors = nn.ModuleList(
                [nn.Linear(shape.width, shape.width, bias=False), nn.Linear(size, shape.width)]
            )
            nn.init.ones_(self.factors.get_parameter("1.bias"))

    def begin(self, records: Encoded) -> Tensor:
        return functional.pad(records.vector, (self.context.in_features, 0))

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        before, vector = state.tensor_split([self.context.in_features], -1)
        words = torch.cat([before, self.embed(ids).flatten(1)], -1)
        windows = words.unfold(-1, self.context.in_features, self.embeddings.shape[1])[:, 1:]
        hidden = self.context(windows) + self.condition(vector)[:, None]
        if self.factors:
            hidden = self.factors[0](hidden) * self.factors[1](vector)[:, None]
        return self.logits(hidden), torch.cat([windows[:, -1], vector], -1)


class Ensemble(nn.Module):
    """Networks that were trained apart, with their probabilities averaged. A single model is an ensemble of one."""

    def __init__(self, members: Sequence[Writer]) -> None:
        super().__init__()
        self.members, self.writers = list(members), nn.ModuleList(members)

    def begin(self, records: Encoded) -> Tensor:
        return torch.stack([member.begin(records) for member in self.members], 1)

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """As a `Writer`, but with log-probabilities."""
        logits, states = zip(*(member(ids, state[:, n]) for n, member in enumerate(self.members)), strict=True)
        logs = [own.log_softmax(-1) for own in logits]
        mean = logs[0] if len(logs) == 1 else torch.stack(logs).logsumexp(0) - math.log(len(logs))
        return mean, torch.stack(states, 1)
