"""A model on a pretrained base as a system: one run on pieces, a second look, and words for people to see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from softmask.controls.avoid import folded
from softmask.controls.control import Outline
from softmask.core.denoiser import Texts
from softmask.core.masked_lm import MaskedLM, merge_lora
from softmask.core.samplers import READABLE
from softmask.diffusion.chance import RandomNumbers
from softmask.diffusion.forward import Corruption, buckets_of
from softmask.diffusion.functions import FunctionError
from softmask.diffusion.guessing import frames_to_guess, piece_guesses
from softmask.diffusion.guided import Rules
from softmask.diffusion.pieces.alphabet import PieceAlphabet, SpelledTexts
from softmask.diffusion.pieces.blueprint import blueprint
from softmask.diffusion.pieces.faster_base import speed_up
from softmask.diffusion.pieces.reading import PieceReader
from softmask.diffusion.pieces.recording import PieceRecording
from softmask.diffusion.pieces.second_look import EXTRA_LOOKS, PASSES, read, second_look
from softmask.diffusion.pieces.spelling import Sort
from softmask.diffusion.recording import Recording
from softmask.diffusion.run import Reversal
from softmask.diffusion.settings import SamplerSettings
from softmask.runtime.folders.diffusion import StoredModel
from softmask.runtime.request import Request
from softmask.runtime.systems.blanks import BlankSizes, sizes_to_try
from softmask.runtime.systems.diffusion import DiffusionSystem
from softmask.runtime.systems.drafts import Batch, Departure, Draft
from softmask.runtime.systems.looking import Look, Unwanted
from softmask.runtime.systems.system import Attempt, Job
from softmask.samples.sample import Frame
from softmask.steering.guide import Guide
from softmask.steering.networks import Steering
from softmask.steering.on_pieces import PieceGuide, Translation
from softmask.support.errors import InputError, shown
from softmask.support.threads import Stepped
from softmask.text.retyping import breaks_of
from softmask.text.tokens import MAX_TEXT_TOKENS, Slots, lookup_form, sentence_tokens
from softmask.text.vocabulary import UNKNOWN

# A longer text would take seconds a pass. Some of it is left for the gaps.
_MOST_PIECES = 640
_ROOM_FOR_GAPS = 64
# A free sentence is no longer than this share of the corpus's texts, since long ones fail more often.
_FREE_LENGTHS = 0.8
# A rewrite's half-noised words need a few steps, even if none is masked.
_FEWEST_STEPS = 3
# A word with more signal than this was not touched by a rewrite's noise.
_CLEAN = 0.98
# A run with given words keeps these shares of its settings.
_FOCUS = {"cooling": 0.6, "rarity": 0.25}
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
    """Return all the words that the user typed."""
    return [*(outline.source or outline.words.values()), *filter(None, outline.unplaced)]


def _focused(settings: SamplerSettings, request: Request) -> SamplerSettings:
    """Return settings that favour the likeliest words more. Those that the request sets stay as they are."""
    lowered = {name: share * getattr(settings, name) for name, share in _FOCUS.items() if name not in request.tuning}
    return replace(settings, **lowered)


def _reserved_times(how: Reversal) -> int:
    """Return how many of the last times are kept for the second look. Each word that it changes takes two."""
    return 2 * (int(how.settings.looks) + EXTRA_LOOKS)


class PieceSystem(DiffusionSystem):
    """Its positions are the base's pieces. A given word is only context, unless steering or a function must see it."""

    reader: PieceReader
    max_tokens = MAX_TEXT_TOKENS
    _BANNED = "a word that is unfit for a class"

    def __init__(self, name: str, stored: StoredModel, steering: Steering | None = None) -> None:
        denoiser = stored.diffusion.denoiser
        alphabet = stored.diffusion.alphabet
        assert isinstance(denoiser, MaskedLM)
        assert isinstance(alphabet, PieceAlphabet)
        merge_lora(denoiser)
        super().__init__(name, stored, steering)
        self.base = denoiser.shape.base
        self.in_bfloat16 = denoiser.precision == torch.bfloat16
        self.parameters += sum(weights.numel() for weights in denoiser.base.buffers())
        self.alphabet = alphabet

        writing = stored.writing
        self._avoided = Unwanted.listed_in(writing.avoided, alphabet)
        self._shunned = Unwanted.listed_in(f"{writing.avoided}, {writing.shunned}", alphabet)
        self._translation = Translation(alphabet, steering.vocabulary).to(self.model.device) if steering else None
        speed_up(denoiser)

    def _new_reader(self, lengths: Mapping[int, int]) -> PieceReader:
        return PieceReader(self.model, lengths)

    # Checking a request.

    def _count_pieces(self, words: Slots) -> int:
        """Return about how many pieces some words take."""
        return len(blueprint(self.alphabet.pieces, words).ids) if words else 0

    def check_pieces(self, words: Slots) -> None:
        """Refuse a text that has too many pieces for the base."""
        most = min(_MOST_PIECES, self.alphabet.most_pieces - _ROOM_FOR_GAPS)
        if (pieces := self._count_pieces(words)) > most:
            raise InputError(
                f"The model reads this text as {pieces:,} pieces, and the limit is {most}. "
                "A rare word or a character of another script takes several. Shorten it."
            )

    def outline(self, controls: Mapping[str, object]) -> Outline:
        outline = super().outline(controls)
        self.check_pieces(_given_words(outline))
        return outline

    def check_word(self, word: str) -> None:
        pieces = self.alphabet.pieces.of(word)
        if len(pieces) == 1 and self.alphabet.spelling.is_of(pieces[0], Sort.STEM):
            raise InputError(f"{shown(word)} is only the first piece of {shown(word + '’t')}. Choose a whole word.")

    # Laying a text out.

    def _lengths_for(self, outline: Outline) -> Mapping[int, int]:
        counts = sorted(self.alphabet.lexicon.piece_counts.lengths.items())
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

    def settled(self, frame: Frame, outline: Outline) -> list[bool]:
        """A word stays if no noise has touched it, or if it shows and one position couldn't write it again."""
        positions = frame.positions
        forms = [lookup_form(position.word or "") for position in positions]
        banned = set(self._unwanted(outline).pieces)
        settled = []
        for position, piece in zip(positions, self.model.vocabulary.encode(forms), strict=True):
            is_untouched = position.confidence is None and position.signal > _CLEAN
            is_writable = (
                self.alphabet.spelling.is_of(piece, Sort.WORD | Sort.MARK | Sort.CLITIC) and piece not in banned
            )
            settled.append(is_untouched or (position.signal >= READABLE and not is_writable))

        # The two halves of "don't" are other pieces than words, so they stay or go together.
        for at in range(1, len(forms)):
            if forms[at] == "n't":
                halves = positions[at - 1 : at + 1]
                is_wanted = not any(folded(half.word or "") in outline.avoided for half in halves)
                stays = is_wanted and max(half.signal for half in halves) >= READABLE
                settled[at - 1 : at + 1] = [stays or half.is_fixed for half in halves]
        return settled

    def _given_in_rewrite(self, settled: list[bool], outline: Outline) -> list[bool]:
        """A rewrite needn't touch the words that stay clean, but only the locked ones were fixed by the user."""
        return [position in outline.locked for position in range(len(settled))]

    def _drafts(self, jobs: Sequence[Job], request: Request, how: Reversal) -> list[Draft]:
        sizes = BlankSizes(self.reader, self.alphabet.pieces)
        sized = [job._replace(outline=replace(job.outline, sizes=sizes.of(job.outline))) for job in jobs]
        return super()._drafts(sized, request, how)

    def draft(self, job: Job, request: Request, how: Reversal, departure: Departure | None) -> Draft:
        # 1. Lay the pieces out.
        outline = job.outline
        slots = departure.slots if departure else outline.slots
        has_own_order = callable(request.order) or self.model.own_importance
        with_given = bool(outline.goal or request.guidance or has_own_order) or None not in slots
        plan = blueprint(
            self.alphabet.pieces,
            slots,
            loose=outline.loose,
            sizes=outline.sizes,
            breaks=breaks_of(slots) or outline.breaks,
            with_given=with_given,
        )
        if len(plan.ids) > self.alphabet.most_pieces:
            raise InputError(f"The text is longer than the {self.alphabet.most_pieces} pieces that the base reads.")

        # 2. A sampler that writes word by word has no use for many more steps than there are masked positions.
        steps = request.steps
        if how.sampler.spare_steps is not None:
            free = [position.slot for position in plan.positions if slots[position.slot] is None]
            masked = sum(departure.frame.positions[slot].masked for slot in free) if departure else len(free)
            steps = min(steps, max(masked + how.sampler.spare_steps, _FEWEST_STEPS if departure else 1))

        # 3. Each step needs a time of its own, before those of the second look.
        start = departure.t if departure else self.most_steps
        return Draft(job, plan, max(1, min(steps, start - _reserved_times(how))), departure)

    # Running.

    def write_batch(self, request: Request, how: Reversal, drafts: Sequence[Draft], stepped: Stepped) -> list[Attempt]:
        """Run a batch. Given words bring variety of their own, so beside them the draw favours the likeliest words."""
        if _given_words(drafts[0].job.outline) and not request.plain:
            how = replace(how, settings=_focused(how.settings, request))
        return super().write_batch(request, how, drafts, stepped)

    def _bans_of(self, outline: Outline) -> object:
        return outline.avoided, bool(_given_words(outline))

    def _unwanted(self, outline: Outline) -> Unwanted:
        """Return the words that a run may not write. A shunned one is harmless beside a visitor's own words."""
        listed = self._avoided if _given_words(outline) else self._shunned
        return listed.with_words(outline.avoided, self.alphabet) if outline.avoided else listed

    def _taboo(self, draft: Draft) -> list[int]:
        """Return a piece that each position of a rewrite may not hold: its rarest masked word has to change."""
        assert draft.departure
        held = [draft.departure.frame.positions[position.slot] for position in draft.plan.positions]
        pieces = [self.alphabet.id_of(position.word or "") for position in held]
        masked = [at for at, position in enumerate(held) if position.masked]
        rarest = max(masked, key=lambda at: float(self.model.surprisal[pieces[at]]), default=None)
        return [piece if at == rarest else UNKNOWN for at, piece in enumerate(pieces)]

    def _rules(self, batch: Batch, guide: Guide | None) -> Rules:
        banned = self._unwanted(batch.outline).pieces
        is_rewrite = bool(batch.departure and batch.departure.noising)
        return Rules(
            guide,
            batch.request.guidance,
            self.alphabet.padded([banned])[0] if banned else None,
            self.alphabet.padded([*map(self._taboo, batch.drafts)]) if is_rewrite else None,
        )

    def _guide(self, steering: Steering, batch: Batch, texts: Texts) -> Guide:
        assert self._translation
        goals = [draft.job.outline.goal for draft in batch.drafts]
        # A given word is known by its spelling, whatever its pieces.
        given = [steering.vocabulary.read(word or "" for word in draft.plan.slots) for draft in batch.drafts]
        request = batch.request
        words = self.alphabet.padded(given)
        return PieceGuide(steering, texts, goals, request.steering, request.lambda_, self._translation, words)

    def _frame_times(self, batch: Batch) -> list[int]:
        """The last few times are left free for the frames of the second look."""
        times = super()._frame_times(batch)
        earliest = [_reserved_times(batch.how) + left for left in range(len(times) - 1, -1, -1)]
        return [min(times[0] - step, max(t, own)) for step, (t, own) in enumerate(zip(times, earliest, strict=True))]

    def _new_recording(self) -> Callable[..., Recording]:
        rank = partial(buckets_of, self.model, self.statistics, random=np.random.default_rng(0))
        return partial(PieceRecording, rank=rank)

    def _written(self, batch: Batch, texts: Texts) -> Tensor:
        """Return the positions (batch, position) that the model wrote. A word that a rewrite kept is the user's own."""
        if not batch.outline.source:
            return texts.free
        sources = [
            [self.alphabet.id_of(job.outline.source[position.slot]) for position in plan.positions]
            for job, plan, _, _ in batch.drafts
        ]
        return texts.free & (texts.ids != self.alphabet.padded(sources))

    def _finished(
        self, batch: Batch, texts: Texts, rules: Rules, random: RandomNumbers, recordings: list[Recording]
    ) -> tuple[list[Recording], Sequence[float | None]]:
        """Take the second look. A frame is reported once it is known whether it is the last, which stands at t = 0."""
        assert isinstance(texts, SpelledTexts)
        runs = [recording for recording in recordings if isinstance(recording, PieceRecording)]
        look = Look(self.model, self.reader, texts, rules, self._unwanted(batch.outline).listed)
        looks = int(batch.how.settings.looks)
        ids = texts.ids.clone()
        written = self._written(batch, texts)
        # A rewrite of the least strengths leaves no time for one.
        has_time = runs[0].times[-1] >= _reserved_times(batch.how)

        if has_time and written.any():
            uniform = random.uniform(looks + EXTRA_LOOKS)
            try:
                for revision in second_look(look.predict, look.inspect, texts.ids, written, looks, uniform):
                    row = revision.row
                    runs[row] = runs[row].with_revision(revision)
                    ids[row] = revision.ids
                    batch.report_frames(row, runs[row], slice(-3, -1))
            except FunctionError as error:
                raise error.during(f"in the second look after step {batch.drafts[0].steps}") from error.__cause__
        for row, was_read in enumerate(written.any(-1).tolist()):
            runs[row] = runs[row].concluded(looked=bool(looks) and has_time and was_read)
            batch.report_frames(row, runs[row], slice(-1, None))

        # To choose among candidates, the denoiser reads each finished text once more, without steering or guidance.
        if batch.request.candidates == 1 or batch.request.reward or batch.by_mbr_alone or not texts.free.any():
            return list(runs), [None] * len(runs)
        plain = replace(look, rules=replace(rules, steer=None, guidance=None))
        rows = torch.arange(len(ids), device=ids.device)
        return list(runs), read(plain.predict, rows, ids, texts.free).surprisal.sum(-1).tolist()

    def _notes(self, batch: Batch, draft: Draft, recording: Recording) -> list[str]:
        notes = []
        asked = batch.request.steps
        if draft.steps < asked != self.defaults.steps:
            notes.append(f"This text has a use for only {draft.steps} of the {asked} steps.")
        for word in recording.words:
            if word.positions and folded(word.token) in draft.job.outline.avoided:
                notes.append(f"The model spelled {shown(str(word.token))} in pieces, and found no other word for it.")
        return notes

    # Looking at the forward process.

    def corrupt(self, text: str, noise: str, seed: int) -> Corruption:
        self.check_pieces(sentence_tokens(text, limit=self.max_tokens))
        return super().corrupt(text, noise, seed)

    def guess(self, run: Corruption) -> list[Frame]:
        return [frame for some in frames_to_guess(self.model, run) for frame in piece_guesses(self.model, run, some)]

    # Estimating the work.

    def cost(self, outline: Outline, request: Request) -> float:
        # 1. Count the pieces that are masked, and all that a pass reads.
        given = self._count_pieces(_given_words(outline))
        if outline.source:
            masked = len(outline.source) * outline.strength
        elif outline.length:
            masked = outline.length - len(outline.words)
        else:
            masked = max(1, outline.gaps) * _USUAL_GAP + list(outline.unplaced).count(None)
        text = given if outline.source else given + masked
        predicted = text if outline.goal or callable(request.order) else masked

        # 2. Count the passes of one run.
        how = self.reversal(request)
        spare = how.sampler.spare_steps
        steps = request.steps if spare is None else min(request.steps, masked + spare)
        readings = _USUAL_READINGS * bool(how.settings.looks) + (request.candidates > 1)
        passes = steps + readings * min(PASSES, masked)
        one_run = passes * text * _PIECE_SECONDS + steps * predicted * _LOGITS_SECONDS

        # 3. Add the passes that lay the text out.
        has_blanks = not outline.goal and (None in outline.unplaced or bool(outline.words))
        sizing = bool(outline.gaps) + has_blanks * len(sizes_to_try(self.alphabet.pieces, _given_words(outline)))
        laying_out = (self.passes_before(outline, request) + sizing) * text * _PIECE_SECONDS
        runs = request.n * (request.candidates + bool(request.compare and outline.goal))
        return float(runs * one_run + laying_out + (steps + readings) * _PASS_SECONDS)

    def runs_at_once(self, request: Request) -> int:
        return super().runs_at_once(request) if self.model.device.type == "cpu" else _GPU_RUNS
