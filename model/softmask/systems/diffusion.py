"""From checked outlines to samples: each one's candidates, run in batches, and the choice among them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import chain, groupby, islice

from torch import Tensor

from softmask.base.errors import shown
from softmask.base.randomness import stream
from softmask.base.threads import Stepped, side_by_side, threads
from softmask.controls.control import Outline
from softmask.controls.goal import Goal
from softmask.diffusion.recording import Recording, Start, record
from softmask.diffusion.sampler import SamplerSettings
from softmask.samples.sample import Rival, Sample
from softmask.steering.guidance import Guide, Opinion, confidence
from softmask.steering.lengths import draw_length, goal_evidence, room_for, states_at_pure_noise
from softmask.steering.networks import Steering
from softmask.steering.selection import disagreements, rank
from softmask.systems.folders import StoredModel
from softmask.text.tokens import MAX_TOKENS, detokenize

# Sentences are sorted by length within a round, so that its batches need little padding.
_ROUND = 256
# The tokens of a batch, and its padding. A GPU's time goes into launching the steps, whatever their size.
_CPU_BATCH, _GPU_BATCH = (600, 60), (12_000, 6_000)
# Every step of a round stays in memory until its samples are chosen.
_ROUND_STEPS = 16_000
# Under this many tokens a lane, the lanes mostly wait for Python's lock.
_LANE_TOKENS = 80
_RARE_LENGTH = 1 / 2000


@dataclass(frozen=True)
class Request:
    """`mode` is default, paper or none, and `fluency` is λ. Where only the texts are wanted, `explained` is false."""

    n: int
    seed: int
    candidates: int
    sampler: SamplerSettings
    mode: str
    fluency: float
    compare: bool
    stepped: Stepped = lambda runs: None
    explained: bool = True
    # For a left-to-right system.
    search: str = "sample"
    beam: int = 1


@dataclass(frozen=True)
class _Job:
    """One candidate of a sample. Its random numbers depend on the sample's `key` and its own `number` alone."""

    outline: Outline
    length: int
    key: tuple[int, ...]
    number: int

    def start(self) -> Start:
        return Start(self.length, self.outline.words, stream(self.key, 1 + self.number))


@dataclass(frozen=True)
class _Run:
    job: _Job
    recording: Recording
    opinion: Opinion | None
    roughness: float | None


def _similar_lengths(lengths: dict[int, int], lanes: int, most: int, most_padding: int) -> Iterator[list[int]]:
    """Batches of keys, of about one size and as many for each lane.

    A new one also starts where padding would cost more than another pass of the network.
    """
    tokens = sum(lengths.values())
    size = tokens / (lanes * math.ceil(tokens / (lanes * most)) or 1)
    batch: list[int] = []
    for index in sorted(lengths, key=lengths.__getitem__):
        padding = sum(lengths[index] - lengths[other] for other in batch)
        if padding > most_padding or len(batch) * lengths[index] >= size:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


class Generation:
    def __init__(self, stored: StoredModel, steering: Steering | None) -> None:
        self._stored, self._steering = stored, steering
        self._lengths = {n: count for n, count in stored.statistics.lengths.items() if n <= MAX_TOKENS}

    def run(self, outlines: Sequence[Outline], request: Request) -> Iterator[tuple[int, Sample]]:
        evidence = lru_cache(1)(lambda target: self._evidence(outlines[target].goal))
        wanted = ((target, index) for target in range(len(outlines)) for index in range(request.n))
        runs_a_round = min(_ROUND, _ROUND_STEPS // request.sampler.steps)
        while some := list(islice(wanted, max(1, runs_a_round // request.candidates))):
            jobs = []
            for target, index in some:
                outline, key = outlines[target], (request.seed, target, index)
                length = outline.length or draw_length(
                    self._lengths, max(outline.shortest, room_for(outline.goal)), evidence(target), stream(key, 0)
                )
                jobs += [_Job(outline, length, key, number) for number in range(request.candidates)]
            runs = iter(self._perform(jobs, request))
            choices = [self._choose(list(islice(runs, request.candidates)), request.mode) for _ in some]
            compared = [run.job for run, _ in choices if request.compare and run.job.outline.goal]
            unsteered = iter(self._perform(compared, replace(request, mode="none", candidates=1, explained=False)))
            for (target, _), (run, rivals) in zip(some, choices, strict=True):
                twin = self._sample(next(unsteered), True) if request.compare and run.job.outline.goal else None
                yield target, replace(self._sample(run, request.explained), rivals=rivals, unsteered=twin)

    @cached_property
    def _pure_noise(self) -> tuple[Tensor, Tensor] | None:
        return states_at_pure_noise(self._stored.diffusion, self._steering) if self._steering else None

    def _evidence(self, goal: Goal) -> Sequence[float] | None:
        return (
            goal_evidence(self._steering, self._pure_noise, goal)
            if goal and self._steering and self._pure_noise
            else None
        )

    def _perform(self, jobs: Sequence[_Job], request: Request) -> list[_Run]:
        tokens, batches = sum(job.length for job in jobs), list[list[int]]()
        cores, sizes = (threads(), _CPU_BATCH) if self._stored.diffusion.device.type == "cpu" else (1, _GPU_BATCH)
        lanes = cores if tokens >= cores * _LANE_TOKENS else 1
        for steered in (False, True):
            lengths = {index: job.length for index, job in enumerate(jobs) if bool(job.outline.goal) == steered}
            batches += _similar_lengths(lengths, lanes, *sizes)
        works = [partial(self._batch, [jobs[index] for index in batch], request) for batch in batches]
        runs = side_by_side(works, request.stepped) if lanes > 1 else [work(request.stepped) for work in works]
        done = dict(zip(chain(*batches), chain(*runs), strict=True))
        return [done[index] for index in range(len(jobs))]

    def _batch(self, jobs: Sequence[_Job], request: Request, stepped: Stepped) -> list[_Run]:
        diffusion, vocabulary = self._stored.diffusion, self._stored.vocabulary
        goals, guide = [job.outline.goal for job in jobs], None
        if self._steering and goals[0]:
            guide = Guide(diffusion, self._steering, goals, [job.length for job in jobs], request.mode, request.fluency)
        recordings = record(diffusion, vocabulary, [job.start() for job in jobs], request.sampler, guide, stepped)
        texts = [vocabulary.encode(recording.tokens) for recording in recordings]
        opinions = guide.conclude(texts) if guide else [None] * len(jobs)
        roughness: Sequence[float | None] = [None] * len(jobs)
        wanted = request.explained or request.candidates > 1
        if wanted and self._stored.proofreader and not (guide and request.mode == "paper"):
            roughness = [jar for _, alike in groupby(texts, len) for jar in self._stored.proofreader.jars(list(alike))]
        return [_Run(*parts) for parts in zip(jobs, recordings, opinions, roughness, strict=True)]

    def _choose(self, runs: Sequence[_Run], mode: str) -> tuple[_Run, tuple[Rival, ...]]:
        """The paper's way is MBR alone. Sentences with no goal say different things, so MBR has no part in them."""
        texts = [run.recording.tokens for run in runs]
        steered, doubts = runs[0].opinion is not None and mode != "none", None
        jars = [run.roughness for run in runs if run.roughness is not None] or None
        if steered and mode == "default":
            doubts = [run.opinion.doubt for run in runs if run.opinion]
        ranked = rank([detokenize(text) for text in texts], disagreements(texts) if steered else None, doubts, jars)
        return runs[next(iter(ranked))], tuple(ranked.values())

    def _sample(self, run: _Run, explained: bool) -> Sample:
        tokens, words = run.recording.tokens, run.job.outline.words
        notes = []
        if unknown := dict.fromkeys(word for word in words.values() if word not in self._stored.vocabulary):
            notes.append(
                f"The model doesn't know {', '.join(map(shown, unknown))}. Such a word stays as typed, but the "
                "model sees only that some rare word stands there."
            )
        seen = self._lengths.get(len(tokens), 0)
        if seen < _RARE_LENGTH * self._stored.statistics.texts:
            notes.append(f"Texts of length {len(tokens)} are rare in the corpus ({seen} in all): expect rough results.")
        given = [position in words for position in range(len(tokens))]
        sample = Sample(detokenize(tokens), tokens, given, run.job.key[0], tuple(notes), run.recording)
        if not (explained and run.opinion and self._steering):
            return sample
        goal = run.job.outline.goal
        return replace(sample, goal=goal, confidence=confidence(self._steering, goal, run.opinion))
