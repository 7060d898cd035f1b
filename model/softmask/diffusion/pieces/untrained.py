"""A pretrained masked LM as a hard-mask diffusion model, with no training.

Such a model was taught to guess the pieces under some masks, and that is all that the sampler of MDLM and LLaDA asks
of a denoiser. It mostly saw texts with few masks, though, so it fills blanks better than it writes from nothing.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from softmask.core.masked_lm import Adapter, MaskedLM, Reading
from softmask.core.schedule import Schedule
from softmask.diffusion.model import Diffusion
from softmask.diffusion.pieces.alphabet import Lexicon, PieceAlphabet
from softmask.text.importance import surprisals_of
from softmask.text.pieces import Pieces

# The latents' axes are found from about this many embeddings. All of them would take seconds.
_EMBEDDINGS_FOR_AXES = 2000


class UntrainedMaskedLM(MaskedLM):
    """A base whose adapter is all zeros. Under hard masks, its logits are the base's own."""

    def read(self, latents: Tensor, signal: Tensor) -> Reading:
        """Read pure noise as exactly the mask token, and a clean latent as exactly its piece."""
        between = super().read(latents, signal)
        nearest = functional.linear(latents, self.latents).argmax(-1)  # (...)
        to_piece = self.table[nearest] - self.table[self.mask]  # (..., width)
        signal = signal[..., None]
        return between._replace(shift=torch.where(signal == 1, to_piece, between.shift * (signal > 0)))


def untrained_diffusion(
    name: str, base: Any, pieces: Pieces, lexicon: Lexicon, most_pieces: int, precision: torch.dtype
) -> Diffusion:
    """Return the pretrained `base`, which reads up to `most_pieces` pieces, as a diffusion model."""
    alphabet = PieceAlphabet(pieces, lexicon, most_pieces)
    surprisal = surprisals_of(alphabet.vocabulary.counted_as, lexicon.piece_counts)
    denoiser = UntrainedMaskedLM(base, pieces.mask, surprisal, Adapter(name, checksum="", rank=1), precision)
    denoiser.find_axes(stride=1 + len(surprisal) // _EMBEDDINGS_FOR_AXES)
    return Diffusion(denoiser, alphabet, lexicon.piece_counts, Schedule()).eval().requires_grad_(False)
