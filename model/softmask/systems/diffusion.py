"""A diffusion model as a system: from an outline, through the sampler, to a sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from typing import cast

import numpy as np
import torch

from softmask.base.devices import without_denormals
from softmask.base.errors import InputError, checked_seed, one_of, shown
from softmask.base.threads import Stepped
from softmask.controls import CONTROLS
from softmask.controls.complete import weighing_passes
from softmask.controls.control import Outline, Reader
from softmask.controls.goal import Goal
from softmask.diffusion.forward import Corruption, corrupt_sentence
from softmask.diffusion.guessing import guesses
from softmask.diffusion.reading import MaskReader
from softmask.diffusion.recording import Recording, record
from softmask.diffusion.rewriting import Rewrite, start_of
from softmask.diffusion.samplers.run import Run, Step
from softmask.diffusion.schedule import NOISES
from softmask.samples.sample import Frame, Sample
from softmask.steering.guidance import Guide, Opinion, confidence
from softmask.steering.lengths import LengthEvidence, draw_length, room_for
from softmask.steering.networks import Steering
from softmask.systems.batching import in_batches
from softmask.systems.diffusion_folder import StoredModel
from softmask.systems.folders import DIFFUSION
from softmask.systems.reversal import Reversal
from softmask.systems.system import Attempt, Job, Request, System
from softmask.text.coverage import unspaced_notes
from softmask.text.spacing import detokenize
from softmask.text.tokens import MAX_TOKENS, sentence_tokens

# Every step of a round of runs stays in memory until its samples are chosen.
_ROUND_RUNS, _ROUND_STEPS = 256, 16_000
_CANDIDATES = 8
_RARE_LENGTH = 1 / 2000


def is_watched(job: Job) -> bool:
    """Tell whether a job is the one whose frames are reported: the first candidate of a request's first sample."""
    return not any((*job.key[1:], job.number))


class DiffusionSystem(System):
    """A model whose positions are whole words. `AdaptedSystem` has what differs for one that writes pieces."""

    def __init__(self, name: str, stored: StoredModel, steering: Steering | None = None) -> None:
        self.name, self.kind, self.stored, self.steering, self.lacks = name, DIFFUSION, stored, steering, {}
        self.model = self.network = stored.diffusion
        self.statistics, self.training = stored.statistics, stored.training
        self.most_steps = self.model.schedule.horizon
        self.noise = "gaussian" if self.model.schedule.buckets == 1 else "soft-mask"
        self.noises = tuple(NOISES) if stored.gaussian else (self.noise,)
        self.controls = tuple(name for name, control in CONTROLS.items() if steering or not control.steered)
        self.blank = Goal()
        if steering:
            self.blank = Goal(fields=steering.inventory.fields, labels=steering.judges())
        self.parameters = sum(weights.numel() for weights in self.model.parameters())
        settings = stored.sampler
        candidates = _CANDIDATES if stored.proofreader else 1
        self.defaults = Request(steps=settings.steps, temperature=settings.temperature, candidates=candidates)
        if steering and not self.model.ranker.order.tagged:
            self.model.ranker.classes.copy_(
                steering.word_classes()[steering.vocabulary.encode(self.model.vocabulary.words)]
            )
        lengths = {length: count for length, count in stored.statistics.lengths.items() if length <= MAX_TOKENS}
        self._reader: Reader = MaskReader(self.model, lengths)

    def planned(self, outline: Outline, random: np.random.Generator) -> Outline:
        """The length is fixed before the first step."""
        outline = replace(outline, roomy=min(MAX_TOKENS, max(outline.roomy, room_for(outline.goal))))
        if outline.frame:
            return outline.filled(outline.frame(outline, self._reader, random))
        if outline.length:
            return outline
        evidence = self._length_evidence(outline.goal) if outline.goal and self._length_evidence else None
        shortest = max(outline.shortest, outline.roomy)
        return replace(outline, length=draw_length(self._lengths_for(outline), shortest, evidence, random))

    def _lengths_for(self, outline: Outline) -> Mapping[int, int]:
        """Return the counts from which an open length is drawn."""
        return self._reader.lengths

    def write(self, jobs: Sequence[Job], request: Request) -> list[Attempt]:
        jobs = self._placed(jobs)
        lengths = [job.outline.length or 0 for job in jobs]
        # The runs of a batch are all steered or all free, and start at one time.
        kinds = [(bool(job.outline.goal), job.outline.strength, bool(job.outline.source)) for job in jobs]
        return in_batches(partial(self._write_batch, request), jobs, lengths, kinds, self.model, request.stepped)

    def _placed(self, jobs: Sequence[Job]) -> list[Job]:
        """Each candidate gets its own places for the words that may stand anywhere."""
        placed = []
        for place, alike in groupby(jobs, lambda job: job.outline.place):
            some = list(alike)
            if place:
                slots = place(
                    [job.outline.slots for job in some], self._reader, [job.layout_generator() for job in some]
                )
                outlines = (replace(job.outline.filled(own), place=None) for job, own in zip(some, slots, strict=True))
                some = [job._replace(outline=outline) for job, outline in zip(some, outlines, strict=True)]
            placed += some
        return placed

    @without_denormals()
    def _write_batch(self, request: Request, jobs: Sequence[Job], stepped: Stepped) -> list[Attempt]:
        how = Reversal.of(self.stored, request)
        rewrites = [
            Rewrite.of(self.model, self.statistics, job.outline.source, job.outline.strength, how.schedule)
            for job in jobs
            if job.outline.source
        ]
        sentences = [job.outline.slots for job in jobs]
        if rewrites and jobs[0].outline.strength:
            sentences = [rewrite.slots for rewrite in rewrites]
        start, goals, guide = (
            start_of(self.model, rewrites) if rewrites else None,
            [job.outline.goal for job in jobs],
            None,
        )
        steps = min(request.steps, start.t if start else request.steps)  # Each step needs a time of its own.
        settings = replace(how.settings, steps=steps)
        first = next((row for row, job in enumerate(jobs) if is_watched(job)), None)

        def reported(run: Run) -> Iterator[Step]:
            for number, step in enumerate(how.sampler.sample(run), start=1):
                yield step
                if request.framed and first is not None:
                    so_far = replace(record(run, [step], sentences)[first], times=[run.times[0], run.times[number]])
                    for frame in so_far[0 if number == 1 else 1 :]:
                        request.framed(frame, [word is not None for word in sentences[first]])
                stepped(len(jobs) * (1 if number < steps else 1 + request.steps - steps))

        # Inference mode makes each call cheaper, but steering takes gradients.
        with torch.no_grad() if goals[0] else torch.inference_mode():
            prompt = self.model.denoiser.encode(sentences)
            if self.steering and goals[0]:
                guide = Guide(self.steering, prompt, goals, request.steering, request.lambda_)
            generators = [job.generator() for job in jobs]
            run = Run(self.model, prompt, settings, generators, guide, start, how.schedule, how.order)
            recordings = [
                replace(recording, source=job.outline.source, breaks=job.outline.breaks)
                for job, recording in zip(jobs, record(run, reported(run), sentences), strict=True)
            ]
            texts = [recording.tokens for recording in recordings]
            opinions = guide.conclude([*map(self.model.vocabulary.encode, texts)]) if guide else [None] * len(jobs)

        # The paper's way is MBR alone. Sentences with no goal say different things, so MBR has no part in them.
        mode, attempts = request.steering if guide else "none", []
        scores = self._roughness(texts, request) if mode != "paper" else [None] * len(jobs)
        for row, (job, recording, opinion) in enumerate(zip(jobs, recordings, opinions, strict=True)):
            noising = rewrites[row].frames if rewrites else ()
            sample = partial(self._sample, job, recording, noising, opinion if request.explained else None, how)
            doubt = opinion.doubt if opinion and mode == "default" else None
            last_resort = bool(job.outline.strength) and texts[row] == list(job.outline.source)
            attempts.append(Attempt(job, texts[row], sample, mode != "none", doubt, scores[row], last_resort))
        return attempts

    def _roughness(self, texts: Sequence[Sequence[str]], request: Request) -> Sequence[float | None]:
        if not (self.stored.proofreader and (request.explained or request.candidates > 1)):
            return [None] * len(texts)
        groups = groupby(map(self.model.vocabulary.encode, texts), len)
        return [score for _, alike in groups for score in self.stored.proofreader.roughness(list(alike))]

    def _sample(
        self, job: Job, recording: Recording, noising: Sequence[Frame], opinion: Opinion | None, how: Reversal
    ) -> Sample:
        tokens, goal, notes = recording.tokens, job.outline.goal, [*how.notes, *unspaced_notes(recording.slots)]
        if unknown := dict.fromkeys(
            word for word in recording.slots if word and not self.model.denoiser.can_read(word)
        ):
            notes.append(
                f"The model doesn't know {', '.join(map(shown, unknown))}. Such a word stays as typed, but the "
                "model sees only that some rare word stands there."
            )
        if (seen := self._reader.lengths.get(len(tokens), 0)) < _RARE_LENGTH * self.statistics.texts:
            notes.append(f"Texts of length {len(tokens)} are rare in the corpus ({seen} in all): expect rough results.")
        given = [word is not None for word in recording.slots]
        beliefs = confidence(self.steering, goal, opinion) if self.steering and opinion else {}
        frames = replace(recording, first=noising[-1]) if noising else recording
        sample = Sample(detokenize(tokens), tokens, given, job.key[0], tuple(notes), frames, goal)
        return replace(sample, confidence=beliefs, noising=noising)

    @cached_property
    def _length_evidence(self) -> LengthEvidence | None:
        return LengthEvidence(self.model, self.steering) if self.steering else None

    def passes(self, tokens: float, request: Request) -> float:
        return float(tokens * request.steps)

    def passes_before(self, outline: Outline, request: Request) -> float:
        weighing = 0 if self._reader.counts_gaps else weighing_passes(outline.gaps)
        placing = len(cast(list[str], outline.asked.get("keywords", []))) * request.n * request.candidates
        return float(weighing + placing)

    def runs_at_once(self, request: Request) -> int:
        return min(_ROUND_RUNS, _ROUND_STEPS // int(request.steps))

    def refusal(self, control: str) -> str:
        refusal = f"{self.name} has no classifiers, so it can't take {CONTROLS[control].noun}. Use soft-mask for that."
        return self.lacks.get("classifiers", refusal)

    def completed(self, request: Request) -> Request:
        if request.search != "sample" or request.beam is not None:
            raise InputError(f"{self.name} only samples. A search needs a left-to-right system, such as lstm-seq2seq.")
        if request.candidates > 1 and not (self.stored.proofreader or self.stored.adapted):
            raise InputError("Use 1 candidate. " + self.lacks.get("proofreader", f"{self.name} has no proofreader."))
        Reversal.of(self.stored, request)  # It checks the sampler and the order.
        return request

    def corrupt(self, text: str, noise: str, seed: int) -> Corruption:
        tokens = sentence_tokens(text, self.statistics.words.__contains__, self.max_tokens)
        schedule = NOISES[one_of("The noise", noise, NOISES)]
        return corrupt_sentence(
            self.model, self.statistics, tokens, schedule, np.random.default_rng(checked_seed(seed))
        )

    def guess(self, run: Corruption) -> list[Frame]:
        return guesses(self.model, run)
