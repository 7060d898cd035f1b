"""A faster `corrections.draw_above` for a CPU. It is no part of the method, and a test holds it to the plain one."""

import numpy as np
import torch
from torch import Tensor


def sparse_draw(
    logits: Tensor, floor: Tensor, masked: Tensor, bonus: Tensor, temperature: float, uniform: Tensor
) -> Tensor:
    """Draw as `draw_above` does, but from one flat list of the few words that reach the floor."""
    # 1. List those words, position after position.
    every = logits.numpy()
    listed = np.flatnonzero(~(every < floor.numpy()))
    position, word = np.divmod(listed, logits.shape[-1])
    bounds = np.searchsorted(position, np.arange(masked.numel() + 1))
    first = bounds[:-1]
    last = bounds[1:] - 1

    # 2. Weigh them. Whole numbers add up exactly, so a position's draw doesn't depend on those before it.
    weights = every.ravel()[listed] + masked.numpy().ravel()[position] * bonus.numpy()[word]
    weights = np.exp((weights - np.maximum.reduceat(weights, first)[position]) / temperature)
    counts = (weights * 2.0**32).astype(np.int64)

    # 3. Find where each position's uniform number falls within its own part of the running sum.
    sums = counts.cumsum()
    before = sums[first] - counts[first]
    point = before + np.ceil((1 - uniform.numpy().ravel()) * (sums[last] - before)).astype(np.int64)
    return torch.from_numpy(word[np.searchsorted(sums, point).clip(first, last)]).view(masked.shape)
