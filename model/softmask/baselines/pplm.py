"""PPLM (Dathathri et al., 2020): before each word, the transformer's keys and values climb log p(c | x) − KL."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.baselines.records import Encoded
from softmask.baselines.transformer import CausalTransformer
from softmask.support.passes import one_pass


def attribute_model(width: int, values: int) -> nn.Linear:
    """It starts from knowing that a value is rare. Otherwise its weights learn only that, and steer nowhere."""
    head = nn.Linear(width, values)
    nn.init.zeros_(head.weight)
    nn.init.constant_(head.bias, -3)
    return head


def attribute_loss(head: nn.Module, hidden: Tensor, values: Tensor) -> Tensor:
    """The attribute model is one linear layer on the mean of a prefix's hidden states. Every prefix is an example."""
    means = hidden.cumsum(1) / torch.arange(1, hidden.shape[1] + 1, device=hidden.device)[:, None]
    logits = head(means)
    errors = functional.binary_cross_entropy_with_logits(logits, values[:, None].expand_as(logits), reduction="none")
    return errors.sum(-1).mean()


def passes_a_step(strengths: Mapping[str, float]) -> int:
    """Return the passes that one word takes: an unmoved one, a moved one, and two each way for every update."""
    return 2 + 4 * round(strengths["updates"])


class Pplm:
    """A stepper. `values` (row, value) marks the content that is wanted.

    `strengths` has the size of a step (`content`), the number of `updates`, the weight of the `kl` term, and the
    share of the moved distribution in its geometric mean with the unmoved one (`fusion`).
    """

    def __init__(
        self,
        network: CausalTransformer,
        head: nn.Module,
        records: Encoded,
        values: Tensor,
        strengths: Mapping[str, float],
    ) -> None:
        self._network, self._head, self._values, self._strengths = network, head, values, strengths
        self._moved = self._unmoved = network.begin(records)
        self._sum = values.new_zeros(len(values), 1, network.exit.in_features)

    def _read(self, word: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        return one_pass(self._network.read, word, past, tokens=len(word))

    def _gradient(self, word: Tensor, past: Tensor, unmoved: Tensor) -> Tensor:
        """The attribute model also sees one word ahead: the mean embedding of the moved distribution."""
        network, past = self._network, past.detach().requires_grad_()
        with torch.enable_grad():
            hidden, after = self._read(word, past)
            logs = network.logits(hidden).log_softmax(-1)
            ahead = self._read(3 * logs.exp() @ network.embeddings, after)[0]
            mean = (self._sum + hidden + ahead)[:, 0] / (past.shape[-2] + 2)
            likelihood = (functional.logsigmoid(self._head(mean)) * self._values).sum()
            divergence = (logs.exp() * (logs - unmoved)).sum()
            objective = likelihood - self._strengths["kl"] * divergence
            # The way back goes through both words that were read.
            return one_pass(torch.autograd.grad, objective, past, tokens=2 * len(word))[0]

    def next(self, last: Tensor) -> Tensor:
        network, strengths, word = self._network, self._strengths, self._network.embed(last[:, None])
        plain, self._unmoved = self._read(word, self._unmoved)
        unmoved, past = network.logits(plain).log_softmax(-1), self._moved
        for _ in range(round(strengths["updates"]) if past.numel() else 0):
            gradient = self._gradient(word, past, unmoved)
            norms = torch.linalg.vector_norm(gradient, dim=(2, 3, 4, 5), keepdim=True)  # One for each row and layer.
            wanted = self._values.any(-1).view(-1, 1, 1, 1, 1, 1)
            past = past + strengths["content"] * wanted * gradient / (norms + 1e-12)
        hidden, self._moved = self._read(word, past)
        self._sum = self._sum + plain  # Moved states would satisfy the attribute model without the value's words.
        fused: Tensor = unmoved.lerp(network.logits(hidden).log_softmax(-1), strengths["fusion"])
        return fused[:, 0].log_softmax(-1)

    def keep(self, rows: Tensor) -> None:
        self._moved, self._unmoved, self._sum = self._moved[rows], self._unmoved[rows], self._sum[rows]
