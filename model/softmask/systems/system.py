"""What every system does with a request: check it, write each sample's candidates, and keep the best."""

import secrets
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from softmask.autoregressive.records import Record
from softmask.autoregressive.search import SEARCHES
from softmask.base.errors import InputError, checked_seed, number, one_of, whole_number
from softmask.base.progress import ignore
from softmask.base.randomness import stream
from softmask.controls import CONTROLS, outline_of
from softmask.controls.control import Outline
from softmask.controls.goal import Goal
from softmask.diffusion.forward import Corruption
from softmask.diffusion.orders.own import own_order
from softmask.diffusion.samplers.settings import SAMPLER_SETTINGS
from softmask.diffusion.schedule import NOISES
from softmask.samples.sample import Frame, Sample
from softmask.steering.selection import choose, disagreements, rank
from softmask.text.spacing import detokenize
from softmask.text.statistics import CorpusStatistics
from softmask.text.tokens import MAX_TOKENS

MAX_SAMPLES, MAX_CANDIDATES, MAX_TEMPERATURE = 10_000, 64, 3
# Two cores' seconds for one token to pass through a network, and what each of its parameters adds.
_TOKEN_SECONDS, _PARAMETER_SECONDS = 3e-5, 8e-12
# Steering adds about this much to a token, whatever the network.
_STEERING_SECONDS = 1e-4
MODES = ("default", "paper", "none")


@dataclass(frozen=True)
class Request:
    """The settings of `Model.generate`.

    `stepped` is told how many runs took a step, and `framed` each frame of the first run, with its given positions.
    Where only the texts are wanted, `explained` is false.
    """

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
    # The sampler's other settings, where they aren't the model's own.
    tuning: Mapping[str, float] = field(default_factory=dict)
    search: str = "sample"
    beam: int | None = None
    compare: bool = False
    stepped: Callable[[int], None] = ignore
    framed: Callable[[Frame, Sequence[bool]], None] | None = None
    explained: bool = True

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that make it again."""
        said = vars(self) | {"search": None if self.search == "sample" else self.search, "plain": self.plain or None}
        said |= {"order": own_order(self.order).label if callable(self.order) else self.order, **self.tuning}
        unsaid = ("stepped", "framed", "explained", "tuning")
        return {name: value for name, value in said.items() if value is not None and name not in unsaid}


class Job(NamedTuple):
    """One candidate of a sample. Its random numbers depend on the sample's `key` and its own `number` alone."""

    outline: Outline
    key: tuple[int, ...]
    number: int

    def generator(self) -> np.random.Generator:
        return stream(self.key, 1 + self.number)

    def layout_generator(self) -> np.random.Generator:
        return stream(self.key, 1 + MAX_CANDIDATES + self.number)


class Attempt(NamedTuple):
    """What a job wrote, and the parts of its risk that count (see `Rival`). Only a kept one is worth its `sample`."""

    job: Job
    tokens: list[str]
    sample: Callable[[], Sample]
    mbr: bool
    doubt: float | None = None
    roughness: float | None = None
    # A rewrite that gave its source back is kept only if all did.
    last_resort: bool = False


class System(ABC):
    """`kind` is diffusion or the kind of left-to-right system, and `blank` is its empty goal, with its fields."""

    name: str
    kind: str
    noise: str
    noises: tuple[str, ...] = ()
    controls: tuple[str, ...]
    blank: Goal
    network: nn.Module
    parameters: int
    statistics: CorpusStatistics
    training: dict[str, Any]
    lacks: dict[str, str]
    defaults: Request
    most_steps: int
    # The longest text that it completes, fills in or rewrites.
    max_tokens: int = MAX_TOKENS

    @abstractmethod
    def refusal(self, control: str) -> str:
        """Why it can't take a control."""

    @abstractmethod
    def completed(self, request: Request) -> Request:
        """The checks and defaults that depend on the kind of system."""

    @abstractmethod
    def runs_at_once(self, request: Request) -> int: ...

    @abstractmethod
    def write(self, jobs: Sequence[Job], request: Request) -> list[Attempt]: ...

    def planned(self, outline: Outline, random: np.random.Generator) -> Outline:
        """The outline that all of one sample's candidates share."""
        return outline

    def passes(self, tokens: float, request: Request) -> float:
        """How many times a run passes a token through the network."""
        return tokens * (request.beam or 1)

    def passes_before(self, outline: Outline, request: Request) -> float:
        """Return how many times a request passes its text through the network to lay it out, before any run."""
        return 0

    def cost(self, outline: Outline, request: Request) -> float:
        lengths = self.statistics.lengths
        tokens = outline.length or max(outline.shortest, fmean(lengths, lengths.values()))
        each = _TOKEN_SECONDS + _PARAMETER_SECONDS * self.parameters + _STEERING_SECONDS * bool(outline.goal)
        runs = request.n * (request.candidates + bool(request.compare and outline.goal))
        return float((runs * self.passes(tokens, request) + self.passes_before(outline, request) * tokens) * each)

    def corrupt(self, text: str, noise: str, seed: int) -> Corruption:
        raise InputError(f"{self.name} writes left to right, and has no noise. Use a diffusion model.")

    def guess(self, run: Corruption) -> list[Frame]:
        raise InputError(f"{self.name} writes left to right, and has no noise to undo. Use a diffusion model.")

    def perplexity(self, texts: Sequence[Sequence[str]], records: Sequence[Record]) -> float:
        raise InputError(f"{self.name} gives no text a probability. Use a left-to-right system.")

    def outline(self, controls: Mapping[str, object]) -> Outline:
        for name in CONTROLS:
            if name not in self.controls and controls.get(name) not in (None, [], (), {}):
                raise InputError(self.refusal(name))
        return outline_of(controls, self.blank, self.statistics.words, self.max_tokens)

    def request(self, **settings: Any) -> Request:
        """Check the settings. None stands for this system's default, or for a new seed."""
        tuning = {
            name: number(f"The {name}", value, setting.low, setting.high)
            for name, setting in SAMPLER_SETTINGS.items()
            if (value := settings.pop(name, None)) is not None
        }
        asked = Request(**settings, tuning=tuning)
        unset = [name for name in ("steps", "temperature", "candidates") if getattr(asked, name) is None]
        asked = replace(asked, **{name: getattr(self.defaults, name) for name in unset})
        checked = replace(
            asked,
            steps=whole_number("Steps", asked.steps, 1, self.most_steps),
            temperature=number("The temperature", asked.temperature, 0, MAX_TEMPERATURE),
            n=whole_number("The number of samples", asked.n, 1, MAX_SAMPLES),
            candidates=whole_number("The number of candidates", asked.candidates, 1, MAX_CANDIDATES),
            seed=secrets.randbelow(10**6) if asked.seed is None else checked_seed(asked.seed),
            lambda_=number("The fluency weight λ", asked.lambda_, 1e-6, 1e6),
            steering=one_of("The steering", asked.steering, MODES),
            search=one_of("The search", asked.search, SEARCHES),
            compare=bool(asked.compare),
            plain=bool(asked.plain),
        )
        if checked.noise is not None and one_of("The noise", checked.noise, NOISES) not in self.noises:
            raise InputError(f"{self.name} was not trained for {checked.noise} noise. Use english, which knows both.")
        return self.completed(checked)

    def run(self, outlines: Sequence[Outline], request: Request) -> Iterator[tuple[int, Sample]]:
        """Yield each outline's index with each of its samples."""
        keys = ((request.seed, target, index) for target in range(len(outlines)) for index in range(request.n))
        taken: dict[int, set[str]] = defaultdict(set)
        while some := list(islice(keys, max(1, self.runs_at_once(request) // request.candidates))):
            plans = {key: self.planned(outlines[key[1]], stream(key, 0)) for key in some}
            jobs = [Job(plan, key, number) for key, plan in plans.items() for number in range(request.candidates)]
            attempts = iter(self.write(jobs, request))
            kept = [_best(list(islice(attempts, request.candidates)), taken[target]) for _, target, _ in some]
            compared = [job for job, _ in kept if request.compare and job.outline.goal]
            plainly = replace(request, steering="none", candidates=1, framed=None)
            unsteered = self.write(compared, plainly) if compared else []
            twins = {attempt.job.key: attempt.sample() for attempt in unsteered}
            yield from ((job.key[1], replace(sample, unsteered=twins.get(job.key))) for job, sample in kept)


def _best(attempts: Sequence[Attempt], taken: set[str]) -> tuple[Job, Sample]:
    """Its text joins those that are `taken` by the same target's samples."""
    attempts = [attempt for attempt in attempts if not attempt.last_resort] or attempts
    texts = [attempt.tokens for attempt in attempts]
    losses = disagreements(texts) if attempts[0].mbr else [None] * len(texts)
    parts = zip(attempts, losses, strict=True)
    rivals = rank([(detokenize(one.tokens), loss, one.doubt, one.roughness) for one, loss in parts])
    number = choose(rivals, taken)
    best, kept = attempts[number], rivals.pop(number)
    taken.add(kept.text)
    return best.job, replace(best.sample(), rivals=(kept, *rivals.values()))
