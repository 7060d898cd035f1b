"""What any denoiser predicts for a text in which some positions are pure noise, and all the others are clean."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from softmask.core.denoiser import Texts
from softmask.core.schedule import corrupt
from softmask.diffusion.model import Diffusion
from softmask.diffusion.pieces.alphabet import PieceAlphabet
from softmask.support.devices import send
from softmask.support.passes import one_pass
from softmask.text.vocabulary import UNKNOWN

# The ids of a text's words or pieces, with None for each mask.
Masked = Sequence[int | None]


def _texts(model: Diffusion, rows: Sequence[Masked]) -> Texts:
    """Return some rows as a batch, in which every position but the masks is given."""
    alphabet = model.alphabet
    ids = alphabet.padded([[own or 0 for own in row] for row in rows])
    given = alphabet.padded([[own is not None for own in row] for row in rows], dtype=torch.bool)
    plans = [alphabet.lay_out([None] * len(row)) for row in rows]
    if not isinstance(alphabet, PieceAlphabet):
        return replace(alphabet.texts(plans), ids=ids, given=given)

    # A base reads the text between its start token and its end token.
    empty = alphabet.texts(plans)
    pieces = empty.pieces.clone()
    pieces[:, 1:-1] = torch.where(given, ids, pieces[:, 1:-1])
    return replace(empty, ids=ids, given=given, pieces=pieces)


def logs_under_masks(model: Diffusion, rows: Sequence[Masked], seed: int = 0) -> Iterator[Tensor]:
    """Yield for each row log p (mask, vocabulary) at its masks. The `seed` fixes the noise that stands for a mask."""
    longest = max(map(len, rows))
    latent = model.denoiser.embeddings().shape[1]
    noise = torch.from_numpy(np.random.default_rng(seed).standard_normal((longest, latent), np.float32))
    size = max(1, model.tokens_a_pass // longest)
    for start in range(0, len(rows), size):
        texts = _texts(model, rows[start : start + size])
        signal = texts.given.float()  # (row, position)
        latents = corrupt(model.denoiser.embed(texts.ids), signal, send(noise[: signal.shape[1]], model.device))
        time = torch.ones_like(signal[:, 0])
        logits = one_pass(model.denoiser, latents, time, signal, texts, tokens=texts.tokens).logits
        yield from logits[texts.free].log_softmax(-1).split(texts.free.sum(-1).tolist())


def logs_of(model: Diffusion, logs: Tensor, ids: Sequence[int]) -> Tensor:
    """Pick from `logs` (mask, vocabulary) the log-probability of each mask's true id: (mask).

    A word that a small model doesn't know is scored as an average word of the rarer half of its vocabulary.
    """
    true = send(torch.tensor(ids), logs.device)
    picked = logs.gather(-1, true[:, None])[:, 0]
    if isinstance(model.alphabet, PieceAlphabet):
        return picked
    rare = logs[:, logs.shape[1] // 2 :]
    return torch.where(true == UNKNOWN, rare.logsumexp(-1) - np.log(rare.shape[1]), picked)
