"""The order of LLaDA, Dream and MaskGIT: the drawn word that the network is surest of shows first."""

from torch import Tensor

from softmask.diffusion.orders.order import Order, Words


def doubt(words: Words) -> Tensor:
    assert words.probabilities is not None
    return 1 - words.probabilities.gather(-1, words.ids[..., None])[..., 0]


CONFIDENCE = Order("Confidence", "the network's doubt of the word that it drew, as in LLaDA", doubt)
