"""The numbers that a model's folder holds for its sampler, and that a request can replace."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple


class Setting(NamedTuple):
    help: str
    low: float
    high: float


# Each is a keyword of `generate`. Bonuses and margins are in nats.
SAMPLER_SETTINGS = {
    "pace": Setting("above 1, the steps crowd towards t = 0, where the important words are decided", 0.1, 10),
    "cooling": Setting("the share of the temperature that redrawing falls to, and that other samplers keep", 0, 1),
    "margin": Setting("only words within margin × temperature of the likeliest can be drawn", 0, 1000),
    "rarity": Setting("under a mask, each word gets this share of its surprisal as a bonus", 0, 2),
    "revision": Setting("a word that shows has this taken from its logit", 0, 100),
    "echo": Setting("a word that shows elsewhere has this taken from its logit", 0, 100),
    "persistence": Setting("the correlation of one step's noise with the next one's", 0, 1),
    "looks": Setting("how many doubtful words the second look may take back and write again", 0, 4),
}
# A model on a pretrained base takes this many by default.
LOOKS = 2


@dataclass(frozen=True)
class SamplerSettings:
    steps: int = 55
    pace: float = 1.25
    temperature: float = 1.0
    cooling: float = 0.6
    margin: float = 2.9
    rarity: float = 0.63
    revision: float = 1.2
    echo: float = 5.0
    persistence: float = 0.7
    looks: float = 0.0
    plain: ClassVar[bool] = False

    def times(self, horizon: int) -> list[int]:
        """The `steps` + 1 distinct times of a run, from T down to 0."""
        steps = self.steps
        return [left + round((horizon - steps) * (left / steps) ** self.pace) for left in range(steps, -1, -1)]


@dataclass(frozen=True)
class PlainSettings(SamplerSettings):
    """The loop with no correction, nor any of the rules that have no size.

    Those are the greedy last step, taking turns, and the narrower ancestral step.
    """

    pace: float = 1
    cooling: float = 1
    margin: float = 1000
    rarity: float = 0
    revision: float = 0
    echo: float = 0
    persistence: float = 0
    looks: float = 0
    plain: ClassVar[bool] = True
