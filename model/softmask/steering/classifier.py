"""p(c | x_t) of Eq. 13, for tags, phrases and content: one small trunk with a head for each.

It reads the noisy latents through the frozen denoiser, as the distribution over words that it predicts. So its
gradient says how much each word would help at each position.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.controls.tensors import Goals, Inventory
from softmask.core.transformer import Architecture, Blocks, positional
from softmask.text.tokens import MAX_TOKENS

_SPAN_WIDTH = 64


# On CUDA, `index_add` and the gradient of `index_select` add in a random order, so that a seed's run wouldn't repeat.
# On a CPU it is the other way round: plain indexing adds on several threads at once. On MPS, `index_add` with an
# empty index returns unwritten memory.
def _rows(table: Tensor, row: Tensor) -> Tensor:
    return table.index_select(0, row) if table.is_cpu else table[row]


def _added(totals: Tensor, row: Tensor, values: Tensor) -> Tensor:
    return totals.index_add(0, row, values) if totals.is_cpu else totals.index_put((row,), values, accumulate=True)


class Classifier(nn.Module):
    def __init__(self, words: int, inventory: Inventory, shape: Architecture) -> None:
        super().__init__()
        self.features = nn.Parameter(torch.randn(words, shape.width) * 0.3)
        self.from_start = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.from_end = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.blocks = Blocks(shape)
        self.norm = nn.LayerNorm(shape.width)
        self.tags = nn.Linear(shape.width, len(inventory.tags))
        self.edges = nn.Linear(shape.width, 3 * _SPAN_WIDTH)
        self.widths = nn.Parameter(torch.zeros(MAX_TOKENS, _SPAN_WIDTH))
        self.phrases = nn.Linear(_SPAN_WIDTH, len(inventory.phrases))
        self.values = nn.Parameter(torch.zeros(len(inventory.values), shape.width))
        self.value_bias = nn.Parameter(torch.full((len(inventory.values),), -6.0))
        nn.init.constant_(self.phrases.bias, -6.0)
        fields = torch.tensor([list(inventory.fields).index(field) for field, _ in inventory.values])
        self.same_field = nn.Buffer((fields[:, None] == fields).float(), persistent=False)

    def embed(self, probabilities: Tensor) -> Tensor:
        """The mean feature of a distribution (batch, position, words). A finished sentence is one-hot."""
        return probabilities @ self.features

    def forward(self, embedded: Tensor, valid: Tensor) -> Tensor:
        """The state (batch, position, width) that the heads read."""
        state = 3 * embedded + positional(self.from_start, self.from_end, valid)
        return self.norm.forward(self.blocks(state, valid))

    def tag_logs(self, state: Tensor, goals: Goals) -> Tensor:
        """log p of each wanted tag: (batch, position)."""
        logs = self.tags(state).log_softmax(-1).gather(-1, goals.tags.clamp_min(0)[..., None])[..., 0]
        return torch.where(goals.tags >= 0, logs, 0.0)

    def span_logits(self, state: Tensor, row: Tensor, first: Tensor, last: Tensor) -> Tensor:
        """For each listed span, a logit for every label: a span may be several phrases at once."""
        begins, ends, inner = self.edges(state).chunk(3, -1)
        # The running sum lets a span see what lies inside it, such as the end of a sentence.
        through = 0.2 * inner.cumsum(1)
        begins, ends = (begins - through + 0.2 * inner).flatten(0, 1), (ends + through).flatten(0, 1)
        offset = row * state.shape[1]
        hidden = _rows(begins, offset + first) + _rows(ends, offset + last)
        logits: Tensor = self.phrases(functional.relu(hidden + _rows(self.widths, last - first)))
        return logits

    def wanted_logits(self, state: Tensor, goals: Goals) -> Tensor:
        """The logit of each wanted phrase, in the order of `goals.spans`."""
        row, first, last, label = goals.spans.T
        return self.span_logits(state, row, first, last).gather(-1, label[:, None])[:, 0]

    def value_logits(self, state: Tensor, valid: Tensor) -> Tensor:
        """Whether each value is mentioned anywhere: (batch, value)."""
        here = functional.linear(state, self.values, self.value_bias)
        return here.masked_fill(~valid[..., None], -torch.inf).logsumexp(1)

    def likelihoods(self, state: Tensor, valid: Tensor, goals: Goals) -> dict[str, Tensor]:
        """log p of each control: (batch) each, and 0 in a row without it.

        A tree also rules out every other phrase, and a value every other value of its field. Spans within a
        tree add nothing to it.
        """
        wanted, row, zeros = self.wanted_logits(state, goals), goals.spans[:, 0], state.new_zeros(len(state))
        span = _added(zeros, row, functional.logsigmoid(wanted) * ~goals.tree[row])
        # log σ(x) = x + log σ(−x), and the second term comes with all the tree's other spans.
        tree = _added(zeros, row, wanted * goals.tree[row])
        row, first, last = goals.possible.T
        tree = _added(tree, row, -functional.softplus(self.span_logits(state, row, first, last)).sum(-1))
        values = self.value_logits(state, valid)
        content = goals.values * values - functional.softplus(values) * (goals.values @ self.same_field)
        return {"content": content.sum(-1), "pos": self.tag_logs(state, goals).sum(-1), "tree": tree, "span": span}

    def beliefs(self, state: Tensor, valid: Tensor, goals: Goals) -> dict[str, Tensor]:
        """The mean probability of the wanted values, tags or phrases of each control that the goals have: (batch)."""
        row, zeros = goals.spans[:, 0], state.new_zeros(len(state))
        wanted = self.wanted_logits(state, goals).sigmoid()
        phrases = _added(zeros, row, wanted) / _added(zeros, row, torch.ones_like(wanted))
        values = (self.value_logits(state, valid).sigmoid() * goals.values).sum(-1) / goals.values.sum(-1)
        tags = (self.tag_logs(state, goals).exp() * valid).sum(-1) / valid.sum(-1)
        return {"content": values, "pos": tags, "tree": phrases, "span": phrases}
