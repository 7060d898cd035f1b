"""The masked-diffusion bound on a text's log-probability, as in MDLM (Sahoo et al., 2024) and LLaDA (Nie et al., 2025).

For a text of n positions, draw a number k from 1 to n, and mask k positions at random. Then

    log p(text | n)  ≥  E[ n/k · Σ log p(true word | the positions that show) ],

where the sum is over the masks. The two sides are equal if the denoiser is exact.
"""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch

from softmask.diffusion.hard_masks import logs_of, logs_under_masks
from softmask.diffusion.model import Diffusion
from softmask.diffusion.pieces.alphabet import PieceAlphabet
from softmask.support.errors import InputError
from softmask.text.pieces import normal_text
from softmask.text.spacing import detokenize
from softmask.text.tokens import readable

# The usual number of masks that a text is read under.
DRAWS = 32


def ids_of(model: Diffusion, tokens: Sequence[str]) -> list[int]:
    """Return the ids of all of a text's words, or of all its pieces."""
    if isinstance(model.alphabet, PieceAlphabet):
        pieces = model.alphabet.pieces
        ids = pieces.split(normal_text(readable(detokenize(tokens)))).ids
        if not 0 < len(ids) <= (most := model.alphabet.most_pieces - 2):
            raise InputError(f"The model reads this text as {len(ids):,} pieces, and it takes from 1 to {most:,}.")
        return ids
    return model.vocabulary.read(tokens)


def draw_masks(length: int, draws: int, seed: int) -> list[list[int]]:
    """Return the masked positions of each draw. They depend on nothing but the arguments.

    Each draw alone is uniform. Together they cover every k and every position evenly, which makes their mean steadier.
    """
    random = np.random.default_rng([seed, length])
    counts = 1 + ((np.arange(draws) + random.random()) * length / draws).astype(int)

    # Each draw masks the positions that were masked least often so far, and chance breaks the ties.
    masks = []
    times_masked = np.zeros(length)
    for count in counts:
        masked = np.argsort(times_masked + random.random(length))[:count]
        times_masked[masked] += 1
        masks.append(sorted(masked.tolist()))
    return masks


@torch.inference_mode()
def likelihood_bound(model: Diffusion, ids: Sequence[int], draws: int, seed: int) -> float:
    """Estimate the bound for the text `ids`, in nats, from some `draws` of masks."""
    masks = draw_masks(len(ids), draws, seed)
    rows = [[None if at in masked else own for at, own in enumerate(ids)] for masked in map(set, masks)]
    estimates = []
    for masked, logs in zip(masks, logs_under_masks(model, rows, seed), strict=True):
        true = logs_of(model, logs, [ids[at] for at in masked])  # (mask)
        estimates.append(len(ids) * float(true.mean()))
    return fmean(estimates)
