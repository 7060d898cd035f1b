"""The prior of a model on a pretrained base, whose denoiser is too slow to train through.

By Bayes' rule, p(w | shown, goal) = p(w | shown) · ratio, where `shown` are the words that show so far. A small
masked LM writes poorly, but what a goal changes in its guess is a good estimate of that ratio. So it guesses twice,
with and without the goal, and the difference is added to the denoiser's logits.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from softmask.controls.tensors import Goals, Inventory, Role
from softmask.core.denoiser import Prediction
from softmask.core.transformer import Architecture, Blocks, positional
from softmask.steering.classifier import WORD_SCALE
from softmask.text.tokens import MAX_TOKENS

# From this signal level on, a word counts as wholly shown.
_SHOWN = 0.5
# The ratio is taken to this power where the goal has tags or phrases.
_POWER = 1.5
# Elsewhere it is taken to this one. A label is a matter of degree, and a faint one wouldn't be noticed.
_LABEL_POWER = 2.0


class Ratio(nn.Module):
    """A small masked language model that guesses each word with and without the goal.

    It shares the classifier's `features` (words, width) of the words. Its `tag_bias` (tag, words) is log p(tag | word).
    """

    def __init__(self, words: Sequence[str], inventory: Inventory, shape: Architecture) -> None:
        super().__init__()
        self.tags = nn.Parameter(torch.randn(len(inventory.tags) + 1, shape.width) * 0.5)
        self.phrases = nn.Parameter(torch.randn(len(Role) * len(inventory.phrases), shape.width) * 0.1)
        self.tree = nn.Parameter(torch.zeros(shape.width))
        self.values = nn.Parameter(torch.randn(len(inventory.values), shape.width) * 0.2)
        self.from_start = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.from_end = nn.Parameter(torch.randn(MAX_TOKENS, shape.width) * 0.1)
        self.blocks = Blocks(shape)
        self.norm = nn.LayerNorm(shape.width)
        self.exit = nn.Linear(shape.width, shape.width)
        self.tag_bias = nn.Buffer(torch.zeros(len(inventory.tags), len(words)))

    def condition(self, goals: Goals) -> Tensor:
        """Return what each position is told of the goal: (batch, position, width)."""
        overall = goals.values @ self.values + goals.tree[:, None] * self.tree  # (batch, width)
        return functional.embedding(goals.tags + 1, self.tags) + goals.phrases @ self.phrases + overall[:, None]

    def tag_logs(self, goals: Goals, words: Tensor | slice = slice(None)) -> Tensor:
        """Return log p(wanted tag | word), or 0 where no tag is wanted: (batch, position, words)."""
        return functional.embedding(goals.tags + 1, functional.pad(self.tag_bias[:, words], (0, 0, 1, 0)))

    def forward(self, shown: Tensor, valid: Tensor, condition: Tensor) -> Tensor:
        """Return the guesses without and with the goal: (2, batch, position, width).

        `shown` (batch, position, width) has the features of the words that show, and 0 under a mask. The product of a
        guess and a word's features is log p(word) at that position, less log p(word) anywhere.
        """
        state = WORD_SCALE * shown + positional(self.from_start, self.from_end, valid)
        state = self.blocks(torch.cat([state + self.tags[0], state + condition]), valid.repeat(2, 1))
        return self.exit.forward(self.norm(state)).view(2, *shown.shape)

    def for_run(self, goals: Goals, valid: Tensor, features: Tensor) -> "Conditioned":
        """Return the ratio bound to the goals of one batch."""
        return Conditioned(self, goals, valid, features)


class Conditioned:
    """A `Ratio` that is bound to the goals of one batch."""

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
        """Return the steered logits of one step. The more a word already shows, the less it is steered."""
        showing = (signal / _SHOWN).clamp_max(1)[..., None]  # (batch, position, 1)
        shift = self.shift(showing * (prediction.logits.softmax(-1) @ self._features))
        return prediction.logits.addcmul(shift, 1 - showing)
