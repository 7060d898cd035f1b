"""A sentence over time, and the one rule that decides where a mask is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from softmask.errors import whole_number
from softmask.goal import Goal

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


class Rival(NamedTuple):
    """One of a sample's candidates. The one with the lowest `risk` was kept.

    The risk is made of up to three parts, each None where it doesn't count. `disagreement` is the paper's risk:
    the mean of 1 − BLEU against the other candidates. `doubt` is −log p(goal) by the classifier, and `roughness`
    is how much the text jars on the proofreader, both in nats.
    """

    text: str
    risk: float
    disagreement: float | None
    doubt: float | None
    roughness: float | None


@dataclass(frozen=True)
class Sample:
    """A generated sentence. `given` marks the words that a control fixed; `notes` are for the user.

    `rivals` are all its candidates, itself first and then by risk. `confidence` has the classifier's belief in
    each part of the `goal` (content, pos, tree or span) at each frame. `unsteered` is the same run without steering.
    """

    text: str
    tokens: list[str]
    given: list[bool]
    seed: int
    notes: tuple[str, ...]
    trajectory: Sequence[Frame]
    goal: Goal = field(default_factory=Goal)
    rivals: tuple[Rival, ...] = ()
    confidence: Mapping[str, Sequence[float]] = field(default_factory=dict)
    unsteered: "Sample | None" = None

    def template(self, positions: Sequence[int]) -> list[str | None]:
        """The tokens with those at `positions` (from 0) blanked: a `template` that regenerates only them."""
        blanked = {whole_number("A position", position, 0, len(self.tokens) - 1) for position in positions}
        return [None if position in blanked else token for position, token in enumerate(self.tokens)]
