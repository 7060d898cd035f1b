"""A model on a pretrained base as a system: one run on pieces, a second look, and words for people to see."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from softmask.base.devices import send, without_denormals
from softmask.base.errors import InputError
from softmask.base.threads import Stepped
from softmask.controls.control import Outline
from softmask.core.second_look import EXTRA_LOOKS, PASSES, read
from softmask.diffusion.blueprint import blueprint
from softmask.diffusion.denoisers.denoiser import Prediction
from softmask.diffusion.denoisers.masked_lm import MaskedLM
from softmask.diffusion.forward import Corruption, buckets_of
from softmask.diffusion.piece_reading import PieceReader
from softmask.diffusion.piece_recording import Moment, PieceRecording, moment_parts
from softmask.diffusion.rewriting import Rewrite
from softmask.diffusion.samplers.run import Guidance, Run
from softmask.diffusion.tuned_base import speed_up
from softmask.samples.sample import Sample
from softmask.steering.guidance import Opinion, confidence
from softmask.steering.networks import Steering
from softmask.steering.on_pieces import PieceGuide, Translation
from softmask.systems.batching import in_batches
from softmask.systems.diffusion import DiffusionSystem, is_watched
from softmask.systems.diffusion_folder import StoredModel
from softmask.systems.drafts import (
    Draft,
    blank_sizes,
    lone_blanks,
    masked_count,
    rewritten_slots,
    sizes_to_try,
    start_of,
)
from softmask.systems.looking import Look, Unwanted, concluded, reserved_times, unwanted, with_revision
from softmask.systems.reversal import Reversal
from softmask.systems.system import Attempt, Job, Request
from softmask.text.coverage import unspaced_notes
from softmask.text.spacing import detokenize
from softmask.text.tokens import MAX_TEXT_TOKENS, Slots, sentence_tokens

# A longer text would take seconds a pass. Some of it is left for the gaps.
_MOST_PIECES = 640
_ROOM_FOR_GAPS = 64
# A free sentence is no longer than this share of the corpus's texts, since long ones fail more often.
_FREE_LENGTHS = 0.8
# A rewrite's half-noised words need a few steps, even if none is masked.
_FEWEST_STEPS = 3
# A GPU writes many sentences in the time of one, so it is given this many at once.
_GPU_RUNS = 1024
# Two cores' seconds for a pass, for each piece that it reads, and for each whose logits it computes.
_PASS_SECONDS = 0.02
_PIECE_SECONDS = 1.5e-3
_LOGITS_SECONDS = 1e-3
# The pieces of a usual gap, and how often a usual second look reads the text.
_USUAL_GAP = 10
_USUAL_READINGS = 1.5


def _given_words(outline: Outline) -> list[str]:
    return [*(outline.source or outline.words.values()), *filter(None, outline.unplaced)]


def _with_taboo(guide: Guidance | None, taboo: Tensor | None) -> Guidance | None:
    """Return guidance that also rules out one piece at each position."""
    if taboo is None:
        return guide

    def guided(prediction: Prediction, signal: Tensor) -> Tensor:
        logits = guide(prediction, signal) if guide else prediction.logits
        return logits.scatter(-1, taboo[..., None], -torch.inf)

    return guided


class AdaptedSystem(DiffusionSystem):
    """Its positions are the base's pieces. A given word is only context, unless steering or an order must see it."""

    max_tokens = MAX_TEXT_TOKENS

    def __init__(self, name: str, stored: StoredModel, steering: Steering | None = None) -> None:
        super().__init__(name, stored, steering)
        assert isinstance(self.model.denoiser, MaskedLM)
        self._denoiser = denoiser = self.model.denoiser
        device = self.model.device
        self.parameters += sum(weights.numel() for weights in denoiser.network.base.buffers())
        self._reader = self._piece_reader = PieceReader(self.model, self._reader.lengths)
        self._avoided = unwanted(stored.avoided, denoiser.pieces, device)
        self._shunned = unwanted(stored.avoided + stored.shunned, denoiser.pieces, device)
        self._translation = None
        if steering:
            self._translation = Translation(denoiser.pieces, denoiser.spelling.sorts, steering.vocabulary).to(device)
        speed_up(denoiser.network)

    def _count_pieces(self, words: Slots) -> int:
        """Return about how many pieces some words take."""
        return len(blueprint(self._denoiser.pieces, words).pieces) if words else 0

    def _check_pieces(self, words: Slots) -> None:
        most = min(_MOST_PIECES, self._denoiser.most_pieces - _ROOM_FOR_GAPS)
        if (pieces := self._count_pieces(words)) > most:
            raise InputError(
                f"The model reads this text as {pieces:,} pieces, and the limit is {most}. "
                "A rare word or a character of another script takes several. Shorten it."
            )

    def outline(self, controls: Mapping[str, object]) -> Outline:
        outline = super().outline(controls)
        self._check_pieces(_given_words(outline))
        return outline

    def _lengths_for(self, outline: Outline) -> Mapping[int, int]:
        counts = sorted(self._denoiser.lexicon.piece_counts.lengths.items())
        shorter = np.cumsum([0, *(count for _, count in counts)])
        return {
            length: count
            for (length, count), before in zip(counts, shorter, strict=False)
            if before < _FREE_LENGTHS * shorter[-1] and length <= outline.max_tokens
        }

    def planned(self, outline: Outline, random: np.random.Generator) -> Outline:
        """Where the model chooses a length, it counts pieces. Under steering, each position is a whole word."""
        plan = super().planned(outline, random)
        if outline.goal:
            return replace(plan, loose=())
        return plan if outline.length or outline.frame else replace(plan, loose=range(plan.length or 0))

    def _unwanted(self, outline: Outline) -> Unwanted:
        """A shunned word is harmless in most texts, so it may follow a visitor's own words."""
        return self._avoided if outline.words or outline.source else self._shunned

    def _drafts(self, jobs: Sequence[Job], request: Request, how: Reversal) -> list[Draft]:
        """Lay out each job's pieces, and settle its steps."""
        drafts = []
        sizes_of: dict[object, dict[int, int]] = {}
        for job in jobs:
            outline = job.outline
            slots = outline.slots
            rewrite = None
            sizes = {}
            if outline.source:
                rewrite = Rewrite.of(self.model, self.statistics, outline.source, outline.strength, how.schedule)
                slots = outline.source
                if outline.strength:
                    slots = rewritten_slots(self._denoiser, rewrite, self._avoided.pieces.tolist())
            elif lone_blanks(outline):
                if (key := (job.key[1], *slots)) not in sizes_of:
                    sizes_of[key] = blank_sizes(self._piece_reader, self._denoiser.pieces, outline)
                sizes = sizes_of[key]

            with_given = bool(outline.goal) or callable(request.order) or None not in slots
            plan = blueprint(
                self._denoiser.pieces,
                slots,
                loose=outline.loose,
                sizes=sizes,
                breaks=outline.breaks,
                with_given=with_given,
            )
            if len(plan.pieces) > self._denoiser.most_pieces:
                raise InputError(
                    f"The text is longer than the {self._denoiser.most_pieces} pieces that the base reads."
                )

            steps = request.steps
            if how.sampler.spare_steps is not None:
                useful = masked_count(plan, rewrite) + how.sampler.spare_steps
                steps = min(steps, max(useful, _FEWEST_STEPS if rewrite else 1))
            # Each step needs a time of its own, before those of the second look.
            start = rewrite.frames[-1].t if rewrite else self.most_steps
            steps = max(1, min(steps, start - reserved_times(int(how.settings.looks))))
            drafts.append(Draft(job, plan, steps, rewrite))
        return drafts

    def write(self, jobs: Sequence[Job], request: Request) -> list[Attempt]:
        how = Reversal.of(self.stored, request)
        drafts = self._drafts(self._placed(jobs), request, how)
        lengths = [len(draft.plan.pieces) for draft in drafts]
        kinds = [
            (steps, bool(job.outline.goal), bool(job.outline.words), bool(rewrite) and job.outline.strength)
            for job, _, steps, rewrite in drafts
        ]
        return in_batches(
            partial(self._write_drafts, request, how), drafts, lengths, kinds, self.model, request.stepped
        )

    def _recording(self, draft: Draft, times: Sequence[int], moments: Sequence[Moment]) -> PieceRecording:
        outline = draft.job.outline
        return PieceRecording(
            list(times[: len(moments) + 1]),
            moments,
            self._denoiser.pieces,
            draft.plan,
            partial(buckets_of, self.model, self.statistics, random=np.random.default_rng(0)),
            finished=len(moments) == draft.steps,
            first=draft.rewrite.frames[-1] if draft.rewrite else None,
            source=outline.source,
            breaks=outline.breaks,
        )

    def _sampled(
        self, run: Run, how: Reversal, drafts: Sequence[Draft], request: Request, stepped: Stepped
    ) -> tuple[Tensor, list[PieceRecording]]:
        """Take the run's steps, and report each frame but the last. Return the ids, and a recording of each row."""
        steps = run.settings.steps
        reserve = reserved_times(int(run.settings.looks))
        times = [min(run.times[0] - step, max(t, reserve + steps - step)) for step, t in enumerate(run.times)]
        watched = next((row for row, draft in enumerate(drafts) if request.framed and is_watched(draft.job)), None)
        live: list[Moment] = []

        def report() -> None:
            if request.framed and watched is not None and len(live) < steps:
                so_far = self._recording(drafts[watched], times, live)
                request.framed(so_far[-1], so_far.given)

        report()
        kept = []
        for number, step in enumerate(how.sampler.sample(run), start=1):
            kept.append(moment_parts(step, run.overruled))
            if watched is not None:
                count = len(drafts[watched].plan.positions)
                live.append(Moment(*(part[watched, :count].cpu().numpy() for part in kept[-1])))
                report()
            stepped(len(drafts) * (number * request.steps // steps - (number - 1) * request.steps // steps))

        arrays = [torch.stack(column, 1).cpu().numpy() for column in zip(*kept, strict=True)]  # (batch, step, ...)
        recordings = []
        for row, draft in enumerate(drafts):
            own = (array[row, :, : len(draft.plan.positions)] for array in arrays)
            recordings.append(self._recording(draft, times, [*map(Moment, *own)]))
        return kept[-1][0], recordings

    def _looked_at(
        self,
        look: Look,
        run: Run,
        ids: Tensor,
        recordings: list[PieceRecording],
        drafts: Sequence[Draft],
        request: Request,
    ) -> list[PieceRecording]:
        """Take the second look. A frame is reported once it is known whether it is the last, which stands at t = 0."""
        looks = int(run.settings.looks)
        free = run.prompt.valid & ~run.prompt.given
        if drafts[0].rewrite:  # A word that a rewrite kept is the user's own.
            free = free & (ids != run.first_ids)
        # A rewrite of the least strengths leaves no time for one.
        has_time = recordings[0].times[-1] >= reserved_times(looks)

        def report(row: int, frames: slice) -> None:
            if request.framed and is_watched(drafts[row].job):
                for frame in recordings[row][frames]:
                    request.framed(frame, recordings[row].given)

        if has_time and free.any():
            for revision in look.revisions(ids, free, looks, run.more_uniform(looks + EXTRA_LOOKS)):
                recordings[revision.row] = with_revision(recordings[revision.row], revision)
                ids[revision.row] = revision.ids
                report(revision.row, slice(-3, -1))
        for row, was_read in enumerate(free.any(-1).tolist()):
            recordings[row] = concluded(recordings[row], looked=bool(looks) and has_time and was_read)
            report(row, slice(-1, None))
        return recordings

    @without_denormals()
    def _write_drafts(
        self, request: Request, how: Reversal, drafts: Sequence[Draft], stepped: Stepped
    ) -> list[Attempt]:
        first = drafts[0]
        bans = self._unwanted(first.job.outline)
        goals = [draft.job.outline.goal for draft in drafts]

        # Inference mode makes each call cheaper, but steering takes gradients.
        with torch.no_grad() if goals[0] else torch.inference_mode():
            # 1. Set up the run.
            prompt = self._denoiser.prompt([draft.plan for draft in drafts])
            start, taboo = start_of(self._denoiser, drafts, self.model.device) if first.rewrite else (None, None)
            guide = None
            if self.steering and self._translation and goals[0]:
                guide = PieceGuide(self.steering, self._translation, prompt, goals, request.steering, request.lambda_)
            settings = replace(how.settings, steps=first.steps)
            generators = [draft.job.generator() for draft in drafts]
            guidance = _with_taboo(guide, taboo)
            banned = bans.pieces if len(bans.pieces) else None
            run = Run(self.model, prompt, settings, generators, guidance, start, how.schedule, how.order, banned)

            # 2. Write the texts, and look at them again.
            ids, recordings = self._sampled(run, how, drafts, request, stepped)
            ids = ids.clone()
            look = Look(self._denoiser, self._piece_reader, prompt, self.model.barred, bans, guide, taboo)
            recordings = self._looked_at(look, run, ids, recordings, drafts, request)
            stepped(0)  # The last frames go out with a report.

            # 3. Score them, if one is to be chosen among several. The paper's way is MBR alone.
            opinions = self._opinions(guide, recordings, first.steps) if guide else [None] * len(drafts)
            mode = request.steering if guide else "none"
            scores: Sequence[float | None] = [None] * len(drafts)
            free = prompt.valid & ~prompt.given
            if request.candidates > 1 and mode != "paper" and free.any():
                rows = torch.arange(len(ids), device=ids.device)
                scores = read(replace(look, guide=None).predict, rows, ids, free).surprisal.sum(-1).tolist()

        attempts = []
        for draft, recording, opinion, score in zip(drafts, recordings, opinions, scores, strict=True):
            sample = partial(self._piece_sample, draft, recording, opinion if request.explained else None, how, request)
            doubt = opinion.doubt if opinion and mode == "default" else None
            attempts.append(Attempt(draft.job, recording.tokens, sample, mode != "none", doubt, score))
        return attempts

    def _opinions(
        self, guide: PieceGuide, recordings: Sequence[PieceRecording], steps: int
    ) -> Sequence[Opinion | None]:
        """Show the classifier the finished texts, and the frames of their second looks."""
        assert self.steering
        opinions = guide.guide.conclude([self.steering.vocabulary.read(recording.tokens) for recording in recordings])
        for row, recording in enumerate(recordings):
            if later := recording[steps:-1]:
                words = [self.steering.vocabulary.read(word or "" for word in frame.tokens) for frame in later]
                ids = send(torch.tensor(words), self.model.device)
                seen = (self.steering.classifier.features[ids] * (ids > 0)[..., None]).half()
                own = opinions[row].seen
                opinions[row] = opinions[row]._replace(seen=torch.cat([own[:-1], seen, own[-1:]]))
        return opinions

    def _piece_sample(
        self, draft: Draft, recording: PieceRecording, opinion: Opinion | None, how: Reversal, request: Request
    ) -> Sample:
        tokens = recording.tokens
        goal = draft.job.outline.goal
        notes = [*how.notes, *unspaced_notes(draft.plan.slots)]
        if draft.steps < request.steps != self.defaults.steps:
            notes.append(f"This text has a use for only {draft.steps} of the {request.steps} steps.")
        beliefs = confidence(self.steering, goal, opinion) if self.steering and opinion else {}
        sample = Sample(detokenize(tokens), tokens, recording.given, draft.job.key[0], tuple(notes), recording, goal)
        return replace(sample, confidence=beliefs, noising=draft.rewrite.frames if draft.rewrite else ())

    def corrupt(self, text: str, noise: str, seed: int) -> Corruption:
        self._check_pieces(sentence_tokens(text, limit=self.max_tokens))
        return super().corrupt(text, noise, seed)

    def cost(self, outline: Outline, request: Request) -> float:
        how = Reversal.of(self.stored, request)
        given = self._count_pieces(_given_words(outline))
        if outline.source:
            masked = free = len(outline.source) * outline.strength
        elif outline.length:
            masked = free = outline.length - len(outline.words)
        else:
            masked = free = max(1, outline.gaps) * _USUAL_GAP + list(outline.unplaced).count(None)
        text = given if outline.source else given + free
        if outline.goal or callable(request.order):
            free = text

        spare = how.sampler.spare_steps
        steps = request.steps if spare is None else min(request.steps, masked + spare)
        readings = _USUAL_READINGS * bool(how.settings.looks) + (request.candidates > 1)
        one_run = (steps + readings * min(PASSES, masked)) * text * _PIECE_SECONDS + steps * free * _LOGITS_SECONDS
        runs = request.n * (request.candidates + bool(request.compare and outline.goal))
        has_blanks = not outline.goal and (None in outline.unplaced or bool(outline.words))
        sizing = bool(outline.gaps) + has_blanks * len(sizes_to_try(self._denoiser.pieces, _given_words(outline)))
        laying_out = (self.passes_before(outline, request) + sizing) * text * _PIECE_SECONDS
        return float(runs * one_run + laying_out + (steps + readings) * _PASS_SECONDS)

    def runs_at_once(self, request: Request) -> int:
        return super().runs_at_once(request) if self.model.device.type == "cpu" else _GPU_RUNS
