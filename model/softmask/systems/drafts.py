"""From a job to what an adapter's run starts from: its pieces, its steps and, for a rewrite, its noised words."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

from softmask.base.devices import send
from softmask.controls.control import Outline
from softmask.diffusion.blueprint import Blueprint, blueprint
from softmask.diffusion.denoisers.masked_lm import MaskedLM
from softmask.diffusion.piece_reading import PieceReader
from softmask.diffusion.rewriting import Rewrite
from softmask.diffusion.samplers.run import READABLE, Start
from softmask.diffusion.spelling import Sort
from softmask.systems.system import Job
from softmask.text.pieces import Pieces
from softmask.text.tokens import Slots, lookup_form
from softmask.text.vocabulary import UNKNOWN

# A blank is tried as a word of these many pieces, and as long as any given word, up to the longest.
_USUAL_SIZES = (1, 2, 3)
_LONGEST_WORD = 6
# In a longer row of blanks, each is one piece.
_LONGEST_ROW = 3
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


def sizes_to_try(pieces: Pieces, slots: Slots) -> list[int]:
    """Return the numbers of pieces that a blank among these slots may have. It may repeat a long word of theirs."""
    given = {len(pieces.of(word)) for word in filter(None, slots)}
    return sorted({*_USUAL_SIZES, *(size for size in given if size <= _LONGEST_WORD)})


def blank_sizes(reader: PieceReader, pieces: Pieces, outline: Outline) -> dict[int, int]:
    """Return for each lone blank the number of pieces at which its likeliest word is likeliest."""
    blanks = lone_blanks(outline)
    sizes = sizes_to_try(pieces, outline.slots)
    layout = partial(blueprint, pieces, outline.slots, loose=outline.loose, breaks=outline.breaks)
    logs = reader.likeliest_words([layout(sizes=dict.fromkeys(blanks, size)) for size in sizes])  # (size, slot)
    return {at: sizes[logs[:, at].argmax()] for at in blanks}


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
