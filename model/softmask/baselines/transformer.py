"""The unconditional language model that FUDGE and PPLM steer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.baselines.networks import Shape, Writer
from softmask.baselines.records import Encoded, Records
from softmask.text.tokens import MAX_TOKENS


class _Block(nn.Module):
    """One layer of the transformer: attention over the words so far, and then a feed-forward network."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(shape.width)
        self.feed_norm = nn.LayerNorm(shape.width)
        self.attention_in = nn.Linear(shape.width, 3 * shape.width, bias=False)
        self.attention_out = nn.Linear(shape.width, shape.width, bias=False)
        self.feed_in = nn.Linear(shape.width, shape.hidden, bias=False)
        self.feed_out = nn.Linear(shape.hidden, shape.width, bias=False)
        nn.init.zeros_(self.attention_out.weight)
        nn.init.zeros_(self.feed_out.weight)

    def forward(self, hidden: Tensor, past: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """Return the next `hidden` (batch, position, width), and the `past` with these positions added.

        `past` is (batch, keys or values, head, position, size). `visible` says which of those each position may see.
        """
        heads = past.shape[2]
        projected = self.attention_in(self.attention_norm(hidden))
        projected = projected.unflatten(-1, (3, heads, -1)).permute(0, 2, 3, 1, 4)  # (batch, 3, head, position, size)
        past = torch.cat([past, projected[:, 1:]], -2)
        queries = projected[:, 0]
        attended = functional.scaled_dot_product_attention(queries, past[:, 0], past[:, 1], visible)
        hidden = hidden + self.attention_out(attended.transpose(1, 2).flatten(2))
        return hidden + self.feed_out(self.feed_in(self.feed_norm(hidden)).relu()), past


class CausalTransformer(Writer):
    """A transformer in which each word sees only those before it. Its state is its keys and values."""

    def __init__(self, records: Records, shape: Shape) -> None:
        super().__init__(records.outputs, shape)
        self._empty = (shape.layers, 2, shape.heads, 0, shape.width // shape.heads)
        # The start, a longest text, and the word that PPLM looks ahead to.
        self.positions = nn.Parameter(0.2 * torch.randn(MAX_TOKENS + 2, shape.width))
        self.blocks = nn.ModuleList(_Block(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width)

    def begin(self, records: Encoded) -> Tensor:
        """Return a state with no positions: (batch, layer, keys or values, head, 0, size). The records aren't read."""
        return self.bias.new_zeros(len(records.vector), *self._empty)

    def read(self, embedded: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return the last layer's output for some `embedded` words (batch, position, width), and the next state."""
        done = state.shape[-2]
        count = embedded.shape[1]
        visible = torch.ones(count, done + count, dtype=torch.bool, device=state.device).tril(done)
        hidden = embedded + self.positions[done : done + count]
        pasts = []
        for block, past in zip(self.blocks, state.unbind(1), strict=True):
            hidden, past = block(hidden, past, visible)
            pasts.append(past)
        return self.norm(hidden), torch.stack(pasts, 1)

    def forward(self, ids: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Read `ids` (batch, position). Return the logits of what follows each, and the state after the last."""
        hidden, state = self.read(self.embed(ids), state)
        return self.logits(hidden), state
