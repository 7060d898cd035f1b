"""The orders in which words are masked. A new one is a file here, and a line in `ORDERS`."""

from softmask.diffusion.orders import chance, importance, tags

ORDERS = {
    "both": importance.BOTH,
    "relevance": importance.RELEVANCE,
    "entropy": importance.ENTROPY,
    "random": chance.RANDOM,
    "pos": tags.BY_TAG,
}
