"""The classic conditional language models, and the base class of all our left-to-right networks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.baselines.records import Encoded, Records

# A word's embedding is scaled by this on its way into a network.
EMBEDDING_SCALE = 3
# An LSTM's forget gates start from this bias. They are then open, and let the record last to the end of a text.
_FORGET_BIAS = 1.5


@dataclass(frozen=True)
class Shape:
    """The sizes of a left-to-right network. Each kind of network reads only those that apply to it."""

    width: int = 256
    embedding: int = 96
    layers: int = 1
    heads: int = 1
    hidden: int = 480
    context: int = 8  # An n-gram model's n − 1.
    dropout: float = 0.15


class Writer(nn.Module, ABC):
    """A network that predicts each word from those before it.

    Its state is one tensor with the batch first, so that a search can copy and reorder hypotheses.
    """

    def __init__(self, outputs: int, shape: Shape) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(0.2 * torch.randn(outputs, shape.embedding))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.exit = nn.Linear(shape.width, shape.embedding)
        self.dropout = nn.Dropout(shape.dropout)

    def embed(self, ids: Tensor) -> Tensor:
        """Return the vectors (..., embedding) that the network reads for some `ids`."""
        return self.dropout.forward(EMBEDDING_SCALE * functional.embedding(ids, self.embeddings))

    def logits(self, hidden: Tensor) -> Tensor:
        """Return the logits u = Ph + b of the next word. P is factored through the embeddings, to keep it small."""
        return functional.linear(self.exit(self.dropout(hidden)), self.embeddings, self.bias)

    @abstractmethod
    def begin(self, records: Encoded) -> Tensor:
        """Return the state before the first word, for each of the `records`."""

    @abstractmethod
    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Read `ids` (batch, position). Return the logits of what follows each, and the state after the last."""


class LstmSeq2Seq(Writer):
    """The sequence-to-sequence LSTM of Sutskever et al. (2014).

    The encoder's last (h, c) is the decoder's first, and is all that the decoder is told of the record.
    """

    def __init__(self, records: Records, shape: Shape) -> None:
        super().__init__(records.outputs, shape)
        self.symbols = nn.Embedding(records.symbols, shape.embedding // 2)
        self.encoder = nn.LSTM(shape.embedding // 2, shape.width, batch_first=True)
        self.decoder = nn.LSTM(shape.embedding, shape.width, batch_first=True)
        with torch.no_grad():
            for lstm in (self.encoder, self.decoder):
                _, forget, _, _ = lstm.get_parameter("bias_hh_l0").chunk(4)
                forget.fill_(_FORGET_BIAS)

    def begin(self, records: Encoded) -> Tensor:
        """Return the encoder's last (h, c) as the state (batch, 2, width)."""
        _, last = self.encoder(self.symbols(records.sequence))
        return torch.cat(last).transpose(0, 1)

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Let the decoder read `ids`. Return the logits of what follows each, and its last (h, c)."""
        hidden, last = self.decoder(self.embed(ids), state.transpose(0, 1).contiguous().split(1))
        return self.logits(hidden), torch.cat(last).transpose(0, 1)


class CsmRnn(Writer):
    """The recurrent model of Kalchbrenner and Blunsom (2013), in which h_t = g(W[h_{t−1}; w_{t−1}] + Vc + b).

    The record's vector c comes from convolutions that each shorten the record by more, until one position is left.
    """

    def __init__(self, records: Records, shape: Shape) -> None:
        super().__init__(records.outputs, shape)
        self.symbols = nn.Embedding(records.symbols, shape.embedding)
        self.convolutions = nn.ModuleList()
        left = records.length
        while left > 1:
            reach = min(left, len(self.convolutions) + 2)
            self.convolutions.append(nn.Conv1d(shape.embedding, shape.embedding, reach))
            left -= reach - 1
        self.decoder = nn.RNN(2 * shape.embedding, shape.width, batch_first=True)

    def begin(self, records: Encoded) -> Tensor:
        """Return the state (batch, width + embedding): an h of zeros, followed by the record's vector c."""
        # A short record is repeated over the padding. At the edge alone, it would barely reach the top.
        length = records.sequence.shape[1]
        filled = records.sequence.count_nonzero(1).clamp_min(1)[:, None]  # (batch, 1)
        places = length - 1 - torch.arange(length, device=filled.device).flip(0) % filled
        features = self.symbols(records.sequence.gather(1, places)).mT  # (batch, embedding, position)

        # Without the shortcut and the norm, this deep stack learns next to nothing.
        for convolution in self.convolutions:
            shortcut = functional.avg_pool1d(features, convolution.kernel_size, 1)  # type: ignore[arg-type]
            features = functional.layer_norm((shortcut + convolution(features).tanh()).mT, features.shape[1:2]).mT
        return functional.pad(features[..., 0], (self.decoder.hidden_size, 0))

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Read each of `ids` beside the record's vector. Return the logits of what follows each, and the last state."""
        before, record = state.tensor_split([self.decoder.hidden_size], -1)
        words = self.embed(ids)
        hidden, last = self.decoder(torch.cat([words, record[:, None].expand_as(words)], -1), before[None].contiguous())
        return self.logits(hidden), torch.cat([last[0], record], -1)


class Ngram(Writer):
    """The neural n-gram models of Kiros et al., which are conditioned on any vector x of `size` numbers.

    Both start from r = W[w_{t−n+1}; …; w_{t−1}] + Cx. The additive one has h = r, and the multiplicative one has
    h = (W_fr r) ⊙ (W_fx x).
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
        """Return the state: zeros in the place of the last n − 1 words, followed by the record's vector x."""
        return functional.pad(records.vector, (self.context.in_features, 0))

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Read `ids` in windows of n − 1 words. Return the logits of what follows each, and the last state."""
        before, vector = state.tensor_split([self.context.in_features], -1)
        words = torch.cat([before, self.embed(ids).flatten(1)], -1)
        windows = words.unfold(-1, self.context.in_features, self.embeddings.shape[1])[:, 1:]  # (batch, position, ...)
        hidden = self.context(windows) + self.condition(vector)[:, None]
        if self.factors:
            hidden = self.factors[0](hidden) * self.factors[1](vector)[:, None]
        return self.logits(hidden), torch.cat([windows[:, -1], vector], -1)


class Ensemble(nn.Module):
    """Several networks that were trained apart, with their probabilities averaged. It may also have just one."""

    def __init__(self, members: Sequence[Writer]) -> None:
        super().__init__()
        self.members = list(members)
        self.writers = nn.ModuleList(members)  # This registers their weights.

    def begin(self, records: Encoded) -> Tensor:
        """Return the first states of all members: (batch, member, ...)."""
        return torch.stack([member.begin(records) for member in self.members], 1)

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Read `ids` (batch, position). Return the log-probabilities of what follows each, and the last states."""
        results = [member(ids, state[:, number]) for number, member in enumerate(self.members)]
        logits, states = zip(*results, strict=True)
        logs = [own.log_softmax(-1) for own in logits]
        mean = logs[0] if len(logs) == 1 else torch.stack(logs).logsumexp(0) - math.log(len(logs))
        return mean, torch.stack(states, 1)
