"""A diffusion model as a system: from an outline, through a run, to a sample."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from typing import cast

import numpy as np
import torch
from torch import Tensor

from softmask.controls import CONTROLS
from softmask.controls.complete import weighing_passes
from softmask.controls.control import Outline, Reader
from softmask.controls.goal import Goal
from softmask.core.denoiser import Texts
from softmask.core.schedule import NOISES
from softmask.diffusion.chance import RandomNumbers
from softmask.diffusion.forward import Corruption, corrupt_sentence
from softmask.diffusion.guessing import frames_to_guess, word_guesses
from softmask.diffusion.guided import Rules
from softmask.diffusion.reading import WordReader
from softmask.diffusion.recording import Moment, Recording, by_row
from softmask.diffusion.run import Reversal, run
from softmask.diffusion.settings import Writing
from softmask.runtime.folders.common import DIFFUSION
from softmask.runtime.folders.diffusion import StoredModel
from softmask.runtime.request import Request
from softmask.runtime.systems.batching import in_batches
from softmask.runtime.systems.drafts import Batch, Departure, Draft, first_state, noising_of
from softmask.runtime.systems.reversal import reversal_for
from softmask.runtime.systems.system import Attempt, Job, System
from softmask.samples.sample import Frame, Origin, Sample
from softmask.steering.guide import Guide, Opinion, confidence
from softmask.steering.lengths import LengthEvidence, draw_length, room_for
from softmask.steering.networks import Steering
from softmask.support.devices import send, without_denormals
from softmask.support.errors import InputError, checked_seed, one_of, shown
from softmask.support.threads import Stepped
from softmask.text.coverage import unspaced_notes
from softmask.text.spacing import detokenize
from softmask.text.tokens import MAX_TOKENS, sentence_tokens

# Every step of a round of runs stays in memory until its samples are chosen, so a round has at most this many of each.
_ROUND_RUNS = 256
_ROUND_STEPS = 16_000
# A model with a proofreader keeps the best of this many runs.
_CANDIDATES = 8
# A sample gets a warning if fewer than this share of the corpus's texts have its length.
_RARE_LENGTH = 1 / 2000


def default_request(writing: Writing, has_proofreader: bool) -> Request:
    """Return the request that a model answers when nothing is specified."""
    settings = writing.samplers[writing.noise]
    candidates = _CANDIDATES if has_proofreader else 1
    return Request(steps=settings.steps, temperature=settings.temperature, candidates=candidates)


def usable_controls(steers: bool) -> tuple[str, ...]:
    """Return the names of the controls that a diffusion model takes, with or without its steering."""
    return tuple(name for name, control in CONTROLS.items() if steers or not control.steered)


class DiffusionSystem(System):
    """A model whose positions are whole words. `PieceSystem` has what differs for one that writes pieces of words."""

    reader: Reader
    # What a word that a ban changed is called in a note.
    _BANNED = "a word that was to be avoided"

    def __init__(self, name: str, stored: StoredModel, steering: Steering | None = None) -> None:
        self.name = name
        self.kind = DIFFUSION
        self.stored = stored
        self.steering = steering
        self.lacks = {}
        self.model = self.network = stored.diffusion
        self.statistics = stored.statistics
        self.training = stored.training
        self.most_steps = self.model.schedule.horizon
        self.noise = stored.writing.noise
        self.noises = tuple(stored.writing.samplers)
        self.controls = usable_controls(steers=bool(steering))
        self.blank = Goal(fields=steering.inventory.fields, labels=steering.judges()) if steering else Goal()
        self.parameters = sum(weights.numel() for weights in self.model.parameters())

        self.defaults = default_request(stored.writing, has_proofreader=bool(stored.proofreader))
        lengths = {length: count for length, count in stored.statistics.lengths.items() if length <= MAX_TOKENS}
        self.reader = self._new_reader(lengths)

        # The steering knows each word's usual tag, which lets any model follow the order by tags.
        if steering and not self.model.ranker.order.tagged:
            known_as = steering.vocabulary.encode(self.model.vocabulary.words)
            self.model.ranker.classes.copy_(steering.word_classes()[known_as])

    def _new_reader(self, lengths: Mapping[int, int]) -> Reader:
        return WordReader(self.model, lengths)

    # Checking a request.

    def refusal(self, control: str) -> str:
        refusal = f"{self.name} has no classifiers, so it can't take {CONTROLS[control].noun}. Use soft-mask for that."
        return self.lacks.get("classifiers", refusal)

    def reversal(self, request: Request) -> Reversal:
        """Return the way in which a request undoes the noise."""
        return reversal_for(request, self.model, self.stored.writing)

    def completed(self, request: Request) -> Request:
        if request.search != "sample" or request.beam is not None:
            raise InputError(f"{self.name} only samples. A search needs a left-to-right system, such as lstm-seq2seq.")
        if request.candidates > 1 and self.stored.lacks_proofreader and not request.reward:
            raise InputError("Use 1 candidate. " + self.lacks.get("proofreader", f"{self.name} has no proofreader."))
        self.reversal(request)  # It checks the sampler and the order.
        return request

    def check_word(self, word: str) -> None:
        """Refuse a token that the model can read, but that is no word by itself."""

    # Laying a text out.

    def planned(self, outline: Outline, random: np.random.Generator) -> Outline:
        """Return the outline with a length, which is fixed before the first step."""
        outline = replace(outline, roomy=min(MAX_TOKENS, max(outline.roomy, room_for(outline.goal))))
        if outline.frame:
            return outline.filled(outline.frame(outline, self.reader, random))
        if outline.length:
            return outline
        evidence = self._length_evidence(outline.goal) if outline.goal and self._length_evidence else None
        shortest = max(outline.shortest, outline.roomy)
        return replace(outline, length=draw_length(self._lengths_for(outline), shortest, evidence, random))

    @cached_property
    def _length_evidence(self) -> LengthEvidence | None:
        return LengthEvidence(self.model, self.steering) if self.steering else None

    def _lengths_for(self, outline: Outline) -> Mapping[int, int]:
        """Return the counts from which an open length is drawn."""
        return self.reader.lengths

    def _placed(self, jobs: Sequence[Job]) -> list[Job]:
        """Return the jobs with their keywords in place. Each candidate gets its own places."""
        placed = []
        for place, alike in groupby(jobs, lambda job: job.outline.place):
            some = list(alike)
            if place:
                randoms = [job.layout_generator() for job in some]
                sentences = place([job.outline.slots for job in some], self.reader, randoms)
                some = [job.filled(slots) for job, slots in zip(some, sentences, strict=True)]
            placed += some
        return placed

    def settled(self, frame: Frame, outline: Outline) -> list[bool]:
        """Tell which words of a frame a run that starts there can't change: the fixed ones, and any it can't write."""
        return [
            position.is_fixed or not (position.masked or str(position.word) in self.model.vocabulary)
            for position in frame.positions
        ]

    def _given_in_rewrite(self, settled: list[bool], outline: Outline) -> list[bool]:
        """Tell which words of a rewrite are marked as fixed."""
        return settled

    def _rewrite(self, outline: Outline, how: Reversal) -> Departure:
        """Return the start of a rewrite, at which the user's text has been noised."""
        noising = noising_of(self.model, self.statistics, outline, how.schedule)
        settled = self.settled(noising[-1], outline) if outline.strength else [True] * len(outline.source)
        slots = [word if stays else None for word, stays in zip(outline.source, settled, strict=True)]
        given = self._given_in_rewrite(settled, outline)
        return Departure(noising[-1], slots, outline.source, given, noising[-1].t, noising)

    def draft(self, job: Job, request: Request, how: Reversal, departure: Departure | None) -> Draft:
        """Lay out a job's positions, and settle its steps. Each step needs a time of its own."""
        plan = self.model.alphabet.lay_out(departure.slots if departure else job.outline.slots)
        return Draft(job, plan, min(request.steps, departure.t if departure else self.most_steps), departure)

    def _drafts(self, jobs: Sequence[Job], request: Request, how: Reversal) -> list[Draft]:
        return [
            self.draft(job, request, how, self._rewrite(job.outline, how) if job.outline.source else None)
            for job in jobs
        ]

    # Running.

    def write(self, jobs: Sequence[Job], request: Request) -> list[Attempt]:
        how = self.reversal(request)
        drafts = self._drafts(self._placed(jobs), request, how)
        lengths = [len(draft.plan.ids) for draft in drafts]
        # The runs of a batch have the same steps and bans, and are all steered or all free.
        kinds = [
            (steps, departure and departure.t, bool(job.outline.goal), self._bans_of(job.outline))
            for job, _, steps, departure in drafts
        ]
        work = partial(self.write_batch, request, how)
        return in_batches(work, drafts, lengths, kinds, self.model, request.stepped)

    def _bans_of(self, outline: Outline) -> object:
        """Return something that is equal for outlines whose runs have the same bans."""
        return outline.avoided

    def _rules(self, batch: Batch, guide: Guide | None) -> Rules:
        """Return what changes the denoiser's logits in a batch."""
        alphabet = self.model.alphabet
        banned = alphabet.ids_spelling(batch.outline.avoided) if batch.outline.avoided else []
        if len(banned) + len(alphabet.barred) >= len(self.model.vocabulary):
            raise InputError(f"{self.name} knows no word but those that are to be avoided. Avoid fewer.")
        return Rules(guide, batch.request.guidance, send(torch.tensor(banned), self.model.device) if banned else None)

    def _guide(self, steering: Steering, batch: Batch, texts: Texts) -> Guide:
        goals = [draft.job.outline.goal for draft in batch.drafts]
        return Guide(steering, texts, goals, batch.request.steering, batch.request.lambda_)

    def _random_numbers(self, batch: Batch) -> RandomNumbers:
        """Return a batch's random numbers. A fork has those of the run that it came from."""
        generators = [draft.job.generator() for draft in batch.drafts]
        if batch.departure and (origin := batch.departure.origin):
            columns = [origin.columns[position.slot] for position in batch.drafts[0].plan.positions]
            return RandomNumbers(generators, [origin.width], self.model.device, columns)
        return RandomNumbers(generators, [len(draft.plan.positions) for draft in batch.drafts], self.model.device)

    def _frame_times(self, batch: Batch) -> list[int]:
        """Return the time of each frame of a whole run."""
        return batch.how.settings.times(batch.departure.t if batch.departure else self.most_steps)

    def _new_recording(self) -> Callable[..., Recording]:
        return Recording

    def _recording(self, batch: Batch, row: int, moments: Sequence[Moment[np.ndarray]]) -> Recording:
        """Return the frames of one row, as far as its `moments` go."""
        job, plan, _, departure = batch.drafts[row]
        return self._new_recording()(
            times=self._frame_times(batch)[batch.skipped :][: len(moments) + 1],
            moments=moments,
            alphabet=self.model.alphabet,
            plan=plan,
            first=departure.frame if departure else None,
            source=departure.source if departure else (),
            breaks=job.outline.breaks,
            banned=DiffusionSystem._BANNED if job.outline.avoided else self._BANNED,
            finished=len(moments) == batch.steps,
        )

    def _finished(
        self, batch: Batch, texts: Texts, rules: Rules, random: RandomNumbers, recordings: list[Recording]
    ) -> tuple[list[Recording], Sequence[float | None]]:
        """End the runs of a batch, which now hold `texts`. Return them, and how badly each reads where that counts."""
        for row, recording in enumerate(recordings):
            batch.report_frames(row, recording, slice(-1, None))

        request = batch.request
        is_wanted = (request.explained or request.candidates > 1) and not batch.by_mbr_alone
        if not (self.stored.proofreader and is_wanted):
            return recordings, [None] * len(recordings)
        encoded = (self.model.vocabulary.encode(recording.tokens) for recording in recordings)
        by_length = (list(alike) for _, alike in groupby(encoded, len))
        return recordings, [score for alike in by_length for score in self.stored.proofreader.roughness(alike)]

    def _steps(self, batch: Batch, moments: Iterator[Moment[Tensor]]) -> list[Moment[Tensor]]:
        """Take all the steps of a batch, and report each frame but the last. Only a watched row leaves the device."""
        kept = []
        live: list[Moment[np.ndarray]] = []
        row = batch.watched
        if row is not None:
            batch.report_frames(row, self._recording(batch, row, live), slice(-1, None))
        for number, moment in enumerate(moments, start=1):
            kept.append(moment)
            if row is not None and number < batch.steps:
                live += by_row([moment], {row: len(batch.drafts[row].plan.positions)})[0]
                batch.report_frames(row, self._recording(batch, row, live), slice(-1, None))
            batch.report_step(number)
        return kept

    @without_denormals()
    def write_batch(self, request: Request, how: Reversal, drafts: Sequence[Draft], stepped: Stepped) -> list[Attempt]:
        """Run some drafts together."""
        batch = Batch(drafts, request, how, stepped)
        steering = self.steering if batch.outline.goal else None

        # Inference mode makes each call cheaper, but steering takes gradients, and a user's function may.
        with torch.no_grad() if steering or request.functions else torch.inference_mode():
            # 1. Set the run up.
            start = first_state(self.model, drafts)
            guide = self._guide(steering, batch, start.texts) if steering else None
            rules = self._rules(batch, guide)
            random = self._random_numbers(batch)

            # 2. Take its steps.
            steps = run(self.model, batch.how, start, random, rules, batch.skipped, request.keep_arrays)
            moments = self._steps(batch, steps)
            rows = by_row(moments, {row: len(draft.plan.positions) for row, draft in enumerate(drafts)})
            recordings = [self._recording(batch, row, own) for row, own in enumerate(rows)]

            # 3. Finish the texts, and score them.
            recordings, scores = self._finished(batch, start.texts.holding(moments[-1].ids), rules, random, recordings)
            stepped(0)  # The last frames go out with a report.
            opinions = guide.conclude(recordings) if guide else [None] * len(drafts)

        # Sentences with no goal say different things, so MBR has no part in choosing among them.
        mode = request.steering if guide else "none"
        attempts = []
        for draft, recording, opinion, score in zip(drafts, recordings, opinions, scores, strict=True):
            outline = draft.job.outline
            tokens = recording.tokens
            sample = partial(self._sample, batch, draft, recording, opinion if request.explained else None)
            doubt = opinion.doubt if opinion and mode == "default" else None
            is_unchanged = bool(outline.strength) and tokens == list(outline.source)
            attempts.append(Attempt(draft.job, tokens, sample, mode != "none", doubt, score, is_unchanged))
        return attempts

    def _notes(self, batch: Batch, draft: Draft, recording: Recording) -> list[str]:
        """Return what the user should know about one sample."""
        notes = []
        slots = draft.plan.slots
        if unknown := dict.fromkeys(word for word in slots if word and not self.model.alphabet.can_read(word)):
            notes.append(
                f"The model doesn't know {', '.join(map(shown, unknown))}. Such a word stays as typed, but the "
                "model sees only that some rare word stands there."
            )
        if (seen := self.reader.lengths.get(len(slots), 0)) < _RARE_LENGTH * self.statistics.texts:
            notes.append(f"Texts of length {len(slots)} are rare in the corpus ({seen} in all): expect rough results.")
        return notes

    def _sample(self, batch: Batch, draft: Draft, recording: Recording, opinion: Opinion | None) -> Sample:
        job, plan, steps, departure = draft
        tokens = recording.tokens
        goal = job.outline.goal
        columns = tuple(min(word.positions, default=0) for word in recording.words)
        return Sample(
            text=detokenize(tokens),
            tokens=tokens,
            given=departure.given if departure else recording.given,
            seed=job.key[0],
            notes=(*batch.how.notes, *unspaced_notes(plan.slots), *self._notes(batch, draft, recording)),
            trajectory=recording,
            goal=goal,
            confidence=confidence(self.steering, goal, opinion) if self.steering and opinion else {},
            noising=departure.noising if departure else (),
            arrays=recording.arrays(),
            origin=Origin(job.number, steps, len(plan.positions), columns),
        )

    # Looking at the forward process.

    def corrupt(self, text: str, noise: str, seed: int) -> Corruption:
        tokens = sentence_tokens(text, self.statistics.words.__contains__, self.max_tokens)
        schedule = NOISES[one_of("The noise", noise, NOISES)]
        random = np.random.default_rng(checked_seed(seed))
        return corrupt_sentence(self.model, self.statistics, tokens, schedule, random)

    def guess(self, run: Corruption) -> list[Frame]:
        return [frame for some in frames_to_guess(self.model, run) for frame in word_guesses(self.model, run, some)]

    # Estimating the work.

    def passes(self, tokens: float, request: Request) -> float:
        return float(tokens * request.steps)

    def passes_before(self, outline: Outline, request: Request) -> float:
        weighing = 0 if self.reader.counts_gaps else weighing_passes(outline.gaps)
        placing = len(cast(list[str], outline.asked.get("keywords", []))) * request.n * request.candidates
        return float(weighing + placing)

    def runs_at_once(self, request: Request) -> int:
        return min(_ROUND_RUNS, _ROUND_STEPS // int(request.steps))
