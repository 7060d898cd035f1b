"""How a model writes. Its folder declares this, and a request can replace most of it."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple


class Setting(NamedTuple):
    """One of a sampler's numbers: what it does, and its range."""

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


@dataclass(frozen=True)
class SamplerSettings:
    """A sampler by its `name` in `SAMPLERS`, with its steps, its temperature and its `SAMPLER_SETTINGS`."""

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
    name: str = "redrawing"
    plain: ClassVar[bool] = False

    def exact_times(self, start: int) -> list[float]:
        """Return the `steps` + 1 times of a run, from `start` down to 0."""
        return [start * (left / self.steps) ** self.pace for left in range(self.steps, -1, -1)]

    def times(self, start: int) -> list[int]:
        """Return about the `exact_times`, as whole numbers of which no two are the same."""
        spare = start - self.steps
        return [left + round(spare * (left / self.steps) ** self.pace) for left in range(self.steps, -1, -1)]


@dataclass(frozen=True)
class PlainSettings(SamplerSettings):
    """The settings of the loop as `core/samplers.py` has it, with no correction.

    They also turn off the rules that have no size: the greedy last step, taking turns, no haste, and the narrower
    ancestral step.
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


@dataclass(frozen=True)
class Writing:
    """What a model's folder declares about the way in which the model writes."""

    # The noises that it can undo, each with its sampler. The first is the default.
    samplers: dict[str, SamplerSettings] = field(default_factory=lambda: {"soft-mask": SamplerSettings()})
    # Which network scores the candidates of a sample.
    selection: Literal["proofreader", "denoiser"] = "proofreader"
    # Which kind of prior its steering is trained with: see `steering/prior.py` and `steering/ratio.py`.
    prior: Literal["side-network", "ratio"] = "side-network"
    # Whether it was trained for every order, and for words that appear one by one.
    any_order: bool = False
    # Words and phrases that it never writes, with commas between them.
    avoided: str = ""
    # Those that it writes only beside words that the user gave it.
    shunned: str = ""

    @property
    def noise(self) -> str:
        """The name of its default noise."""
        return next(iter(self.samplers))
