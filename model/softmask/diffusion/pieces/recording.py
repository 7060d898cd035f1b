"""Keeping a run on pieces, as frames with one position for each word."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from softmask.diffusion.pieces.alphabet import PieceAlphabet
from softmask.diffusion.pieces.second_look import Revision
from softmask.diffusion.pieces.spelling import Sort
from softmask.diffusion.pieces.wording import spelled, words_of
from softmask.diffusion.recording import Moment, Recording, Word, described
from softmask.samples.sample import CLEAR_SIGNAL, Candidate, ranked
from softmask.text.spacing import detokenize


def _revised(before: Moment[np.ndarray], holes: np.ndarray, revision: Revision) -> Moment[np.ndarray]:
    """Return a moment with what a second look wrote into the `holes`."""
    ids = revision.ids[revision.taken_back]
    news = described(ids, revision.probabilities) | {"ids": ids, "probabilities": revision.probabilities}
    news |= {"overruled": torch.tensor(revision.banned), "added": torch.tensor(0.0)}
    parts = {}
    for name, new in news.items():
        if (old := getattr(before, name)) is not None:
            parts[name] = old.copy()
            parts[name][holes] = new.cpu().numpy()
    return before._replace(**parts)


@dataclass(frozen=True, eq=False)
class PieceRecording(Recording):
    """The frames of a run whose words may have several pieces. `rank` gives the words of a text their buckets.

    Until the run is `finished`, a masked piece of a gap is shown as a word of its own.
    """

    alphabet: PieceAlphabet = field(repr=False)
    rank: Callable[[Sequence[str]], list[int]] = field(repr=False, kw_only=True)

    @cached_property
    def words(self) -> list[Word]:
        pieces = self.alphabet.pieces
        if not self.moments:
            count = len(self.plan.positions)
            return words_of(pieces, self.plan, [0] * count, [True] * count)
        last = self.moments[-1]
        hidden = None if self.finished else (last.signal < CLEAR_SIGNAL).tolist()
        return words_of(pieces, self.plan, last.ids.tolist(), hidden)

    def _held(self, word: Word, ids: list[int]) -> str:
        last_ids = self.moments[-1].ids
        if all(ids[position] == last_ids[position] for position in word.positions):
            return word.token
        return spelled(self.alphabet.pieces, ids, word.positions)

    def _buckets(self, held: Sequence[str], moment: Moment[np.ndarray]) -> list[int]:
        return self.rank(held)

    def _candidates(self, held: Candidate, position: int, moment: Moment[np.ndarray]) -> tuple[Candidate, ...]:
        """Return the candidates for a word's first piece. The piece that it holds stands for the whole word."""
        pairs = zip(moment.top_ids[position].tolist(), moment.top_probabilities[position].tolist(), strict=True)
        return ranked(
            held if piece == moment.ids[position] else Candidate(self._shown(piece), chance)
            for piece, chance in pairs
            if chance > 0
        )

    def _shown(self, piece: int) -> str:
        """Return a piece as a candidate. One that would go on with the word before it starts with a hyphen."""
        pieces = self.alphabet.pieces
        spelling = pieces.spellings[piece]
        # The base splits don|'t, and people see do|n't.
        if self.alphabet.spelling.is_of(piece, Sort.STEM):
            return spelling.strip()[:-1]
        if self.alphabet.spelling.is_of(piece, Sort.NOT):
            return "n't"
        return f"-{spelling}" if spelling[:1].islower() else spelled(pieces, [piece], [0])

    def with_revision(self, revision: Revision) -> "PieceRecording":
        """Return the recording with two more frames: a word is taken back, and it is written again."""
        before = self.moments[-1]
        holes = revision.taken_back[: len(before.ids)].cpu().numpy()
        anew = _revised(before, holes, revision)
        # Under the mask lies what the model is about to draw, as at any other step.
        taken_back = anew._replace(signal=np.where(holes, 0, before.signal).astype(np.float32))

        t = self.times[-1]
        revised = replace(self, times=[*self.times, t - 1, t - 2], moments=[*self.moments, taken_back, anew])

        # A note names whole words, as the frames show them, even where only one of their pieces was taken back.
        changed = [number for number, word in enumerate(revised.words) if holes[list(word.positions)].any()]
        old = detokenize([str(revised[-3].positions[number].word) for number in changed])
        new = detokenize([str(revised[-1].positions[number].word) for number in changed])
        notes = [
            f"the model rereads its text. “{old}” fits badly, and is taken back",
            f"“{new}” fits better than “{old}”",
        ]
        if revision.banned:
            notes = [f"{self.banned} is taken back", f"“{new}” takes its place"]
        numbered = {len(self) + at: f"Second look: {note}." for at, note in enumerate(notes)}
        return replace(revised, notes={**self.notes, **numbered})

    def concluded(self, looked: bool) -> "PieceRecording":
        """Return the recording with its last frame at t = 0. That says so if a second look changed nothing."""
        unchanged = {len(self) - 1: "Second look: the model rereads its text, and every word stays."} if looked else {}
        return replace(self, times=[*self.times[:-1], 0], notes=self.notes or unchanged)
