"""What every system does with a request: check it, write each sample's candidates, and keep the best."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from softmask.baselines.records import Record
from softmask.controls import CONTROLS, outline_of
from softmask.controls.control import Outline
from softmask.controls.goal import Goal
from softmask.diffusion.forward import Corruption
from softmask.diffusion.functions import FunctionError, reward_of
from softmask.runtime.request import MAX_CANDIDATES, Request
from softmask.runtime.selection import choose, disagreements, rank
from softmask.samples.sample import Frame, Rival, Sample
from softmask.support.errors import InputError
from softmask.text.spacing import detokenize
from softmask.text.statistics import CorpusStatistics
from softmask.text.tokens import MAX_TOKENS, Slots

# Two cores' seconds for one token to pass through a network, and what each of its parameters adds.
_TOKEN_SECONDS, _PARAMETER_SECONDS = 3e-5, 8e-12
# Steering adds about this much to a token, whatever the network.
_STEERING_SECONDS = 1e-4


def stream(key: tuple[int, ...], number: int) -> np.random.Generator:
    """Return one of the random generators of the sample that `key` stands for."""
    return np.random.default_rng(np.random.SeedSequence(key, spawn_key=[number]))


class Job(NamedTuple):
    """One candidate of a sample. Its random numbers depend on the sample's `key` and its own `number` alone."""

    outline: Outline
    key: tuple[int, ...]  # The seed, the number of the target, and the number of the sample.
    number: int

    @property
    def is_watched(self) -> bool:
        """Whether its frames are reported, as those of the first candidate of a request's first sample are."""
        return not any((*self.key[1:], self.number))

    def generator(self) -> np.random.Generator:
        """Return the source of its run's random numbers."""
        return stream(self.key, 1 + self.number)

    def layout_generator(self) -> np.random.Generator:
        """Return the source of the random numbers that place its keywords."""
        return stream(self.key, 1 + MAX_CANDIDATES + self.number)

    def filled(self, slots: Slots) -> "Job":
        """Return the job with these given words, and with no keywords left to place."""
        return self._replace(outline=replace(self.outline.filled(slots), place=None))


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
    # The name of the pretrained model under it, if it has one.
    base: str | None = None
    # Whether that base computes in bfloat16 on this device.
    in_bfloat16: bool = False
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
        """Check the settings of `Model.generate`, and fill in this system's defaults."""
        request = Request.of(**settings).checked(self.defaults, self.most_steps)
        if request.noise is not None and request.noise not in self.noises:
            raise InputError(f"{self.name} was not trained for {request.noise} noise. Use english, which knows both.")
        return self.completed(request)

    def run(self, outlines: Sequence[Outline], request: Request) -> Iterator[tuple[int, Sample]]:
        """Yield each outline's index with each of its samples. They are written in rounds, to bound the memory."""
        keys = ((request.seed, target, index) for target in range(len(outlines)) for index in range(request.n))
        samples_a_round = max(1, self.runs_at_once(request) // request.candidates)
        taken: dict[int, set[str]] = defaultdict(set)
        while some := list(islice(keys, samples_a_round)):
            # 1. Write the candidates of each sample.
            plans = {key: self.planned(outlines[key[1]], stream(key, 0)) for key in some}
            jobs = [Job(plan, key, number) for key, plan in plans.items() for number in range(request.candidates)]
            attempts = iter(self.write(jobs, request))

            # 2. Keep the best of them.
            kept = [_best(list(islice(attempts, request.candidates)), taken[key[1]], request) for key in some]

            # 3. Write each kept one again without steering, if that was asked for.
            compared = [job for job, _ in kept if request.compare and job.outline.goal]
            plainly = replace(request, steering="none", candidates=1, framed=None)
            unsteered = self.write(compared, plainly) if compared else []
            twins = {attempt.job.key: attempt.sample() for attempt in unsteered}
            for job, sample in kept:
                yield job.key[1], replace(sample, unsteered=twins.get(job.key))


def _by_reward(texts: Sequence[str], reward: Callable[[str], object]) -> dict[int, Rival]:
    """Return the candidates by number, with the highest reward first. A candidate's risk is minus its reward."""
    rivals = []
    for number, text in enumerate(texts, start=1):
        try:
            rivals.append(Rival(text, -reward_of(reward, text), None, None, None))
        except FunctionError as error:
            raise error.during(f"after the last step of candidate {number}") from error.__cause__
    return dict(sorted(enumerate(rivals), key=lambda item: item[1].risk))


def _best(attempts: Sequence[Attempt], taken: set[str], request: Request) -> tuple[Job, Sample]:
    """Return the best attempt's job and sample. Its text joins those that are `taken` by its target's other samples."""
    attempts = [attempt for attempt in attempts if not attempt.last_resort] or attempts
    texts = [detokenize(attempt.tokens) for attempt in attempts]
    if request.reward:
        rivals = _by_reward(texts, request.reward)
    else:
        losses = disagreements([attempt.tokens for attempt in attempts]) if attempts[0].mbr else [None] * len(texts)
        parts = zip(texts, losses, attempts, strict=True)
        rivals = rank([(text, loss, attempt.doubt, attempt.roughness) for text, loss, attempt in parts])
    number = choose(rivals, taken)
    kept = rivals.pop(number)
    taken.add(kept.text)
    best = attempts[number]
    return best.job, replace(best.sample(), rivals=(kept, *rivals.values()))
