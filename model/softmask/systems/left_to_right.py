"""From checked outlines to the samples of a left-to-right system, with trajectories for the same player."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch

from softmask.autoregressive.records import Record
from softmask.autoregressive.search import Limits, Step, search
from softmask.base.devices import send, without_denormals
from softmask.base.errors import InputError
from softmask.base.randomness import stream
from softmask.controls.control import Outline
from softmask.diffusion.schedule import Schedule
from softmask.samples.sample import Candidate, Frame, Hypothesis, Position, Sample
from softmask.steering.selection import disagreements, rank
from softmask.systems.diffusion import Request
from softmask.systems.left_to_right_folder import StoredBaseline
from softmask.text.importance import Ranker
from softmask.text.tokens import MAX_TOKENS, detokenize
from softmask.text.vocabulary import UNKNOWN

# Hypotheses in a batch, on a CPU and on a GPU.
_ROWS = {True: 64, False: 512}
_IMPOSSIBLE = -1e6


@dataclass(frozen=True)
class _Job:
    outline: Outline
    key: tuple[int, ...]
    number: int


@dataclass(frozen=True)
class _Text:
    """A hypothesis. Until it is finished, its positions have no buckets."""

    positions: tuple[Position, ...] = ()
    score: float = 0
    ended: bool = False

    @property
    def tokens(self) -> list[str]:
        return [str(position.word) for position in self.positions]


class Writing:
    def __init__(self, stored: StoredBaseline) -> None:
        self._stored, self._network, self._coder = stored, stored.network, stored.network.records

    def run(self, outlines: Sequence[Outline], request: Request) -> Iterator[tuple[int, Sample]]:
        if (
            needed := max((outline.length or outline.shortest for outline in outlines), default=0)
        ) > request.sampler.steps:
            raise InputError(f"A step writes one token, and the controls need {needed}. Allow that many steps.")
        wanted = ((target, index) for target in range(len(outlines)) for index in range(request.n))
        size = max(1, _ROWS[self._network.device.type == "cpu"] // (request.candidates * request.beam))
        while some := list(islice(wanted, size)):
            jobs = [
                _Job(outlines[target], (request.seed, target, index), number)
                for target, index in some
                for number in range(request.candidates)
            ]
            runs, chosen = iter(zip(jobs, self._write(jobs, request), strict=True)), []
            for _ in some:
                rivals = list(islice(runs, request.candidates))
                texts = [course[-1][0].tokens for _, course in rivals]
                ranked = rank([*map(detokenize, texts)], disagreements(texts) if len(texts) > 1 else None, None, None)
                chosen.append((*rivals[next(iter(ranked))], tuple(ranked.values())))
            compared = [job for job, *_ in chosen if request.compare and job.outline.goal]
            unsteered = iter(self._write(compared, replace(request, mode="none")) if compared else ())
            for (target, _), (job, course, ranking) in zip(some, chosen, strict=True):
                twin = self._sample(job, next(unsteered), request) if request.compare and job.outline.goal else None
                yield target, replace(self._sample(job, course, request), rivals=ranking, unsteered=twin)

    def _limits(self, outlines: Sequence[Outline], records: Sequence[Record], steps: int) -> Limits:
        """Tags and trees are judged token by token, so their length is enforced. Any other is left to the system."""
        coder, sizes = self._coder, np.ones((len(outlines), self._coder.outputs), np.int64)
        sizes[:, UNKNOWN], sizes[:, coder.end] = -1, 0
        for field, slot in coder.slots.items():
            sizes[:, slot] = [len(coder.spell(slot, record)) if field in record else -1 for record in records]
        fixed = [outline.length if outline.goal.tags or outline.goal.tree else None for outline in outlines]
        room = [max((span.last for span in outline.goal.spans), default=1) for outline in outlines]
        bounds = (
            [length or least for length, least in zip(fixed, room, strict=True)],
            [length or steps for length in fixed],
        )
        return Limits(coder.end, *(send(torch.tensor(part), self._network.device) for part in (sizes, *bounds)))

    @without_denormals()
    @torch.no_grad()
    def _write(self, jobs: Sequence[_Job], request: Request) -> list[list[list[_Text]]]:
        """For each job: its hypotheses after each step."""
        outlines = [job.outline for job in jobs]
        told = [Outline() if request.mode == "none" else outline for outline in outlines]
        records = [outline.goal.content for outline in told]
        strengths = {
            name: value / request.fluency if name in self._network.kind.controls else value
            for name, value in self._stored.strengths.items()
        }
        stepper = self._network.stepper([outline for outline in told for _ in range(request.beam)], strengths)
        uniform = np.stack([stream(job.key, 1 + job.number).random(MAX_TOKENS + 1, np.float32) for job in jobs])
        drawing = request.search == "sample" and request.sampler.temperature >= 1e-3
        reward = self._stored.decoding.reward if request.beam > 1 else 0
        limits, steps = self._limits(outlines, records, request.sampler.steps), list[Step]()
        for step in search(
            stepper,
            limits,
            request.beam,
            reward,
            request.sampler.temperature * drawing,
            send(torch.from_numpy(uniform), self._network.device),
        ):
            steps.append(step)
            request.stepped(len(jobs) * (len(steps) <= request.sampler.steps))
        request.stepped(len(jobs) * max(0, request.sampler.steps - len(steps)))
        columns = [torch.stack(column, 1).tolist() for column in zip(*steps, strict=True)]
        return [self._course(record, *arrays) for record, *arrays in zip(records, *columns, strict=True)]

    def _course(self, record: Record, *columns: list[list[object]]) -> list[list[_Text]]:
        def grown(parent: int, word: int, score: float, chance: float, chances: list[float], words: list[int]) -> _Text:
            if score < _IMPOSSIBLE:  # A beam that is wider than the choice.
                return _Text((), score, True)
            options = ((other, share) for other, share in zip(words, chances, strict=True) if share)
            top = tuple(
                Candidate(detokenize(self._coder.spell(other, record)) or "(the end)", share)
                for other, share in options
            )
            new = (Position(token, 1.0, None, chance, top) for token in self._coder.spell(word, record))
            return _Text((*course[-1][parent].positions, *new), score, word == self._coder.end)

        course = [[_Text()]]
        for step in zip(*columns, strict=True):
            course.append([grown(*hypothesis) for hypothesis in zip(*step, strict=True)])
            if all(text.ended for text in course[-1]):
                break
        return course

    def _sample(self, job: _Job, course: list[list[_Text]], request: Request) -> Sample:
        tokens, length = course[-1][0].tokens, job.outline.length
        notes = (
            (f"It wrote {len(tokens)} tokens, and not {length}: this system only leans towards a length.",)
            if length not in (None, len(tokens))
            else ()
        )
        frames = self._frames(course, request.beam > 1) if request.explained else []
        return Sample(detokenize(tokens), tokens, [False] * len(tokens), job.key[0], notes, frames, job.outline.goal)

    def _frames(self, course: list[list[_Text]], beam: bool) -> list[Frame]:
        """The steps are spread over a diffusion model's times. Buckets are those of the finished text."""
        tokens, horizon = course[-1][0].tokens, Schedule().horizon
        ids = torch.tensor([[tokens.index(token) for token in tokens]])
        buckets = Ranker(tokens, self._stored.statistics)(ids, ids >= 0, Schedule().buckets)[0].tolist()
        frames = []
        for number, texts in enumerate(course):
            written = [
                position._replace(bucket=bucket + 1)
                for position, bucket in zip(texts[0].positions, buckets, strict=False)
            ]
            held = [
                Hypothesis(detokenize(text.tokens), text.score, text.ended) for text in texts if beam and text.positions
            ]
            positions = (*written, *[Position(None, 0.0)] * (len(tokens) - len(written)))
            frames.append(Frame(round(horizon * (1 - number / (len(course) - 1))), positions, tuple(held)))
        return frames
