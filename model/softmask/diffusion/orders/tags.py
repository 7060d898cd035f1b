"""Nouns first, then verbs, then the rest (Table 4)."""

from torch import Tensor

from softmask.diffusion.orders.order import Order

TAG_CLASSES = {"NOUN": 2, "PROPN": 2, "VERB": 1, "AUX": 1}


def bucket_by_class(classes: Tensor, valid: Tensor, buckets: int) -> Tensor:
    """The three classes stay whole, however unequal: they are the first, middle and last bucket."""
    return (2 - classes) * (buckets - 1) // 2


_HELP = "2 for a noun or a name, 1 for a verb or an auxiliary, and 0 for the rest"
BY_TAG = Order("Part of speech", _HELP, lambda words: words.classes, bucket_by_class, tagged=True)
