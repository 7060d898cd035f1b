"""Drawing each position's word from among those near the likeliest.

`logits` is (batch, position, words), and `bonus` (words) is added where `masked` (batch, position). Only words within
`margin` of the likeliest, before the bonus, can be drawn. `uniform` (batch, position) holds the random numbers.
"""

import numpy as np
import torch
from torch import Tensor

from softmask.base.randomness import draw


def choose(logits: Tensor, masked: Tensor, bonus: Tensor, margin: float, temperature: float, uniform: Tensor) -> Tensor:
    way = among_few if logits.is_cpu else among_all
    return way(logits, logits.amax(-1, keepdim=True) - margin, masked, bonus, temperature, uniform)


def among_all(
    logits: Tensor, floor: Tensor, masked: Tensor, bonus: Tensor, temperature: float, uniform: Tensor
) -> Tensor:
    """With shapes that are known in advance, so a GPU needn't report back."""
    weights = torch.addcmul(logits, masked[..., None], bonus).masked_fill_(logits < floor, -torch.inf)
    return draw((weights / temperature).softmax(-1), uniform)


def among_few(
    logits: Tensor, floor: Tensor, masked: Tensor, bonus: Tensor, temperature: float, uniform: Tensor
) -> Tensor:
    """The same draw from a list of the few words that reach the floor."""
    words, every = logits.shape[-1], logits.numpy()
    listed = np.flatnonzero(~(every < floor.numpy()))
    place, word = np.divmod(listed, words)
    bounds = np.searchsorted(place, np.arange(masked.numel() + 1))
    first, last = bounds[:-1], bounds[1:] - 1
    weights = every.ravel()[listed] + masked.numpy().ravel()[place] * bonus.numpy()[word]
    weights = np.exp((weights - np.maximum.reduceat(weights, first)[place]) / temperature)
    # Whole numbers add up exactly, so a position's draw doesn't depend on those before it.
    counts = (weights * 2.0**32).astype(np.int64)
    sums = counts.cumsum()
    before = sums[first] - counts[first]
    point = before + np.ceil((1 - uniform.numpy().ravel()) * (sums[last] - before)).astype(np.int64)
    return torch.from_numpy(word[np.searchsorted(sums, point).clip(first, last)]).view(masked.shape)
