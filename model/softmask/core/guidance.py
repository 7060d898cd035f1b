"""Steering a trained denoiser with a classifier (Eq. 13).

The paper moves each latent x up the gradient of λ·ln p(x) + ln p(c | x), where c is the goal, such as "this text
mentions Chinese food". Our samplers make their latents from drawn words, so we move the words' probabilities instead.
With the classifier taken to first order, the best such move adds ∇ ln p(c | x) / λ to the logits.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

# A classifier reads the mean features (batch, position, width) of the words that each position may hold. It returns
# a dictionary with an entry for each part of the goal, such as the tags. An entry has ln p(c | x) for each text.
Classify = Callable[[Tensor], Mapping[str, Tensor]]


class StepSize(NamedTuple):
    """How far the gradient of one part of the goal moves the logits, at λ = 1."""

    rate: float  # The gradient is multiplied by this.
    reach: float  # A step's standard deviation over the vocabulary is at most this many nats.
    momentum: float  # This share of the shift is kept for the next step.


class ClassifierGuidance:
    """The guidance of one run. Call it on the logits of each step, in order.

    `features` (vocabulary, width) is the classifier's table of words, and `sizes` has the parts of the goal to steer
    towards. `fluency` is λ, so a lower one steers harder. The `given` words (batch, position) are left alone.
    """

    def __init__(
        self, classify: Classify, features: Tensor, sizes: Mapping[str, StepSize], fluency: float, given: Tensor
    ) -> None:
        self._classify = classify
        self._features = features
        self._sizes = sizes
        self._strength = ~given[..., None] / fluency  # (batch, position, 1)
        self._shifts = {part: features.new_zeros(*given.shape, len(features)) for part in sizes}

    def _shifted(self, logits: Tensor) -> Tensor:
        """Return `logits` with the shift of every part added."""
        for shift in self._shifts.values():
            logits = logits.addcmul(shift, self._strength)
        return logits

    @torch.enable_grad()
    def __call__(self, logits: Tensor) -> Tensor:
        """Return the steered `logits` (batch, position, vocabulary)."""
        # 1. Keep a part of the earlier shifts, so that small steps add up.
        for part, size in self._sizes.items():
            self._shifts[part] = self._shifts[part] * size.momentum

        # 2. Show the classifier what the denoiser expects at each position.
        expected = self._shifted(logits).softmax(-1) @ self._features  # (batch, position, width)
        likelihoods = self._classify(expected.requires_grad_())

        for part, size in self._sizes.items():
            # 3. Find how much more of each word would help at each position. The graph is kept for the next part.
            (gradient,) = torch.autograd.grad(likelihoods[part].sum(), expected, retain_graph=True)
            step = (size.rate * gradient) @ self._features.T  # (batch, position, vocabulary)

            # 4. Shorten a step that is too long, and take it.
            spread = step.std(-1, keepdim=True).clamp_min(size.reach)
            self._shifts[part] = self._shifts[part] + step * (size.reach / spread)
        return self._shifted(logits)
