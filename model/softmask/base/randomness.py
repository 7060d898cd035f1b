"""Drawing from a distribution with a given random number, so that each sentence can bring its own."""

import numpy as np
import torch
from torch import Tensor


def stream(key: tuple[int, ...], number: int) -> np.random.Generator:
    """One of the generators of the sample that `key` stands for."""
    return np.random.default_rng(np.random.SeedSequence(key, spawn_key=[number]))


def draw(probabilities: Tensor, uniform: Tensor) -> Tensor:
    """Draw from the last axis by inverting its distribution at `uniform`, which lies in [0, 1)."""
    cumulative = probabilities.cumsum(-1)
    # 1 − u lies in (0, 1], so a word of probability 0 is never the answer, at either end.
    point = (1 - uniform[..., None]) * cumulative[..., -1:]
    return torch.searchsorted(cumulative, point)[..., 0].clamp_max(probabilities.shape[-1] - 1)
