"""How important a word is (Eq. 6 to 8), and the bucket that follows from that.

A word is important if it is typical of its text (tf-idf) and rare in the language (entropy). Tensors are
(batch, position) unless a comment says otherwise, and `valid` is false where a short text is padded.
"""

import math

import torch
from torch import Tensor


def inverse_document_frequency(holders: Tensor, texts: int) -> Tensor:
    """Return ln(N / (1 + n)), or 0 if that is negative. N counts all `texts`, and n the `holders` of a word."""
    return (texts / (1 + holders)).log().clamp_min(0)


def surprisal(frequency: Tensor) -> Tensor:
    """Return −ln p for words that make up the share p of a corpus. It is what this project uses for Eq. 7."""
    return -frequency.log()


def printed_entropy(frequency: Tensor) -> Tensor:
    """Return −p·ln p, which is Eq. 7 as the paper prints it.

    It makes common words the important ones, against the paper's own Figure 1, so it is not the default.
    """
    return frequency * surprisal(frequency)


ENTROPIES = {"surprisal": surprisal, "printed": printed_entropy}


def tfidf(ids: Tensor, valid: Tensor, idf: Tensor) -> Tensor:
    """Return Eq. 6: each word's share of its text, times its entry in the table `idf` (vocabulary)."""
    is_same = ids[:, :, None] == ids[:, None, :]  # (batch, position, position)
    repeats = (is_same & valid[:, None, :]).sum(-1)
    lengths = valid.sum(-1, keepdim=True)  # (batch, 1)
    return repeats * idf[ids] * valid / lengths


def shares(values: Tensor) -> Tensor:
    """Return each value divided by the sum of its text. Eq. 8 adds two such shares. A sum of 0 gives zeros."""
    total = values.sum(-1, keepdim=True)  # (batch, 1)
    return values / total.clamp_min(torch.finfo(values.dtype).tiny)


def ranks(scores: Tensor, valid: Tensor) -> Tensor:
    """Return each position's rank, where 0 has the highest score. Ties go by position, and padding comes last."""
    scores = scores.masked_fill(~valid, -math.inf)
    from_highest = scores.argsort(dim=-1, descending=True, stable=True)
    return from_highest.argsort(dim=-1)


def bucket_by_rank(scores: Tensor, valid: Tensor, buckets: int | Tensor) -> Tensor:
    """Return b = ⌊r·m / l⌋ for the word of rank r among l words, with m `buckets`. Bucket 0 is masked first."""
    lengths = valid.sum(-1, keepdim=True)  # (batch, 1)
    return (ranks(scores, valid) * buckets // lengths).clamp_max(buckets - 1)
