"""PPLM (Dathathri et al., 2020) steers by moving a transformer's keys and values up log p(c | x) − KL."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.baselines.networks import EMBEDDING_SCALE
from softmask.baselines.records import Encoded
from softmask.baselines.transformer import CausalTransformer
from softmask.support.passes import one_pass

# The attribute model starts from this logit. Otherwise its weights learn only that values are rare, and steer nowhere.
_RARE = -3
_TINY = 1e-12


def attribute_model(width: int, values: int) -> nn.Linear:
    """Return a new attribute model: one linear layer, from the mean of a prefix's hidden states to its values."""
    head = nn.Linear(width, values)
    nn.init.zeros_(head.weight)
    nn.init.constant_(head.bias, _RARE)
    return head


def attribute_loss(head: nn.Module, hidden: Tensor, values: Tensor) -> Tensor:
    """Return the attribute model's loss on texts with the `values` (batch, value). Every prefix is an example.

    `hidden` (batch, position, width) has the transformer's states.
    """
    means = hidden.cumsum(1) / torch.arange(1, hidden.shape[1] + 1, device=hidden.device)[:, None]
    logits = head(means)
    errors = functional.binary_cross_entropy_with_logits(logits, values[:, None].expand_as(logits), reduction="none")
    return errors.sum(-1).mean()


def passes_a_step(strengths: Mapping[str, float]) -> int:
    """Return the passes that one word takes: an unmoved one, a moved one, and two each way for every update."""
    return 2 + 4 * round(strengths["updates"])


class Pplm:
    """A `Stepper` that moves the transformer's past before each word, towards the `values` (row, value) it wants.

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
        self._network = network
        self._head = head
        self._values = values
        self._strengths = strengths
        # It keeps two pasts, each (row, layer, keys or values, head, position, size).
        self._unmoved = network.begin(records)
        self._moved = self._unmoved
        self._sum = values.new_zeros(len(values), 1, network.exit.in_features)  # The sum of the hidden states so far.

    def _read(self, word: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        """Return the transformer's hidden state and its new past, after one embedded `word`."""
        return one_pass(self._network.read, word, past, tokens=len(word))

    def _gradient(self, word: Tensor, past: Tensor, unmoved: Tensor) -> Tensor:
        """Return the gradient of log p(c | x) − KL with respect to the `past`. The KL is from the logs `unmoved`."""
        network = self._network
        past = past.detach().requires_grad_()
        with torch.enable_grad():
            # 1. Predict the next word, and read one word ahead: the mean embedding of that prediction.
            hidden, after = self._read(word, past)
            logs = network.logits(hidden).log_softmax(-1)  # (row, 1, outputs)
            ahead, _ = self._read(EMBEDDING_SCALE * logs.exp() @ network.embeddings, after)

            # 2. The attribute model judges the mean of all the hidden states, with those two.
            mean = (self._sum + hidden + ahead)[:, 0] / (past.shape[-2] + 2)
            likelihood = (functional.logsigmoid(self._head(mean)) * self._values).sum()
            divergence = (logs.exp() * (logs - unmoved)).sum()
            objective = likelihood - self._strengths["kl"] * divergence

            # 3. The way back goes through both words that were read.
            return one_pass(torch.autograd.grad, objective, past, tokens=2 * len(word))[0]

    def next(self, last: Tensor) -> Tensor:
        """Read each row's `last` id, and return the steered log-probabilities (row, outputs) of the next."""
        network = self._network
        strengths = self._strengths
        word = network.embed(last[:, None])

        # 1. Predict without steering.
        unmoved_hidden, self._unmoved = self._read(word, self._unmoved)
        unmoved = network.logits(unmoved_hidden).log_softmax(-1)

        # 2. Move the past by a few steps of one length. Before the first word there is no past to move.
        past = self._moved
        updates = round(strengths["updates"]) if past.numel() else 0
        for _ in range(updates):
            gradient = self._gradient(word, past, unmoved)
            norms = torch.linalg.vector_norm(gradient, dim=(2, 3, 4, 5), keepdim=True)  # One for each row and layer.
            wanted = self._values.any(-1).view(-1, 1, 1, 1, 1, 1)
            past = past + strengths["content"] * wanted * gradient / (norms + _TINY)

        # 3. Predict from the moved past, and mix the two predictions.
        hidden, self._moved = self._read(word, past)
        fused: Tensor = unmoved.lerp(network.logits(hidden).log_softmax(-1), strengths["fusion"])
        # Moved states would satisfy the attribute model without the value's words, so it remembers the unmoved ones.
        self._sum = self._sum + unmoved_hidden
        return fused[:, 0].log_softmax(-1)

    def keep(self, rows: Tensor) -> None:
        """Go on with the hypotheses in these `rows`."""
        self._moved = self._moved[rows]
        self._unmoved = self._unmoved[rows]
        self._sum = self._sum[rows]
