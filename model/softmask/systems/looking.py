"""The end of an adapter's run: its second look, its bans, and the frames that show them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

import torch
from torch import Tensor

from softmask.base.devices import send
from softmask.core.second_look import EXTRA_LOOKS, Revision, second_look
from softmask.diffusion.denoisers.masked_lm import MaskedLM, PiecePrompt
from softmask.diffusion.piece_reading import PieceReader
from softmask.diffusion.piece_recording import PieceRecording, revised
from softmask.diffusion.spelling import LETTERS, Sort
from softmask.diffusion.wording import spelled
from softmask.steering.on_pieces import PieceGuide
from softmask.text.bans import Bans
from softmask.text.pieces import Pieces


@dataclass(frozen=True)
class Unwanted:
    """Words that a run may not write. It never draws the `pieces`, and takes back whatever else is `listed`."""

    listed: Bans
    pieces: Tensor


def unwanted(entries: tuple[str, ...], pieces: Pieces, device: torch.device) -> Unwanted:
    """Return the bans of a list. A piece in lower case without a space is left free, since it mostly ends a word."""
    listed = Bans(entries)
    banned = [piece for piece, text in enumerate(pieces.spellings) if not text[:1].islower() and text.strip() in listed]
    return Unwanted(listed, torch.tensor(banned, dtype=torch.long, device=device))


def reserved_times(looks: int) -> int:
    """Return how many of the last times are kept for the second look. Each word that it changes takes two."""
    return 2 * (looks + EXTRA_LOOKS)


@dataclass(frozen=True)
class Look:
    """What the second look of one batch works with. `taboo` has a piece that each position may not hold."""

    denoiser: MaskedLM
    reader: PieceReader
    prompt: PiecePrompt
    barred: Tensor
    unwanted: Unwanted
    guide: PieceGuide | None
    taboo: Tensor | None

    def predict(self, rows: Tensor, ids: Tensor, masked: Tensor) -> Tensor:
        """Return the logits at the masked positions, under the same rules as the run's own steps."""
        logits = self.reader.logits(self.prompt.rows(rows), ids, masked)
        if self.guide:
            logits = self.guide.under_masks(logits, rows, ids, masked)
        if self.taboo is not None:
            logits = logits.scatter(-1, self.taboo[rows][masked][:, None], -torch.inf)
        return logits.index_fill_(-1, self.barred, -torch.inf).index_fill_(-1, self.unwanted.pieces, -torch.inf)

    def inspect(self, rows: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return the number of the word that each position belongs to, and whether it is part of a banned one."""
        prompt = self.prompt.rows(rows)
        text = self.denoiser.showing(prompt, ids, prompt.valid).clamp_min(0)  # (batch, piece)
        sorts = self.denoiser.spelling.sorts[text]
        goes_on = (sorts & (Sort.BARE | Sort.NOT)).bool() & (sorts.roll(1, -1) & LETTERS).bool()
        word = (~goes_on).cumsum(-1).gather(1, prompt.places)

        banned = torch.zeros(text.shape, dtype=torch.bool)
        for row, pieces in enumerate(text.tolist()):
            spellings = [self.denoiser.pieces.spellings[piece] for piece in pieces]
            for found in self.unwanted.listed.found_in("".join(spellings)):
                for at, end in enumerate(accumulate(map(len, spellings))):
                    banned[row, at] |= found.start < end < found.stop + len(spellings[at])
        return word, send(banned, ids.device).gather(1, prompt.places)

    def revisions(self, ids: Tensor, free: Tensor, looks: int, uniform: Tensor) -> Iterator[Revision]:
        """Yield each change that the second look keeps."""
        return second_look(self.predict, self.inspect, ids, free, looks, uniform)


def with_revision(recording: PieceRecording, revision: Revision) -> PieceRecording:
    """Return a recording with two more frames: a word is taken back, and it is written again."""
    before = recording.moments[-1]
    taken_back, anew = revised(before, revision)
    holes = revision.taken_back.nonzero()[:, 0].tolist()
    old = spelled(recording.pieces, before.ids.tolist(), holes)
    new = spelled(recording.pieces, anew.ids.tolist(), holes)
    number = len(recording.times)
    if revision.banned:
        notes = [
            "Second look: a word that is unfit for a class is taken back.",
            f"Second look: “{new}” takes its place.",
        ]
    else:
        notes = [
            f"Second look: “{old}” fits badly, and is taken back.",
            f"Second look: “{new}” fits better than “{old}”.",
        ]
    t = recording.times[-1]
    return replace(
        recording,
        times=[*recording.times, t - 1, t - 2],
        moments=[*recording.moments, taken_back, anew],
        notes={**recording.notes, number: notes[0], number + 1: notes[1]},
    )


def concluded(recording: PieceRecording, looked: bool) -> PieceRecording:
    """Return a recording whose last frame stands at t = 0, and says so if the second look changed nothing."""
    unchanged = {len(recording.times) - 1: "Second look: every word stays."} if looked else {}
    return replace(recording, times=[*recording.times[:-1], 0], notes=recording.notes or unchanged)
