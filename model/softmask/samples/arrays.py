"""A run as numpy arrays, for those who want to plot or measure it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Arrays:
    """The numbers of a diffusion run. Row n belongs to the step that ended at `times[n]`.

    A position is what the network sees. For a small model that is a token. For a model on a pretrained base it is a
    piece of a word, and a word that the user typed has a position only if steering or a function must see it.
    `probabilities` and `latents` are large, and so are None unless `generate` was given `keep_arrays=True`.
    """

    times: np.ndarray  # (step)
    ids: np.ndarray  # (step, position): the drawn words, as indices into `vocabulary`.
    signal: np.ndarray  # (step, position): ᾱ after the step.
    entropy: np.ndarray  # (step, position): that of the step's prediction, in nats.
    token_of: np.ndarray  # (position): the index in `Sample.tokens` of the word that a position belongs to.
    vocabulary: Sequence[str] = field(repr=False)
    probabilities: np.ndarray | None = None  # (step, position, vocabulary): the prediction, after steering and bans.
    latents: np.ndarray | None = None  # (step, position, latent): what the network read. A second look repeats them.
