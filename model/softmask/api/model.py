"""A loaded model, and generating from it."""

import copy
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import torch

from softmask.api.judging import judge as verdicts_of
from softmask.autoregressive.search import SEARCHES
from softmask.base.devices import describe_device
from softmask.base.errors import MAX_SEED, InputError, TargetError, number, one_of, whole_number
from softmask.base.progress import Progress
from softmask.controls import CONTROLS, outline_of
from softmask.controls.control import Outline
from softmask.controls.goal import Goal
from softmask.controls.template import clean_template
from softmask.diffusion.forward import Corruption, corrupt_sentence
from softmask.diffusion.sampler import SamplerSettings
from softmask.diffusion.schedule import NOISES
from softmask.samples.sample import Sample
from softmask.steering.networks import Steering
from softmask.syntax.analyser import Analyser
from softmask.systems.diffusion import Generation, Request
from softmask.systems.folders import DIFFUSION, StoredModel
from softmask.text.statistics import CorpusStatistics
from softmask.text.tokens import sentence_tokens

MAX_SAMPLES, MAX_CANDIDATES, MAX_TEMPERATURE = 10_000, 64, 3
MIN_LAMBDA, MAX_LAMBDA = 1e-6, 1e6
MODES = ("default", "paper", "none")
_CANDIDATES = 8


class Runner(Protocol):
    def run(self, outlines: Sequence[Outline], request: Request) -> Iterator[tuple[int, Sample]]: ...


def _controls_of(outline: Outline) -> dict[str, object]:
    """The clean controls that give this outline."""
    controls = outline.goal.controls
    if outline.length and outline.words:
        return {"template": clean_template([outline.words.get(place) for place in range(outline.length)]), **controls}
    return (
        {"length": outline.length, **controls} if outline.length and not controls.keys() & {"pos", "tree"} else controls
    )


def _judged(sample: Sample, judge: Analyser) -> Sample:
    unsteered = sample.unsteered and _judged(sample.unsteered, judge)
    return replace(sample, verdicts=tuple(verdicts_of(sample, judge)), unsteered=unsteered)


def _reporter(steps: int, on_progress: Callable[[Progress], None]) -> Callable[[int], None]:
    began, done = time.perf_counter(), 0

    def stepped(runs: int) -> None:
        nonlocal done
        done += runs
        on_progress(Progress(done, steps, (time.perf_counter() - began) / done * (steps - done), None))

    return stepped


class Model:
    """Made by `load`. No call changes what a later one returns, so threads may share it.

    `twin` is the model with the other noise that its folder holds, if any. `lacks` explains each part that the
    folder lacks, with the command that adds it: proofreader, classifiers, fields or twin. A `shipped` one came
    with softmask.
    """

    def __init__(
        self,
        name: str,
        stored: StoredModel,
        steering: Steering | None = None,
        twin: "Model | None" = None,
        lacks: Mapping[str, str] | None = None,
        shipped: bool = False,
    ) -> None:
        self.name, self.twin, self.lacks, self.shipped = name, twin, dict(lacks or {}), shipped
        self._stored, self._steering = stored, steering
        self._generation: Runner = Generation(stored, steering)
        self._network: torch.nn.Module = stored.diffusion
        self._statistics, self._training = stored.statistics, stored.training
        self._blank = (
            Goal(fields=steering.inventory.fields, labels=steering.judges(stored.vocabulary)) if steering else Goal()
        )

    @property
    def system(self) -> str:
        """diffusion, or the kind of left-to-right system."""
        return DIFFUSION

    @property
    def controls(self) -> tuple[str, ...]:
        """The controls that it takes."""
        return tuple(CONTROLS) if self._steering else ("length", "template")

    @property
    def noise(self) -> str:
        """soft-mask or gaussian. A left-to-right system has none."""
        return "gaussian" if self._stored.diffusion.schedule.buckets == 1 else "soft-mask"

    @property
    def statistics(self) -> CorpusStatistics:
        """The word counts of its training texts, for `importance`."""
        return self._statistics

    @property
    def device(self) -> str:
        """Where the model runs, in words."""
        return describe_device(next(self._network.parameters()).device)

    @property
    def parameters(self) -> int:
        """The size of the denoiser, or of a left-to-right system with its guide."""
        return sum(parameter.numel() for parameter in self._network.parameters())

    @property
    def default_steps(self) -> int:
        return self._sampler[0].steps

    @property
    def default_temperature(self) -> float:
        return self._sampler[0].temperature

    @property
    def default_candidates(self) -> int:
        return _CANDIDATES if self._stored.proofreader else 1

    @property
    def training(self) -> dict[str, Any]:
        """The command, data, seed and budget that made the weights."""
        return copy.deepcopy(self._training)

    @property
    def fields(self) -> dict[str, list[str]]:
        """The values that `content` can ask for, by field."""
        return {field: list(values) for field, values in self._blank.fields.items()}

    @property
    def steerable(self) -> bool:
        """Whether the model has the classifiers that content, tags, trees and spans need."""
        return self._steering is not None

    def generate(
        self,
        n: int = 1,
        *,
        seed: int | None = None,
        steps: int | None = None,
        temperature: float | None = None,
        candidates: int | None = None,
        steering: str = "default",
        lambda_: float = 1.0,
        compare: bool = False,
        judge: Analyser | None = None,
        on_progress: Callable[[Progress], None] | None = None,
        search: str = "sample",
        beam: int | None = None,
        **controls: object,
    ) -> list[Sample]:
        """Generate `n` sentences under the controls `length`, `template`, `content`, `pos`, `tree` and `span`.

        Without a seed, a new one is drawn and kept in each sample. Without a length, one is drawn from
        the corpus. Each sample is the best of `candidates` runs; 1 means no selection. `steering` is default,
        paper or none, and a lower `lambda_` steers harder. `compare` adds each sample's `unsteered` run,
        and a `judge` its `verdicts`. `on_progress` is called at every step, and stops the work by raising.
        A left-to-right system's `search` is sample, greedy, or beam with `beam` hypotheses.
        """
        request = self._request(n, seed, steps, temperature, candidates, steering, lambda_, compare, search, beam)
        return [sample for _, sample in self._run([self._outline(controls)], request, judge, on_progress)]

    def generate_batch(
        self,
        targets: Sequence[Mapping[str, object]],
        n: int = 1,
        *,
        seed: int | None = None,
        steps: int | None = None,
        temperature: float | None = None,
        candidates: int | None = None,
        steering: str = "default",
        lambda_: float = 1.0,
        compare: bool = False,
        judge: Analyser | None = None,
        on_progress: Callable[[Progress], None] | None = None,
        search: str = "sample",
        beam: int | None = None,
    ) -> Iterator[tuple[int, Sample]]:
        """Yield (index of the target, sample), `n` for each mapping of controls. All are checked first."""
        outlines = []
        for index, controls in enumerate(targets):
            try:
                outlines.append(self._outline(controls))
            except InputError as error:
                raise TargetError(index, str(error)) from error
        request = self._request(n, seed, steps, temperature, candidates, steering, lambda_, compare, search, beam)
        return self._run(outlines, request, judge, on_progress)

    def check(self, **controls: object) -> Goal:
        """Read controls as `generate` would, and return those that steer in their clean form."""
        return self._outline(controls).goal

    def corrupt(self, text: str, noise: str = "soft-mask", seed: int = 0) -> Corruption:
        """Run the forward process on this model's embeddings of `text`. A seed fixes ε for every noise."""
        tokens = sentence_tokens(text, self.statistics.words.__contains__)
        schedule = NOISES[one_of("The noise", noise, NOISES)]
        random = np.random.default_rng(whole_number("The seed", seed, 0, MAX_SEED))
        return corrupt_sentence(self._stored.diffusion, self._stored.vocabulary, tokens, schedule, random)

    def _run(
        self,
        outlines: Sequence[Outline],
        request: Request,
        judge: Analyser | None,
        on_progress: Callable[[Progress], None] | None,
    ) -> Iterator[tuple[int, Sample]]:
        settings = {"n": request.n, "seed": request.seed, "steps": request.sampler.steps}
        asked = {"model": self.name, **settings, "temperature": request.sampler.temperature}
        asked |= {"candidates": request.candidates, "steering": request.mode, "lambda_": request.fluency}
        asked |= {} if request.search == "sample" else {"search": request.search}
        asked |= {"beam": request.beam} if request.search == "beam" else {}
        if on_progress:
            runs = sum(request.candidates + bool(request.compare and outline.goal) for outline in outlines) * request.n
            request = replace(request, stepped=_reporter(runs * request.sampler.steps, on_progress))
        for count, (target, sample) in enumerate(self._generation.run(outlines, request)):
            place = {"sample": count % request.n + 1} | ({"target": target} if target else {})
            made = _controls_of(outlines[target]) | asked | {"compare": request.compare} | place
            yield target, replace(_judged(sample, judge) if judge else sample, request=made)

    def _outline(self, controls: Mapping[str, object]) -> Outline:
        steered = any(controls.get(name) not in (None, [], (), {}) for name in ("content", "pos", "tree", "span"))
        if steered and not self._steering:
            raise InputError(self.lacks.get("classifiers", f"{self.name} has no classifiers."))
        return outline_of(controls, self._blank, self.statistics.words)

    def _request(
        self,
        n: int,
        seed: int | None,
        steps: int | None,
        temperature: float | None,
        candidates: int | None,
        mode: str,
        fluency: float,
        compare: bool,
        search: str,
        beam: int | None,
    ) -> Request:
        sampler, most_steps = self._sampler
        if steps is not None:
            sampler = replace(sampler, steps=whole_number("Steps", steps, 1, most_steps))
        if temperature is not None:
            sampler = replace(sampler, temperature=number("The temperature", temperature, 0, MAX_TEMPERATURE))
        n = whole_number("The number of samples", n, 1, MAX_SAMPLES)
        candidates = self.default_candidates if candidates is None else candidates
        candidates = whole_number("The number of candidates", candidates, 1, MAX_CANDIDATES)
        seed = secrets.randbelow(10**6) if seed is None else whole_number("The seed", seed, 0, MAX_SEED)
        fluency = number("The fluency weight λ", fluency, MIN_LAMBDA, MAX_LAMBDA)
        request = Request(n, seed, candidates, sampler, one_of("The steering", mode, MODES), fluency, bool(compare))
        return self._completed(replace(request, search=one_of("The search", search, SEARCHES)), beam)

    @property
    def _sampler(self) -> tuple[SamplerSettings, int]:
        """The default settings, and the most steps."""
        return self._stored.sampler, self._stored.diffusion.schedule.horizon

    def _completed(self, request: Request, beam: int | None) -> Request:
        """The checks that depend on the kind of system."""
        if request.search != "sample" or beam is not None:
            raise InputError(f"{self.name} only samples. A search needs a left-to-right system, such as lstm-seq2seq.")
        if request.candidates > 1 and not self._stored.proofreader:
            raise InputError("Use 1 candidate. " + self.lacks.get("proofreader", f"{self.name} has no proofreader."))
        return request


def texts_for(
    model: Model,
    targets: Sequence[Mapping[str, object]],
    n: int,
    seed: int,
    steering: str,
    candidates: int,
    search: str,
    beam: int | None,
) -> list[list[str]]:
    """The tokens of `generate_batch`'s samples, without the work that only explains them."""
    request = replace(
        model._request(n, seed, None, None, candidates, steering, 1, False, search, beam), explained=False
    )
    return [sample.tokens for _, sample in model._generation.run([*map(model._outline, targets)], request)]
