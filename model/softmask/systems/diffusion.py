"""A diffusion model as a system: from an outline, through the sampler, to a sample."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby

import numpy as np
import torch

from softmask.base.devices import without_denormals
from softmask.base.errors import InputError, checked_seed, one_of, shown
from softmask.base.threads import Stepped
from softmask.controls import CONTROLS
from softmask.controls.control import Outline
from softmask.controls.goal import Goal
from softmask.diffusion.forward import Corruption, corrupt_sentence
from softmask.diffusion.recording import Recording, record
from softmask.diffusion.samplers import SAMPLERS
from softmask.diffusion.samplers.run import Run, Step
from softmask.diffusion.schedule import NOISES
from softmask.samples.sample import Sample
from softmask.steering.guidance import Guide, Opinion, confidence
from softmask.steering.lengths import LengthEvidence, draw_length, room_for
from softmask.steering.networks import Steering
from softmask.systems.batching import in_batches
from softmask.systems.diffusion_folder import StoredModel
from softmask.systems.folders import DIFFUSION
from softmask.systems.system import Attempt, Job, Request, System
from softmask.text.tokens import MAX_TOKENS, detokenize, sentence_tokens

# Every step of a round of runs stays in memory until its samples are chosen.
_ROUND_RUNS, _ROUND_STEPS = 256, 16_000
_CANDIDATES, _RARE_LENGTH = 8, 1 / 2000


class DiffusionSystem(System):
    def __init__(self, name: str, stored: StoredModel, steering: Steering | None = None) -> None:
        self.name, self.kind, self.stored, self.steering, self.lacks = name, DIFFUSION, stored, steering, {}
        self.model = self.network = stored.diffusion
        self.statistics, self.training = stored.statistics, stored.training
        self.most_steps = self.model.schedule.horizon
        self.noise = "gaussian" if self.model.schedule.buckets == 1 else "soft-mask"
        self.controls = tuple(name for name, control in CONTROLS.items() if steering or not control.steered)
        self.blank = Goal()
        if steering:
            self.blank = Goal(fields=steering.inventory.fields, labels=steering.judges(self.model.vocabulary))
        settings, candidates = stored.sampler, _CANDIDATES if stored.proofreader else 1
        self.defaults = Request(steps=settings.steps, temperature=settings.temperature, candidates=candidates)
        self._sampler = "clamping" if self.model.variant.rounds else "redrawing"
        self._lengths = {length: count for length, count in stored.statistics.lengths.items() if length <= MAX_TOKENS}

    def planned(self, outline: Outline, random: np.random.Generator) -> Outline:
        """The length is fixed before the first step."""
        if outline.length:
            return outline
        evidence = self._length_evidence(outline.goal) if outline.goal and self._length_evidence else None
        shortest = max(outline.shortest, room_for(outline.goal))
        return replace(outline, length=draw_length(self._lengths, shortest, evidence, random))

    def write(self, jobs: Sequence[Job], request: Request) -> list[Attempt]:
        return in_batches(partial(self._write_batch, request), jobs, self.model.device, request.stepped)

    @without_denormals()
    def _write_batch(self, request: Request, jobs: Sequence[Job], stepped: Stepped) -> list[Attempt]:
        sentences = [[job.outline.words.get(place) for place in range(job.outline.length or 0)] for job in jobs]
        goals, guide = [job.outline.goal for job in jobs], None
        settings = replace(self.stored.sampler, steps=request.steps, temperature=request.temperature)

        def steps(run: Run) -> Iterator[Step]:
            for step in SAMPLERS[request.sampler or self._sampler].sample(run):
                yield step
                stepped(len(jobs))

        # Inference mode makes each call cheaper, but steering takes gradients.
        with torch.no_grad() if goals[0] else torch.inference_mode():
            prompt = self.model.denoiser.encode(sentences)
            if self.steering and goals[0]:
                guide = Guide(self.steering, prompt, goals, request.steering, request.lambda_)
            run = Run(self.model, prompt, settings, [job.generator() for job in jobs], guide)
            recordings = record(run, steps(run), sentences)
            texts = [self.model.vocabulary.encode(recording.tokens) for recording in recordings]
            opinions = guide.conclude(texts) if guide else [None] * len(jobs)

        # The paper's way is MBR alone. Sentences with no goal say different things, so MBR has no part in them.
        mode, attempts = request.steering if guide else "none", []
        scores = self._roughness(texts, mode != "paper" and (request.explained or request.candidates > 1))
        for job, recording, opinion, roughness in zip(jobs, recordings, opinions, scores, strict=True):
            sample = partial(self._sample, job, recording, opinion if request.explained else None)
            doubt = opinion.doubt if opinion and mode == "default" else None
            attempts.append(Attempt(job, recording.tokens, sample, mode != "none", doubt, roughness))
        return attempts

    def _roughness(self, texts: Sequence[Sequence[int]], wanted: bool) -> Sequence[float | None]:
        if not (wanted and self.stored.proofreader):
            return [None] * len(texts)
        return [score for _, alike in groupby(texts, len) for score in self.stored.proofreader.roughness(list(alike))]

    def _sample(self, job: Job, recording: Recording, opinion: Opinion | None) -> Sample:
        tokens, words, goal, notes = recording.tokens, job.outline.words, job.outline.goal, []
        if unknown := dict.fromkeys(word for word in words.values() if not self.model.denoiser.can_read(word)):
            notes.append(
                f"The model doesn't know {', '.join(map(shown, unknown))}. Such a word stays as typed, but the "
                "model sees only that some rare word stands there."
            )
        if (seen := self._lengths.get(len(tokens), 0)) < _RARE_LENGTH * self.statistics.texts:
            notes.append(f"Texts of length {len(tokens)} are rare in the corpus ({seen} in all): expect rough results.")
        given = [position in words for position in range(len(tokens))]
        beliefs = confidence(self.steering, goal, opinion) if self.steering and opinion else {}
        return Sample(detokenize(tokens), tokens, given, job.key[0], tuple(notes), recording, goal, confidence=beliefs)

    @cached_property
    def _length_evidence(self) -> LengthEvidence | None:
        return LengthEvidence(self.model, self.steering) if self.steering else None

    def runs_at_once(self, request: Request) -> int:
        return min(_ROUND_RUNS, _ROUND_STEPS // int(request.steps))

    def refusal(self, control: str) -> str:
        return self.lacks.get("classifiers", f"{self.name} has no classifiers.")

    def completed(self, request: Request) -> Request:
        if request.search != "sample" or request.beam is not None:
            raise InputError(f"{self.name} only samples. A search needs a left-to-right system, such as lstm-seq2seq.")
        if request.candidates > 1 and not self.stored.proofreader:
            raise InputError("Use 1 candidate. " + self.lacks.get("proofreader", f"{self.name} has no proofreader."))
        if request.sampler is not None:
            one_of("The sampler", request.sampler, SAMPLERS)
        return request

    def corrupt(self, text: str, noise: str, seed: int) -> Corruption:
        tokens = sentence_tokens(text, self.statistics.words.__contains__)
        schedule = NOISES[one_of("The noise", noise, NOISES)]
        return corrupt_sentence(self.model, tokens, schedule, np.random.default_rng(checked_seed(seed)))
