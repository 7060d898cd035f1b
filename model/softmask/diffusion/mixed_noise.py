"""The loss of a denoiser that serves both noises and any order: each text of a batch is noised in its own way."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from softmask.core.masked_lm import ONE_PIECE, AdaptedNetwork
from softmask.diffusion.orders.ranker import Ranker
from softmask.diffusion.schedule import corrupt, signal_level
from softmask.text.importance import bucket_by_rank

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


class Chance(NamedTuple):
    """The random numbers of a batch."""

    kind: Tensor  # (batch, 1), uniform: which noise a text gets.
    fineness: Tensor  # (batch, 1), uniform: how many buckets its soft masks have.
    time: Tensor  # (batch, 1): t / T.
    shuffle: Tensor  # (batch, piece), uniform: a random order.
    noise: Tensor  # (batch, piece, latent): ε.


def draw_chance(batch: int, length: int, latent: int, generator: torch.Generator) -> Chance:
    """Draw a batch's random numbers. Its times are spread evenly, which steadies the gradient."""
    kind, fineness, offset = torch.rand(3, batch, 1, generator=generator)
    time = (torch.randperm(batch, generator=generator)[:, None] + offset) / batch
    shuffle = torch.rand(batch, length, generator=generator)
    noise = torch.randn(batch, length, latent, generator=generator)
    return Chance(kind, fineness, time, shuffle, noise)


def mixed_signal(ranker: Ranker, texts: Exercises, chance: Chance) -> Tensor:
    """Return the signal level ᾱ of every piece: (batch, piece)."""
    # 1. Gaussian noise has one bucket. Soft masks have from three to one for each piece.
    free = texts.free | ~texts.free.any(-1, keepdim=True)  # A text with gaps has nothing to rank.
    spare = (free.sum(-1, keepdim=True) + 1 - _FEWEST_BUCKETS).clamp_min(0)
    buckets = torch.where(chance.kind < GAUSSIAN, 1, _FEWEST_BUCKETS + chance.fineness * spare).long()

    # 2. By importance, all pieces of a word take the bucket of its most important one.
    importance = ranker.order.priority(ranker.measure(texts.pieces.clamp_min(0), free, None))
    own_bucket = bucket_by_rank(importance, free, buckets)
    word_bucket = own_bucket.scatter_reduce(1, texts.word, own_bucket, "amin", include_self=False)
    by_importance = word_bucket.gather(1, texts.word)

    # 3. Bucket b of m is noised within its own m-th of the time.
    at_random = bucket_by_rank(chance.shuffle, free, buckets)
    bucket = torch.where(chance.kind > 1 - BY_IMPORTANCE, by_importance, at_random)
    return signal_level(buckets * chance.time - bucket)


def mixed_loss(network: AdaptedNetwork, ranker: Ranker, texts: Exercises, chance: Chance) -> Tensor:
    """Return the summed cross-entropy, in nats, of the noised pieces and of the lengths of the gaps."""
    # 1. Noise the free pieces.
    truth = texts.pieces[texts.free]  # (free)
    signal = mixed_signal(ranker, texts, chance)[texts.free]
    latents = corrupt(network.latents[truth], signal, chance.noise[texts.free])  # (free, latent)

    # 2. Put a mask in the place of each, and move it by what its latent says.
    reading = network.read(latents, signal)
    shift = network.marker_shift(texts.markers).index_put((texts.free,), reading.shift)  # (batch, piece, width)
    state = network(texts.pieces.masked_fill(texts.free, network.mask), shift)

    # 3. Score the guess at each noised piece.
    logits = network.logits(state[texts.free], reading.evidence)  # (free, vocabulary)
    piece_loss = functional.cross_entropy(logits, truth, reduction="sum")

    # 4. Score the guess of each gap's length.
    marked = texts.markers != ONE_PIECE
    length_loss = functional.cross_entropy(network.count(state[marked]), texts.sizes[marked] - 1, reduction="sum")
    return piece_loss + length_loss
