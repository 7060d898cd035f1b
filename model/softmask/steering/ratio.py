"""The prior of a model on a pretrained base, whose denoiser is too slow to train through.

By Bayes' rule, p(w | shown, goal) = p(w | shown) · ratio, where `shown` are the words that show so far. A small
masked LM writes poorly, but what a goal changes in its guess is a good estimate of that ratio. So it guesses twice,
with and without the goal, and the difference is added to the denoiser's logits.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.controls.tensors import ROLES, Goals, Inventory
from softmask.core.denoiser import Prediction
from softmask.core.transformer import Architecture, Blocks, positional
from softmask.text.tokens import MAX_TOKENS

# From this signal level on, a word counts as wholly shown.
_SHOWN = 0.5
# The ratio is taken to this power. A label is a matter of degree, and a faint one wouldn't be noticed.
_POWER, _LABEL_POWER = 1.5, 3.0


class Ratio(nn.Module):
    """It shares the classifier's `features` (words, width) of the words. `tag_bias` is log p(tag | word)."""

    def __init__(self, words: Sequence[str], inventory: Inventory, shape: Architecture) -> None:
        super().__init__()
        self.tags = nn.Parameter(torch.randn(len(inventory.tags) + 1, shape.width) * 0.5)
        self.phrases = nn.Parameter(torch.randn(len(ROLES) * len(inventory.phrases), shape.width) * 0.1)
        self.tree = nn.Parameter(torch.zeros(shape.width))
        self.values = nn.Parameter(torch.randn(len(inventory.values), shape.width) * 0.2)
        self.from_start = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.from_end = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.blocks = Blocks(shape)
        self.norm = nn.LayerNorm(shape.width)
        self.exit = nn.Linear(shape.width, shape.width)
        self.tag_bias = nn.Buffer(torch.zeros(len(inventory.tags), len(words)))

    def condition(self, goals: Goals) -> Tensor:
        """What each position is told of the goal: (batch, position, width)."""
        overall = goals.values @ self.values + goals.tree[:, None] * self.tree
        return functional.embedding(goals.tags + 1, self.tags) + goals.phrases @ self.phrases + overall[:, None]

    def tag_logs(self, goals: Goals, words: Tensor | slice = slice(None)) -> Tensor:
        """log p(wanted tag | word), and 0 where none is wanted: (batch, position, words)."""
        return functional.embedding(goals.tags + 1, functional.pad(self.tag_bias[:, words], (0, 0, 1, 0)))

    def forward(self, shown: Tensor, valid: Tensor, condition: Tensor) -> Tensor:
        """Its guesses without and with the goal, (2, batch, position, width). `shown` is 0 under a mask.

        A guess times a word's features is log p(word) here, less log p(word) anywhere.
        """
        state = 3 * shown + positional(self.from_start, self.from_end, valid)
        state = self.blocks(torch.cat([state + self.tags[0], state + condition]), valid.repeat(2, 1))
        return self.exit.forward(self.norm(state)).view(2, *shown.shape)

    def for_run(self, goals: Goals, valid: Tensor, features: Tensor) -> "Conditioned":
        return Conditioned(self, goals, valid, features)


class Conditioned:
    """A ratio with the goals of one batch."""

    def __init__(self, ratio: Ratio, goals: Goals, valid: Tensor, features: Tensor) -> None:
        self._ratio = ratio
        self._valid = valid
        self._features = features
        self._condition = ratio.condition(goals)
        self._tag_logs = ratio.tag_logs(goals)
        has_syntax = (goals.tags >= 0).any(-1) | goals.phrases.flatten(1).any(-1)
        self._power = torch.where(has_syntax, _POWER, _LABEL_POWER)[:, None, None]

    def shift(self, shown: Tensor, rows: Tensor | slice = slice(None)) -> Tensor:
        """Return what the goals of some rows add to the logits, given the features of the words that are `shown`."""
        without, given = self._ratio(shown, self._valid[rows], self._condition[rows])
        shift: Tensor = self._power[rows] * ((given - without) @ self._features.T + self._tag_logs[rows])
        return shift

    def __call__(self, prediction: Prediction, signal: Tensor) -> Tensor:
        showing = (signal / _SHOWN).clamp_max(1)[..., None]
        shift = self.shift(showing * (prediction.logits.softmax(-1) @ self._features))
        return prediction.logits.addcmul(shift, 1 - showing)
