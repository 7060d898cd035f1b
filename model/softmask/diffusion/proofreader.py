"""The proofreader is a small language model that chooses among finished candidates. It never writes a word."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.support.devices import send
from softmask.support.passes import one_pass
from softmask.text.statistics import UNSEEN, Statistics
from softmask.text.vocabulary import Vocabulary

# This many of the longest texts take a fraction of a second on a CPU.
_TEXTS_A_PASS = 128
# A word's embedding is scaled by this on its way into the network.
_EMBEDDING_SCALE = 3


@dataclass(frozen=True)
class ProofreaderShape:
    """The sizes of a proofreader: the width of a word's embedding, and that of its LSTM."""

    embedding: int = 96
    hidden: int = 256


class Proofreader(nn.Module):
    """An LSTM language model whose embeddings also give its logits. One extra id marks both ends of a text."""

    def __init__(self, vocabulary: Vocabulary, statistics: Statistics, shape: ProofreaderShape) -> None:
        super().__init__()
        self.shape = shape
        self.boundary = len(vocabulary)
        self.embeddings = nn.Parameter(0.2 * torch.randn(len(vocabulary) + 1, shape.embedding))
        self.bias = nn.Parameter(torch.zeros(len(vocabulary) + 1))
        self.reader = nn.LSTM(shape.embedding, shape.hidden, batch_first=True)
        self.exit = nn.Linear(shape.hidden, shape.embedding)
        counts = [*((statistics.find(word) or UNSEEN).times for word in vocabulary.words), statistics.texts]
        self.unigram = nn.Buffer(torch.tensor([math.log(statistics.tokens / n) for n in counts]), persistent=False)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return the surprisal of each word and of the end, in context and by frequency alone: (batch, length + 1)."""
        marked = functional.pad(send(ids, self.bias.device), (1, 1), value=self.boundary)
        state, _ = self.reader(_EMBEDDING_SCALE * functional.embedding(marked[:, :-1], self.embeddings))
        logits = functional.linear(self.exit(state), self.embeddings, self.bias)  # (batch, length + 1, vocabulary + 1)
        targets = marked[:, 1:]
        return -logits.log_softmax(-1).gather(-1, targets[..., None])[..., 0], self.unigram[targets]

    @torch.inference_mode()
    def roughness(self, texts: Sequence[Sequence[int]]) -> list[float]:
        """Return the roughness of some texts of one length, in nats.

        It is the sum by which the context fails to make each word e times likelier than usual. The likelihood alone
        would also count against every rare word that is in its right place.
        """
        scores: list[float] = []
        for ids in torch.tensor(texts).split(_TEXTS_A_PASS):
            in_context, alone = one_pass(self.forward, ids, tokens=ids.numel())
            scores += (in_context - alone + 1).clamp_min(0).sum(-1).tolist()
        return scores
