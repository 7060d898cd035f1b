"""Steering knows whole words, and an adapter writes pieces. Under steering, each position is one word of one piece."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from softmask.controls.goal import Goal
from softmask.core.denoiser import Prediction, Texts
from softmask.diffusion.pieces.alphabet import PieceAlphabet
from softmask.diffusion.pieces.spelling import Sort
from softmask.steering.guide import Guide
from softmask.steering.networks import Steering
from softmask.steering.ratio import Conditioned
from softmask.text.vocabulary import UNKNOWN, Vocabulary

# A word that no piece spells, or that another word was given in place of, is this many nats less likely.
_IMPOSSIBLE = 1e4


class Translation(nn.Module):
    """`word_of` (pieces) has the word that each piece spells, and `UNKNOWN` for all others."""

    def __init__(self, alphabet: PieceAlphabet, words: Vocabulary) -> None:
        super().__init__()
        spelled = [spelling.strip() for spelling in alphabet.pieces.spellings]
        for piece, sort in enumerate(alphabet.spelling.sorts.tolist()):
            if sort & Sort.STEM:  # The base splits don|'t, and steering do|n't.
                spelled[piece] = spelled[piece][:-1]
            elif sort & Sort.NOT:
                spelled[piece] = "n't"
        self.word_of = nn.Buffer(torch.tensor(words.encode(spelled)), persistent=False)
        self._count = len(words)

    def word_logits(self, logits: Tensor) -> Tensor:
        """Return the logits (..., words): each word has that of its likeliest spelling."""
        empty = logits.new_full((*logits.shape[:-1], self._count), -_IMPOSSIBLE)
        found = empty.scatter_reduce(-1, self.word_of.expand_as(logits), logits, "amax")
        found[..., UNKNOWN] = -_IMPOSSIBLE
        return found

    def shifted(self, logits: Tensor, shift: Tensor) -> Tensor:
        """Add to the logits of the pieces the `shift` (..., words) of their words. Other pieces are ruled out."""
        shift = shift.clone()
        shift[..., UNKNOWN] = -_IMPOSSIBLE
        return logits + shift.gather(-1, self.word_of.expand_as(logits))


class PieceGuide(Guide):
    """A `Guide` for a run on pieces that has one position for every word.

    `given_words` (batch, position) has the given ones as the steering knows them.
    """

    def __init__(
        self,
        steering: Steering,
        texts: Texts,
        goals: Sequence[Goal],
        mode: str,
        fluency: float,
        translation: Translation,
        given_words: Tensor,
    ) -> None:
        super().__init__(steering, texts, goals, mode, fluency)
        self._translation = translation
        self._given_words = given_words
        self._steers = mode != "none"

    def __call__(self, prediction: Prediction, signal: Tensor) -> Tensor:
        """Return the steered logits of the pieces."""
        plain = self._translation.word_logits(prediction.logits)  # (batch, position, words)
        certain = torch.full_like(plain, -_IMPOSSIBLE).scatter(-1, self._given_words[..., None], 0)
        plain = torch.where(self._texts.given[..., None], certain, plain)
        steered = super().__call__(Prediction(plain, prediction.state), signal)
        return self._translation.shifted(prediction.logits, steered - plain) if self._steers else prediction.logits

    def under_masks(self, logits: Tensor, rows: Tensor, ids: Tensor, masked: Tensor) -> Tensor:
        """Steer the `logits` (masked, pieces) of a second look. Only the prior can, since it keeps nothing of a run."""
        if not isinstance(self._prior, Conditioned):
            return logits
        words = torch.where(self._texts.given[rows], self._given_words[rows], self._translation.word_of[ids])
        shown = self._classifier.features[words] * ~masked[..., None]  # (row, position, width)
        shift = self._prior.shift(shown, rows)[masked]
        return self._translation.shifted(logits, self._prior_weight * shift)
