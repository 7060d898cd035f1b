"""The classifier gives p(c | x_t) of Eq. 13. It is one small transformer with heads for tags, phrases and content.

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
# A word's features are scaled by this, so that they outweigh its position.
WORD_SCALE = 3
# What lies inside a span counts this much, beside its two ends.
_INSIDE_SCALE = 0.2
# Most spans are no phrase, and most words mention no value. So both heads start from this logit.
_UNLIKELY = -6.0


# On CUDA, `index_add` and the gradient of `index_select` add in a random order, so that a seed's run wouldn't repeat.
# On a CPU it is the other way round: indexing by brackets adds on several threads at once. On MPS, `index_add` with an
# empty index returns unwritten memory.
def _rows(table: Tensor, row: Tensor) -> Tensor:
    """Return `table[row]`, in the way that has a repeatable gradient on the table's device."""
    return table.index_select(0, row) if table.is_cpu else table[row]


def _added(totals: Tensor, row: Tensor, values: Tensor) -> Tensor:
    """Return `totals` with each of the `values` added to its `row`, in an order that is repeatable on their device."""
    return totals.index_add(0, row, values) if totals.is_cpu else totals.index_put((row,), values, accumulate=True)


class Classifier(nn.Module):
    """A network that tells how well a text, finished or not, meets a goal."""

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
        self.value_bias = nn.Parameter(torch.full((len(inventory.values),), _UNLIKELY))
        nn.init.constant_(self.phrases.bias, _UNLIKELY)
        fields = torch.tensor([list(inventory.fields).index(field) for field, _ in inventory.values])
        self.same_field = nn.Buffer((fields[:, None] == fields).float(), persistent=False)

    def embed(self, probabilities: Tensor) -> Tensor:
        """Return the expected features at each position, from `probabilities` (batch, position, words)."""
        return probabilities @ self.features  # (batch, position, width)

    def forward(self, embedded: Tensor, valid: Tensor) -> Tensor:
        """Return the state (batch, position, width) that the heads read, from the `embedded` words."""
        state = WORD_SCALE * embedded + positional(self.from_start, self.from_end, valid)
        return self.norm.forward(self.blocks(state, valid))

    def tag_logs(self, state: Tensor, goals: Goals) -> Tensor:
        """Return log p (batch, position) of the wanted tag at each position, and 0 where none is wanted."""
        logs = self.tags(state).log_softmax(-1)  # (batch, position, tag)
        logs = logs.gather(-1, goals.tags.clamp_min(0)[..., None])[..., 0]
        return torch.where(goals.tags >= 0, logs, 0.0)

    def span_logits(self, state: Tensor, row: Tensor, first: Tensor, last: Tensor) -> Tensor:
        """Return the logits (span, label) that the spans from `first` to `last` in the texts `row` are phrases.

        Each label has a probability of its own, because a span may be several phrases at once.
        """
        begins, ends, inner = self.edges(state).chunk(3, -1)  # Each is (batch, position, span width).

        # 1. The difference of a running sum lets a span see what lies inside it, such as the end of a sentence.
        through = _INSIDE_SCALE * inner.cumsum(1)
        begins = (begins - through + _INSIDE_SCALE * inner).flatten(0, 1)  # (batch × position, span width)
        ends = (ends + through).flatten(0, 1)

        # 2. A span is described by its beginning, its end and its length.
        offset = row * state.shape[1]
        hidden = _rows(begins, offset + first) + _rows(ends, offset + last)  # (span, span width)
        logits: Tensor = self.phrases(functional.relu(hidden + _rows(self.widths, last - first)))
        return logits

    def wanted_logits(self, state: Tensor, goals: Goals) -> Tensor:
        """Return the logit (span) of each wanted phrase, in the order of `goals.spans`."""
        row, first, last, label = goals.spans.T
        return self.span_logits(state, row, first, last).gather(-1, label[:, None])[:, 0]

    def value_logits(self, state: Tensor, valid: Tensor) -> Tensor:
        """Return the logits (batch, value) that each value is mentioned anywhere in the text."""
        here = functional.linear(state, self.values, self.value_bias)  # (batch, position, value)
        return here.masked_fill(~valid[..., None], -torch.inf).logsumexp(1)

    def likelihoods(self, state: Tensor, valid: Tensor, goals: Goals) -> dict[str, Tensor]:
        """Return log p (batch) of each control, by its name. It is 0 in a row whose goal lacks that control."""
        wanted = self.wanted_logits(state, goals)  # (span)
        row = goals.spans[:, 0]
        zeros = state.new_zeros(len(state))

        # 1. Each wanted span must be a phrase. Spans within a tree add nothing to the tree.
        span = _added(zeros, row, functional.logsigmoid(wanted) * ~goals.tree[row])

        # 2. A tree also rules out every other phrase. Since log σ(x) = x + log σ(−x), that is the sum of the wanted
        # phrases' logits, plus log σ(−x) for every phrase that the text could have.
        tree = _added(zeros, row, wanted * goals.tree[row])
        row, first, last = goals.possible.T
        tree = _added(tree, row, -functional.softplus(self.span_logits(state, row, first, last)).sum(-1))

        # 3. In the same way, a wanted value rules out every other value of its field.
        values = self.value_logits(state, valid)  # (batch, value)
        content = goals.values * values - functional.softplus(values) * (goals.values @ self.same_field)
        return {"content": content.sum(-1), "pos": self.tag_logs(state, goals).sum(-1), "tree": tree, "span": span}

    def beliefs(self, state: Tensor, valid: Tensor, goals: Goals) -> dict[str, Tensor]:
        """Return for each control the mean probability (batch) of the values, tags or phrases that it wants."""
        row = goals.spans[:, 0]
        zeros = state.new_zeros(len(state))
        wanted = self.wanted_logits(state, goals).sigmoid()  # (span)
        phrases = _added(zeros, row, wanted) / _added(zeros, row, torch.ones_like(wanted))
        values = (self.value_logits(state, valid).sigmoid() * goals.values).sum(-1) / goals.values.sum(-1)
        tags = (self.tag_logs(state, goals).exp() * valid).sum(-1) / valid.sum(-1)
        return {"content": values, "pos": tags, "tree": phrases, "span": phrases}
