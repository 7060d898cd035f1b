"""Putting a diffusion model together on a pretrained base."""

from typing import Any

import torch

from softmask.core.masked_lm import Adapter, MaskedLM
from softmask.core.schedule import Schedule
from softmask.diffusion.model import Diffusion
from softmask.diffusion.pieces.alphabet import Lexicon, PieceAlphabet
from softmask.text.importance import surprisals_of
from softmask.text.pieces import Pieces


def adapted_diffusion(
    base: Any, pieces: Pieces, lexicon: Lexicon, shape: Adapter, schedule: Schedule, precision: torch.dtype
) -> Diffusion:
    """Return a model on a pretrained `base`, with an adapter that changes nothing yet."""
    alphabet = PieceAlphabet(pieces, lexicon, base.config.max_position_embeddings)
    surprisal = surprisals_of(alphabet.vocabulary.counted_as, lexicon.piece_counts)
    denoiser = MaskedLM(base, pieces.mask, surprisal, shape, precision)
    return Diffusion(denoiser, alphabet, lexicon.piece_counts, schedule)
