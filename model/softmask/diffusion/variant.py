"""How a model departs from the plain Masked-Diffuse LM: the rows of the paper's Tables 1, 4 and 5."""

from dataclasses import dataclass

from softmask.core.importance import ENTROPIES
from softmask.core.orders import ORDERS
from softmask.support.errors import InputError, one_of, shown


def training_orders() -> list[str]:
    """Return the names of the orders that can rank a finished text."""
    return [name for name, order in ORDERS.items() if order.trains]


@dataclass(frozen=True)
class Variant:
    """A model's choices among those that the paper compares.

    `order` and `entropy` rank its words. A model that `rounds` was trained by L2, and takes the nearest word. `encoder`
    names the pretrained model whose encodings are the latents. `importance` names a user's function that ranked the
    words in the place of `order`.
    """

    order: str = "importance"
    entropy: str = "surprisal"
    rounds: bool = False
    encoder: str | None = None
    importance: str | None = None

    def __post_init__(self) -> None:
        one_of("The order", self.order, training_orders())
        one_of("The entropy", self.entropy, ENTROPIES)
        if not isinstance(self.rounds, bool):
            raise InputError(f"rounds must be true or false, not {shown(self.rounds)}.")
        if self.encoder is not None and not (isinstance(self.encoder, str) and self.encoder.strip()):
            raise InputError(f"An encoder is chosen by its name or folder, not {shown(self.encoder)}.")


STANDARD = Variant()
