"""Steering a model that writes pieces, with networks that know only whole words.

Under steering, each position holds one word that is spelled with one piece.
"""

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
    """A translation between a base's pieces and the steering's words.

    `word_of` (pieces) has the word that each piece spells, or `UNKNOWN` if it spells none.
    """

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
        """Return the logits (..., words) that give each word the logit of the likeliest piece that spells it."""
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
    """A `Guide` for a run on pieces, which has one position for every word.

    `given_words` (batch, position) has the ids of the given words in the steering's vocabulary.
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
        # 1. Turn the logits of the pieces into logits of words. A given word is certain.
        unsteered = self._translation.word_logits(prediction.logits)  # (batch, position, words)
        certain = torch.full_like(unsteered, -_IMPOSSIBLE).scatter(-1, self._given_words[..., None], 0)
        unsteered = torch.where(self._texts.given[..., None], certain, unsteered)

        # 2. Steer the words, and move each piece as far as its word moved.
        steered = super().__call__(Prediction(unsteered, prediction.state), signal)
        if not self._steers:
            return prediction.logits
        return self._translation.shifted(prediction.logits, steered - unsteered)

    def under_masks(self, logits: Tensor, rows: Tensor, ids: Tensor, masked: Tensor) -> Tensor:
        """Return the steered `logits` (masked, pieces) of a second look at the texts `ids`.

        Only the prior steers here. The gradient can't, since it carries its momentum from one step to the next.
        """
        if not isinstance(self._prior, Conditioned):
            return logits
        words = torch.where(self._texts.given[rows], self._given_words[rows], self._translation.word_of[ids])
        shown = self._classifier.features[words] * ~masked[..., None]  # (row, position, width)
        shift = self._prior.shift(shown, rows)[masked]
        return self._translation.shifted(logits, self._prior_weight * shift)
