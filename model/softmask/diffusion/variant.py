"""How a model departs from the plain Masked-Diffuse LM: the rows of the paper's Tables 1, 4 and 5."""

from dataclasses import dataclass

from softmask.base.errors import InputError, one_of, shown
from softmask.diffusion.orders import ORDERS
from softmask.text.importance import ENTROPIES


@dataclass(frozen=True)
class Variant:
    """`order` and `entropy` rank the words. A model that `rounds` was trained by L2, and takes the nearest word.

    `encoder` names the pretrained model whose encodings are the latents.
    """

    order: str = "both"
    entropy: str = "surprisal"
    rounds: bool = False
    encoder: str | None = None

    def __post_init__(self) -> None:
        one_of("The order", self.order, ORDERS)
        one_of("The entropy", self.entropy, ENTROPIES)
        if not isinstance(self.rounds, bool):
            raise InputError(f"rounds must be true or false, not {shown(self.rounds)}.")
        if self.encoder is not None and not (isinstance(self.encoder, str) and self.encoder.strip()):
            raise InputError(f"An encoder is chosen by its name or folder, not {shown(self.encoder)}.")


PLAIN = Variant()
