"""The orders in which words are masked. A new one is a file here, and a line in `ORDERS`."""

from collections import ChainMap

from softmask.diffusion.orders import chance, confidence, importance, position, tags

ORDERS = {
    "both": importance.BOTH,
    "relevance": importance.RELEVANCE,
    "entropy": importance.ENTROPY,
    "random": chance.RANDOM,
    "pos": tags.BY_TAG,
}
# Sampling takes these too. They say nothing of a word's importance, so no model is trained with them.
SAMPLING_ORDERS = ChainMap(
    ORDERS,
    {"importance": importance.IMPORTANCE, "confidence": confidence.CONFIDENCE, "left-to-right": position.LEFT_TO_RIGHT},
)
