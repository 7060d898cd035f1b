"""Running a left-to-right system: from an outline, through a search, to a sample that the player can show."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from softmask.baselines.records import Record
from softmask.baselines.search import Limits, SearchStep, search
from softmask.baselines.systems import StepWork
from softmask.controls import CONTROLS
from softmask.controls.control import Outline
from softmask.controls.goal import Goal
from softmask.core.orders import ORDERS
from softmask.core.schedule import Schedule
from softmask.runtime.folders.left_to_right import StoredBaseline
from softmask.runtime.request import Request
from softmask.runtime.systems.system import Attempt, Job, System
from softmask.samples.sample import Candidate, Frame, Hypothesis, Position, Sample
from softmask.support.devices import send, without_denormals
from softmask.support.errors import InputError, whole_number
from softmask.text.importance import ranker_of
from softmask.text.spacing import detokenize
from softmask.text.tokens import MAX_TOKENS
from softmask.text.vocabulary import UNKNOWN

MAX_BEAM = 32
# A batch has up to this many hypotheses.
_CPU_ROWS = 64
_GPU_ROWS = 512
# A hypothesis with a lower score than this holds a barred word.
_IMPOSSIBLE = -1e6
# Below this temperature, sampling is greedy search.
_COLDEST = 1e-3
# A CPU takes this long for the language model to read one token of one row, and this much more for each parameter.
_TOKEN_SECONDS = 1e-4
_PARAMETER_SECONDS = 1e-10
# A pass of one word a row is so small that starting it costs as much as this many more rows.
_OVERHEAD_ROWS = 8
# FUDGE's guide is small, and reads hundreds of candidates at once.
_GUIDE_TOKEN_SECONDS = 8e-6


class _Text(NamedTuple):
    """One hypothesis of a search. Its positions have no buckets until it is finished."""

    positions: tuple[Position, ...] = ()
    score: float = 0
    ended: bool = False

    @property
    def tokens(self) -> list[str]:
        """The words that it has so far."""
        return [position.word for position in self.positions if position.word]


class LeftToRightSystem(System):
    """A system that writes one token a step, so that `steps` is the most that a text may have.

    It chooses among candidates by Minimum Bayes Risk.
    """

    def __init__(self, name: str, stored: StoredBaseline) -> None:
        self.name = name
        self.stored = stored
        self.noise = "none"
        self.lacks = {}
        self.most_steps = MAX_TOKENS
        self.model = stored.network
        self.network = stored.network
        self.kind = self.model.design.system
        self.controls = self.model.kind.controls
        self._coder = self.model.records
        self.statistics = stored.statistics
        self.training = stored.training
        self.parameters = sum(weights.numel() for weights in self.model.parameters())
        self.blank = Goal(fields=self.model.design.fields)
        self.defaults = Request(steps=MAX_TOKENS, temperature=stored.decoding.temperature, candidates=1)

    def refusal(self, control: str) -> str:
        """Return the message that says why this system can't take a control."""
        takes = ", ".join(CONTROLS[name].noun for name in self.controls) or "no control"
        return f"{self.name} can't take {CONTROLS[control].noun}: it takes {takes}. Leave that out, or use soft-mask."

    def completed(self, request: Request) -> Request:
        """Return a request with its beam's size filled in, or refuse one that only a diffusion model can serve."""
        for name in request.keywords.keys() & {"sampler", "order", "guidance", "plain", *request.tuning}:
            what = name if name in ("sampler", "order", "guidance") else f"sampler to take {name}"
            raise InputError(f"{self.name} writes left to right, and has no {what}. Choose a --search instead.")
        if request.search != "sample" and request.candidates > 1:
            raise InputError(f"A {request.search} search always finds the same text. Use 1 candidate, or sample.")
        if request.search == "beam":
            beam = self.stored.decoding.beam if request.beam is None else request.beam
            return replace(request, beam=whole_number("The beam", beam, 1, MAX_BEAM))
        if request.beam is not None:
            raise InputError(f"A beam's size needs the search beam, not {request.search}. Add --search beam.")
        return request

    def runs_at_once(self, request: Request) -> int:
        """Return how many runs fit into one batch."""
        return (_CPU_ROWS if self.model.device.type == "cpu" else _GPU_ROWS) // (request.beam or 1)

    def _expected_steps(self, outline: Outline, request: Request) -> float:
        """Return how many steps a batch takes. It goes on until its longest text has ended."""
        rows = min(request.n * request.candidates * (request.beam or 1), _CPU_ROWS)
        lengths = self.statistics.lengths
        longest = np.quantile([*lengths], rows / (rows + 1), weights=[*lengths.values()], method="inverted_cdf")
        length = max(outline.shortest, longest)
        if outline.length and (request.steering != "none" or outline.goal.tags or outline.goal.tree):
            length = outline.length
        return float(min(length, request.steps) + 1)

    def _batches(self, outline: Outline, request: Request) -> Iterator[tuple[int, float, StepWork]]:
        """Yield the rows, the steps and a step's work: for a request's own runs, and for their unsteered twins."""
        told = Outline() if request.steering == "none" else outline
        rows = request.n * request.candidates * (request.beam or 1)
        yield rows, self._expected_steps(outline, request), self.model.step_work(told, self.stored.strengths)
        if request.compare and outline.goal:
            yield from self._batches(outline, replace(request, steering="none", candidates=1, compare=False))

    def tokens_read(self, outline: Outline, request: Request) -> float:
        """Estimate how many tokens the networks read for a request, as `Progress.tokens` counts them."""
        batches = self._batches(outline, request)
        return sum(rows * steps * (work.passes + work.guide_tokens) for rows, steps, work in batches)

    def cost(self, outline: Outline, request: Request) -> float:
        """Estimate the seconds that a request takes on a CPU."""
        token_seconds = _TOKEN_SECONDS + _PARAMETER_SECONDS * self.parameters
        seconds = 0.0
        for rows, steps, work in self._batches(outline, request):
            overhead = _OVERHEAD_ROWS * math.ceil(rows / _CPU_ROWS)
            seconds += steps * work.passes * (rows + overhead) * token_seconds
            seconds += steps * work.guide_tokens * rows * _GUIDE_TOKEN_SECONDS
        return seconds

    def run(self, outlines: Sequence[Outline], request: Request) -> Iterator[tuple[int, Sample]]:
        """Yield each sample with the number of its outline, or refuse controls that need more tokens than steps."""
        if (needed := max((outline.length or outline.shortest for outline in outlines), default=0)) > request.steps:
            raise InputError(f"A step writes one token, and the controls need {needed}. Allow that many steps.")
        return super().run(outlines, request)

    @torch.inference_mode()
    def perplexity(self, texts: Sequence[Sequence[str]], records: Sequence[Record]) -> float:
        """Return the perplexity of some texts and their ends, given their records."""
        batches = (slice(start, start + _CPU_ROWS) for start in range(0, len(texts), _CPU_ROWS))
        nats = sum(float(self.model.nats(texts[some], records[some])) for some in batches)
        return math.exp(nats / sum(len(text) + 1 for text in texts))

    def _limits(self, outlines: Sequence[Outline], records: Sequence[Record], steps: int) -> Limits:
        """Return what each text of a search may consist of.

        Tags and trees are judged token by token, so their length is enforced. Any other length is left to the system.
        """
        coder = self._coder
        sizes = np.ones((len(outlines), coder.outputs), np.int64)
        sizes[:, UNKNOWN] = -1
        sizes[:, coder.end] = 0
        for field, slot in coder.slots.items():
            sizes[:, slot] = [len(coder.spell(slot, record)) if field in record else -1 for record in records]
        fixed = [outline.length if outline.goal.tags or outline.goal.tree else None for outline in outlines]
        room = [max((span.last for span in outline.goal.spans), default=1) for outline in outlines]
        shortest = [length or least for length, least in zip(fixed, room, strict=True)]
        longest = [length or steps for length in fixed]
        return Limits(coder.end, *(send(torch.tensor(part), self.model.device) for part in (sizes, shortest, longest)))

    @without_denormals()
    @torch.no_grad()
    def write(self, jobs: Sequence[Job], request: Request) -> list[Attempt]:
        """Search for the text of each job, all in one batch."""
        stored = self.stored
        width = request.beam or 1
        outlines = [job.outline for job in jobs]
        told = [Outline() if request.steering == "none" else outline for outline in outlines]
        records = [outline.goal.content for outline in told]

        # 1. Set up the search. λ weakens the steering.
        strengths = {name: value / request.lambda_ for name, value in stored.strengths.items() if name in self.controls}
        rows = [outline for outline in told for _ in range(width)]
        stepper = self.model.stepper(rows, {**stored.strengths, **strengths})
        uniform = torch.from_numpy(np.stack([job.generator().random(MAX_TOKENS + 1, np.float32) for job in jobs]))
        temperature = request.temperature if request.search == "sample" and request.temperature >= _COLDEST else 0
        limits = self._limits(outlines, records, request.steps)
        reward = stored.decoding.reward if width > 1 else 0

        # 2. Search. Each job reports just as many steps as the request allows, however early it ends.
        steps: list[SearchStep] = []
        for step in search(stepper, limits, width, reward, temperature, send(uniform, self.model.device)):
            steps.append(step)
            request.stepped(len(jobs) if len(steps) <= request.steps else 0)
        request.stepped(len(jobs) * max(0, request.steps - len(steps)))

        # 3. Follow each job's hypotheses through the steps.
        columns = [torch.stack(column, 1).tolist() for column in zip(*steps, strict=True)]
        courses = [self._course(record, *arrays) for record, *arrays in zip(records, *columns, strict=True)]
        return [
            Attempt(job, course[-1][0].tokens, partial(self._sample, job, course, request), request.candidates > 1)
            for job, course in zip(jobs, courses, strict=True)
        ]

    def _course(self, record: Record, *columns: list[list[object]]) -> list[list[_Text]]:
        """Return one job's hypotheses after each step. The `columns` are the fields of its `SearchStep`s."""

        def grown(parent: int, word: int, score: float, chance: float, chances: list[float], words: list[int]) -> _Text:
            if score < _IMPOSSIBLE:  # A beam that is wider than the choice.
                return _Text((), score, True)
            options = ((self._coder.spell(other, record), p) for other, p in zip(words, chances, strict=True) if p)
            top = tuple(Candidate(detokenize(tokens) or "(the end)", p) for tokens, p in options)
            new = (Position(token, 1.0, None, chance, top) for token in self._coder.spell(word, record))
            return _Text((*course[-1][parent].positions, *new), score, word == self._coder.end)

        course = [[_Text()]]
        for step in zip(*columns, strict=True):
            course.append([grown(*hypothesis) for hypothesis in zip(*step, strict=True)])
            if all(text.ended for text in course[-1]):
                break
        return course

    def _sample(self, job: Job, course: list[list[_Text]], request: Request) -> Sample:
        """Return a job's best hypothesis as a sample, with a note if it missed its length."""
        tokens, length = course[-1][0].tokens, job.outline.length
        missed = f"It wrote {len(tokens)} tokens, and not {length}: this system only leans towards a length."
        notes = () if length in (None, len(tokens)) else (missed,)
        frames = list(self._frames(course)) if request.explained else []
        return Sample(detokenize(tokens), tokens, [False] * len(tokens), job.key[0], notes, frames, job.outline.goal)

    def _frames(self, course: list[list[_Text]]) -> Iterator[Frame]:
        """Yield a frame for each step, spread over a diffusion model's times and with the finished text's buckets."""
        tokens = course[-1][0].tokens
        schedule = Schedule()
        ids = torch.tensor([[tokens.index(token) for token in tokens]])
        buckets = ranker_of(tokens, self.statistics, ORDERS["importance"], "surprisal").buckets(ids, ids >= 0)[0]
        for number, texts in enumerate(course):
            written = [one._replace(bucket=b + 1) for one, b in zip(texts[0].positions, buckets.tolist(), strict=False)]
            positions = (*written, *[Position(None, 0.0)] * (len(tokens) - len(written)))
            beam = [text for text in texts if len(texts) > 1 and text.positions]
            hypotheses = tuple(Hypothesis(detokenize(text.tokens), text.score, text.ended) for text in beam)
            yield Frame(round(schedule.horizon * (1 - number / (len(course) - 1))), positions, hypotheses)
