"""A sentence over time, and the one rule that decides where a mask is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from softmask.errors import whole_number

CLEAR_SIGNAL, SURE = 0.3, 0.5
MASK_RULE = (
    f"A position shows its word when its signal level is at least {CLEAR_SIGNAL:.0%}, or when it has any "
    f"signal and the model gave that word at least {SURE:.0%}. Otherwise it is drawn as a mask."
)


class Candidate(NamedTuple):
    word: str
    probability: float


class Position(NamedTuple):
    """One position at one time. Before the first step it holds no word, and has no bucket.

    `word` is what the latent was made from, and `signal` is ᾱ, the share of it that is left. Bucket 1
    is masked first. `confidence` is the model's probability for `word`; it is None where no model chose
    the word. `candidates` are the five likeliest words.
    """

    word: str | None
    signal: float
    bucket: int | None = None
    confidence: float | None = None
    candidates: tuple[Candidate, ...] = ()

    @property
    def masked(self) -> bool:
        """See `MASK_RULE`. It is the same for every model, and blind to later steps."""
        return not (self.signal >= CLEAR_SIGNAL or (self.signal > 0 and (self.confidence or 0) >= SURE))


@dataclass(frozen=True)
class Frame:
    t: int
    positions: tuple[Position, ...]

    @property
    def tokens(self) -> list[str | None]:
        """The words that show, with None for a mask."""
        return [None if position.masked else position.word for position in self.positions]


@dataclass(frozen=True)
class Sample:
    """A generated sentence. `given` marks the words that a control fixed; `notes` are for the user."""

    text: str
    tokens: list[str]
    given: list[bool]
    seed: int
    notes: tuple[str, ...]
    trajectory: Sequence[Frame]

    def template(self, positions: Sequence[int]) -> list[str | None]:
        """The tokens with those at `positions` (from 0) blanked: a `template` that regenerates only them."""
        blanked = {whole_number("A position", position, 0, len(self.tokens) - 1) for position in positions}
        return [None if position in blanked else token for position, token in enumerate(self.tokens)]
