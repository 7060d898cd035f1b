"""What an order is. It knows nothing of networks or noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from softmask.text.importance import bucket_by_rank


class Words(NamedTuple):
    """Sentences as an order sees them, (batch, position) each. `tfidf` is Eq. 6, and `entropy` is Eq. 7.

    While sampling, `probabilities` (batch, position, words) is what `ids` were drawn from. Only a `random` order has
    meaningful `uniform` numbers. `classes` is 2 for a noun, 1 for a verb and 0 for the rest, if the model knows tags.
    """

    ids: Tensor
    valid: Tensor
    tfidf: Tensor
    entropy: Tensor
    classes: Tensor
    uniform: Tensor
    probabilities: Tensor | None
    vocabulary: Sequence[str]

    @property
    def tokens(self) -> list[list[str]]:
        """The words that `ids` stand for. Where a position isn't `valid`, its word is padding."""
        return [[self.vocabulary[word] for word in row] for row in self.ids.tolist()]


@dataclass(frozen=True)
class Order:
    """The position of the highest `priority` is masked first, and so written last. `help` completes "Importance is"."""

    label: str
    help: str
    priority: Callable[[Words], Tensor]
    buckets: Callable[[Tensor, Tensor, int], Tensor] = bucket_by_rank
    random: bool = False
    tagged: bool = False
