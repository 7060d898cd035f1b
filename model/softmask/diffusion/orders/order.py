"""What an order is. It knows nothing of networks or noise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from softmask.text.importance import bucket_by_rank


class Words(NamedTuple):
    """Sentences as an order sees them, (batch, position) each. `tfidf` is Eq. 6, and `entropy` is Eq. 7.

    While sampling, `probabilities` (batch, position, words) is what `ids` were drawn from. Only a `random` order has
    meaningful `uniform` numbers, and only a `tagged` one has `classes`.
    """

    ids: Tensor
    valid: Tensor
    tfidf: Tensor
    entropy: Tensor
    classes: Tensor
    uniform: Tensor
    probabilities: Tensor | None


@dataclass(frozen=True)
class Order:
    """The position of the highest `priority` is masked first, and so written last. `help` completes "Importance is"."""

    label: str
    help: str
    priority: Callable[[Words], Tensor]
    buckets: Callable[[Tensor, Tensor, int], Tensor] = bucket_by_rank
    random: bool = False
    tagged: bool = False
