"""An adapter learns to serve both noises and any order, because each text of a batch is noised in its own way."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from softmask.core.importance import bucket_by_rank
from softmask.core.loss import diffusion_loss
from softmask.core.masked_lm import ONE_PIECE, PADDING, MaskedLM, PieceTexts
from softmask.core.orders import Ranker
from softmask.core.schedule import signal_level

# The shares of the texts that get Gaussian noise, and soft masks by importance. The rest get soft masks at random.
GAUSSIAN = 0.5
BY_IMPORTANCE = 0.2
_FEWEST_BUCKETS = 3


class Exercises(NamedTuple):
    """A batch of texts of which the network is to write some part. All are (batch, piece)."""

    pieces: Tensor  # The true pieces, with a mask for each gap or blank.
    free: Tensor  # The pieces that are noised. The others are given.
    word: Tensor  # The number of the word that each piece belongs to.
    markers: Tensor  # Which masks are gaps or blanks.
    sizes: Tensor  # How many pieces each gap or blank stands for.


class ExerciseNoise(NamedTuple):
    """The random numbers that decide how each text of a batch of `Exercises` is noised."""

    kind: Tensor  # (batch, 1), uniform: which noise a text gets.
    fineness: Tensor  # (batch, 1), uniform: how many buckets its soft masks have.
    time: Tensor  # (batch, 1): t / T.
    shuffle: Tensor  # (batch, piece), uniform: a random order.
    noise: Tensor  # (batch, piece, latent): ε.


def draw_exercise_noise(batch: int, length: int, latent: int, generator: torch.Generator) -> ExerciseNoise:
    """Draw a batch's random numbers. Its times are spread evenly, which steadies the gradient."""
    kind, fineness, offset = torch.rand(3, batch, 1, generator=generator)
    time = (torch.randperm(batch, generator=generator)[:, None] + offset) / batch
    shuffle = torch.rand(batch, length, generator=generator)
    noise = torch.randn(batch, length, latent, generator=generator)
    return ExerciseNoise(kind, fineness, time, shuffle, noise)


def mixed_signal(ranker: Ranker, texts: Exercises, drawn: ExerciseNoise) -> Tensor:
    """Return the signal level ᾱ of every piece: (batch, piece)."""
    # 1. Gaussian noise has one bucket. Soft masks have from three to one for each piece.
    free = texts.free | ~texts.free.any(-1, keepdim=True)  # A text with gaps has nothing to rank.
    spare = (free.sum(-1, keepdim=True) + 1 - _FEWEST_BUCKETS).clamp_min(0)
    buckets = torch.where(drawn.kind < GAUSSIAN, 1, _FEWEST_BUCKETS + drawn.fineness * spare).long()

    # 2. By importance, all pieces of a word take the bucket of its most important one.
    importance = ranker.order.priority(ranker.measure(texts.pieces.clamp_min(0), free))
    own_bucket = bucket_by_rank(importance, free, buckets)
    word_bucket = own_bucket.scatter_reduce(1, texts.word, own_bucket, "amin", include_self=False)
    by_importance = word_bucket.gather(1, texts.word)

    # 3. Bucket b of m is noised within its own m-th of the time.
    at_random = bucket_by_rank(drawn.shuffle, free, buckets)
    bucket = torch.where(drawn.kind > 1 - BY_IMPORTANCE, by_importance, at_random)
    return signal_level(buckets * drawn.time - bucket)


def mixed_loss(denoiser: MaskedLM, ranker: Ranker, exercises: Exercises, drawn: ExerciseNoise) -> Tensor:
    """Return the summed cross-entropy, in nats, of the noised pieces and of the lengths of the gaps."""
    # 1. Every piece is a position, and the base reads a mask in the place of each free one.
    valid = exercises.pieces != PADDING
    texts = PieceTexts(
        ids=exercises.pieces.clamp_min(0),
        given=valid & ~exercises.free,
        valid=valid,
        pieces=exercises.pieces.masked_fill(exercises.free, denoiser.mask),
        markers=exercises.markers,
        places=torch.arange(valid.shape[1], device=valid.device).expand_as(valid),
    )

    # 2. Score the guess at each noised piece.
    signal = mixed_signal(ranker, exercises, drawn)
    errors, prediction = diffusion_loss(denoiser, texts, drawn.time[:, 0], signal, drawn.noise)

    # 3. Score the guess of each gap's length.
    marked = exercises.markers != ONE_PIECE
    counts = denoiser.count(prediction.state[marked])  # (marked, size)
    return errors.sum() + functional.cross_entropy(counts, exercises.sizes[marked] - 1, reduction="sum")
