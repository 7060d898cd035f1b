"""Steering knows whole words, and an adapter writes pieces. Under steering, each position is one word of one piece."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from softmask.base.devices import send
from softmask.controls.goal import Goal
from softmask.diffusion.denoisers.denoiser import Prediction
from softmask.diffusion.denoisers.masked_lm import PiecePrompt
from softmask.diffusion.spelling import Sort
from softmask.steering.guidance import Guide
from softmask.steering.networks import Steering
from softmask.steering.ratio import Conditioned
from softmask.text.pieces import Pieces
from softmask.text.vocabulary import UNKNOWN, Vocabulary

# A word that no piece spells, or that another word was given in place of, is this many nats less likely.
_IMPOSSIBLE = 1e4


class Translation(nn.Module):
    """`word_of` (pieces) has the word that each piece spells, and `UNKNOWN` for all others."""

    def __init__(self, pieces: Pieces, sorts: Tensor, words: Vocabulary) -> None:
        super().__init__()
        spelled = [spelling.strip() for spelling in pieces.spellings]
        for piece, sort in enumerate(sorts.tolist()):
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


class PieceGuide:
    """A `Guide` for a run on pieces, whose prompt has a position for every word."""

    def __init__(
        self,
        steering: Steering,
        translation: Translation,
        prompt: PiecePrompt,
        goals: Sequence[Goal],
        mode: str,
        fluency: float,
    ) -> None:
        self.guide = Guide(steering, prompt, goals, mode, fluency)
        self._translation = translation
        self._features = steering.classifier.features
        self._prompt = prompt
        self._steers = mode != "none"
        self._strength = min(1, 1 / fluency)

        # A given word is known by its spelling, whatever its pieces.
        given_words = torch.zeros(prompt.ids.shape, dtype=torch.long)
        for row, plan in enumerate(prompt.blueprints):
            given_words[row, : len(plan.slots)] = torch.tensor(
                steering.vocabulary.read(word or "" for word in plan.slots)
            )
        self._given_words = send(given_words, prompt.ids.device)

    def __call__(self, prediction: Prediction, signal: Tensor) -> Tensor:
        """Return the steered logits of the pieces."""
        plain = self._translation.word_logits(prediction.logits)  # (batch, position, words)
        certain = torch.full_like(plain, -_IMPOSSIBLE).scatter(-1, self._given_words[..., None], 0)
        plain = torch.where(self._prompt.given[..., None], certain, plain)
        steered = self.guide(Prediction(plain, prediction.state), signal)
        return self._translation.shifted(prediction.logits, steered - plain) if self._steers else prediction.logits

    def shown(self, rows: Tensor, ids: Tensor, masked: Tensor) -> Tensor:
        """Return the features (row, position, width) of the words that some rows hold, and 0 under a mask."""
        words = torch.where(self._prompt.given[rows], self._given_words[rows], self._translation.word_of[ids])
        return self._features[words] * ~masked[..., None]

    def under_masks(self, logits: Tensor, rows: Tensor, ids: Tensor, masked: Tensor) -> Tensor:
        """Steer the `logits` (masked, pieces) of a second look. Only the prior can, since it keeps nothing of a run."""
        prior = self.guide.prior
        if not isinstance(prior, Conditioned):
            return logits
        shift = prior.shift(self.shown(rows, ids, masked), rows)[masked]
        return self._translation.shifted(logits, self._strength * shift)
