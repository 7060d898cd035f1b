"""The settings of one call of `Model.generate`. They travel as one object, from there to the sampler."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from softmask.baselines.search import SEARCHES
from softmask.core.orders import Words
from softmask.core.schedule import NOISES
from softmask.diffusion.functions import name_of
from softmask.diffusion.settings import SAMPLER_SETTINGS
from softmask.samples.sample import Frame
from softmask.support.errors import InputError, checked_seed, number, one_of, shown, whole_number
from softmask.support.progress import ignore

MAX_SAMPLES = 10_000
MAX_CANDIDATES = 64
MAX_TEMPERATURE = 3
MODES = ("default", "paper", "none")
# A reward needs something to choose from, whatever the model's default.
_REWARDED_CANDIDATES = 8
# These fields say how a request is watched, and not what it asks for.
_UNSAID = ("stepped", "framed", "explained", "keep_arrays", "tuning")


@dataclass(frozen=True)
class Request:
    """What was asked for, apart from the controls. `Model.generate` explains the fields that are its keywords."""

    n: int = 1
    seed: Any = None
    steps: Any = None
    temperature: Any = None
    candidates: Any = None
    steering: str = "default"
    lambda_: float = 1.0
    sampler: str | None = None
    noise: str | None = None
    order: Any = None
    plain: bool = False
    search: str = "sample"
    beam: int | None = None
    compare: bool = False
    guidance: Callable[[Words], object] | None = None
    reward: Callable[[str], object] | None = None
    keep_arrays: bool = False

    # The `SAMPLER_SETTINGS` that replace the model's own.
    tuning: Mapping[str, float] = field(default_factory=dict)
    # It is told how many runs took a step.
    stepped: Callable[[int], None] = ignore
    # It is told each frame of the first run, and which of its words are given.
    framed: Callable[[Frame, Sequence[bool]], None] | None = None
    # It is false where only the texts are wanted.
    explained: bool = True

    @classmethod
    def of(cls, **keywords: Any) -> "Request":
        """Return the request of some keywords, among which each of the `SAMPLER_SETTINGS` may stand by its name."""
        tuning = {
            name: number(f"The {name}", value, setting.low, setting.high)
            for name, setting in SAMPLER_SETTINGS.items()
            if (value := keywords.pop(name, None)) is not None
        }
        return cls(**keywords, tuning=tuning)

    @classmethod
    def keywords_among(cls, said: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings in a saved request, without the fields that only the library may set."""
        names = {*(one.name for one in fields(cls)), *SAMPLER_SETTINGS} - {*_UNSAID}
        return {name: value for name, value in said.items() if name in names}

    @property
    def functions(self) -> dict[str, Callable[..., object]]:
        """The user's own functions, by their keywords."""
        return {name: value for name in ("order", "guidance", "reward") if callable(value := getattr(self, name))}

    @property
    def keywords(self) -> dict[str, Any]:
        """The keywords that make the same samples again. A function is only named."""
        said = {name: value for name, value in vars(self).items() if name not in _UNSAID}
        said |= {"search": None if self.search == "sample" else self.search, "plain": self.plain or None}
        said |= {name: name_of(function) for name, function in self.functions.items()}
        return {name: value for name, value in (said | dict(self.tuning)).items() if value is not None}

    def checked(self, defaults: "Request", most_steps: int) -> "Request":
        """Return the request with every value checked. None stands for a model's default, or for a new seed."""
        for name in ("guidance", "reward"):
            if (function := getattr(self, name)) is not None and not callable(function):
                raise InputError(f"{name} must be a function, not {shown(function)}.")
        if self.noise is not None:
            one_of("The noise", self.noise, NOISES)

        steps = defaults.steps if self.steps is None else self.steps
        temperature = defaults.temperature if self.temperature is None else self.temperature
        candidates = self.candidates
        if candidates is None:
            candidates = _REWARDED_CANDIDATES if self.reward else defaults.candidates
        return replace(
            self,
            steps=whole_number("Steps", steps, 1, most_steps),
            temperature=number("The temperature", temperature, 0, MAX_TEMPERATURE),
            n=whole_number("The number of samples", self.n, 1, MAX_SAMPLES),
            candidates=whole_number("The number of candidates", candidates, 1, MAX_CANDIDATES),
            seed=secrets.randbelow(10**6) if self.seed is None else checked_seed(self.seed),
            lambda_=number("The fluency weight λ", self.lambda_, 1e-6, 1e6),
            steering=one_of("The steering", self.steering, MODES),
            search=one_of("The search", self.search, SEARCHES),
            compare=bool(self.compare),
            plain=bool(self.plain),
            keep_arrays=bool(self.keep_arrays),
        )
