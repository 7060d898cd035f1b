"""From a job to what an adapter's run starts from: its pieces, its steps and, for a rewrite, its noised words."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import send
from softmask.controls.control import Outline
from softmask.diffusion.blueprint import Blueprint
from softmask.diffusion.denoisers.masked_lm import MaskedLM
from softmask.diffusion.piece_reading import PieceReader
from softmask.diffusion.rewriting import Rewrite
from softmask.diffusion.samplers.run import READABLE, Start
from softmask.diffusion.spelling import Sort
from softmask.systems.system import Job
from softmask.text.retyping import Layout
from softmask.text.tokens import Slots, lookup_form
from softmask.text.vocabulary import UNKNOWN

# A blank is a word of up to this many pieces, unless it stands in a longer row of blanks than this.
_LONGEST_WORD = 5
_LONGEST_ROW = 3
# Its number of pieces is drawn at this temperature.
_BLANK_TEMPERATURE = 0.5
# A word with more signal than this was not touched by a rewrite's noise.
_CLEAN = 0.98


class Draft(NamedTuple):
    """A job with the layout of its pieces, and the number of steps that it takes."""

    job: Job
    plan: Blueprint
    steps: int
    rewrite: Rewrite | None = None


def lone_blanks(outline: Outline) -> list[int]:
    """Return the blanks whose words the model can foresee well enough to tell their number of pieces."""
    if not outline.words or outline.goal or outline.source:
        return []
    slots = outline.slots
    rows = (list(row) for is_given, row in groupby(range(len(slots)), lambda at: bool(slots[at])) if not is_given)
    return [at for row in rows if len(row) <= _LONGEST_ROW for at in row if at not in outline.loose]


def blank_logs(reader: PieceReader, outline: Outline) -> dict[int, np.ndarray]:
    """Return log p of each number of pieces for each lone blank. It takes one pass."""
    blanks = lone_blanks(outline)
    if not (blanks and reader.counts_gaps):
        return dict.fromkeys(blanks, np.zeros(1))
    return reader.sizes(Layout(outline.slots, outline.breaks), blanks=blanks)


def blank_sizes(logs: dict[int, np.ndarray], random: np.random.Generator) -> dict[int, int]:
    """Draw each blank's number of pieces."""
    scores = {at: own[:_LONGEST_WORD] / _BLANK_TEMPERATURE for at, own in logs.items()}
    return {at: 1 + int(np.argmax(own + random.gumbel(size=len(own)))) for at, own in scores.items()}


def rewritten_slots(denoiser: MaskedLM, rewrite: Rewrite, banned: Sequence[int]) -> Slots:
    """Return a rewrite's words, with None for each that the run may change.

    A word that still shows is given if the noise hasn't touched it, or if one position couldn't write it again.
    """
    signals = [position.signal for position in rewrite.frames[-1].positions]
    forms = [*map(lookup_form, rewrite.tokens)]
    given = []
    for at, piece in enumerate(denoiser.vocabulary.encode(forms)):
        negations = [other for other in (at, at + 1) if other < len(forms) and forms[other] == "n't"]
        if negations:  # The two halves of "don't" are other pieces than words, so they stay or go together.
            given.append(max(signals[max(0, negations[0] - 1) : negations[0] + 1]) >= READABLE)
            continue
        is_writable = denoiser.spelling.is_of(piece, Sort.WORD | Sort.MARK | Sort.CLITIC) and piece not in banned
        given.append(signals[at] > _CLEAN or (signals[at] >= READABLE and not is_writable))
    return [word if is_given else None for word, is_given in zip(rewrite.tokens, given, strict=True)]


def masked_count(plan: Blueprint, rewrite: Rewrite | None) -> int:
    """Return how many positions are masked when the run starts."""
    free = [position.slot for position in plan.positions if plan.slots[position.slot] is None]
    return sum(rewrite.frames[-1].positions[slot].masked for slot in free) if rewrite else len(free)


def start_of(denoiser: MaskedLM, drafts: Sequence[Draft], device: torch.device) -> tuple[Start, torch.Tensor]:
    """Return where some rewrites of one strength start, and a piece that each position may not hold.

    The most important masked word of each must change, so that a rewrite never gives its text back.
    """
    ids = []
    buckets = []
    taboo = []
    for _, plan, _, rewrite in drafts:
        assert rewrite
        slots = [position.slot for position in plan.positions]
        own = [denoiser.pieces.of(rewrite.tokens[slot])[0] for slot in slots]
        masked = [at for at, slot in enumerate(slots) if rewrite.frames[-1].positions[slot].masked]
        rarest = max(masked, key=lambda at: float(denoiser.network.surprisal[own[at]]), default=None)
        ids.append(torch.tensor(own))
        buckets.append(torch.tensor([rewrite.buckets[slot] for slot in slots]))
        taboo.append(torch.tensor([piece if at == rarest else UNKNOWN for at, piece in enumerate(own)]))
    first_ids, first_buckets, taboos = (
        send(pad_sequence(part, batch_first=True), device) for part in (ids, buckets, taboo)
    )
    assert drafts[0].rewrite
    return Start(first_ids, first_buckets, drafts[0].rewrite.frames[-1].t), taboos
