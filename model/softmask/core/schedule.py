"""The forward process, which turns words into noise (Eq. 9 and 10).

A word w is a vector e(w), its embedding. Its latent x is a mix of that vector and Gaussian noise ε. The share that is
still the word is its signal level ᾱ, which falls from about 1 at the time t = 0 to 0 at t = T.
"""

from dataclasses import dataclass

import torch
from torch import Tensor


def signal_level(progress: Tensor, offset: float = 1e-4) -> Tensor:
    """Return ᾱ = 1 − √(u + s), where the `progress` u says how far a word is on its way to noise, from 0 to 1."""
    return (1 - torch.sqrt(progress.clamp(0, 1) + offset)).clamp(0, 1)


@dataclass(frozen=True)
class Schedule:
    """A schedule says how much signal a word has left at each time.

    The words of a text are sorted into m `buckets`, and the time up to the `horizon` T is cut into m equal parts.
    Bucket 0 turns into noise during the first part, bucket 1 during the second, and so on. That is soft-masking.
    With one bucket all words fade together, which is ordinary Gaussian noise. `offset` is the paper's s.
    """

    buckets: int = 3
    horizon: int = 500
    offset: float = 1e-4

    def signal(self, t: Tensor | float, bucket: Tensor) -> Tensor:
        """Return ᾱ at the time `t` for words in `bucket`, whose progress is u = m·t/T − b. The arguments broadcast."""
        # A bucket beyond the last counts as the last, so that Gaussian noise can be given ranked words too.
        bucket = bucket.clamp_max(self.buckets - 1)
        return signal_level(self.buckets * t / self.horizon - bucket, self.offset)

    def course(self, buckets: Tensor, frames: int = 101) -> tuple[list[int], Tensor]:
        """Return evenly spaced times from 0 to T, and the signal (time, position) of words in `buckets`, to plot."""
        t = torch.linspace(0, self.horizon, frames).round()
        return t.long().tolist(), self.signal(t[:, None], buckets)


NOISES = {"soft-mask": Schedule(buckets=3), "gaussian": Schedule(buckets=1)}


def corrupt(clean: Tensor, signal: Tensor, noise: Tensor) -> Tensor:
    """Return the latents x = √ᾱ·e(w) + √(1 − ᾱ)·ε.

    `clean` and `noise` are (..., latent), and `signal` is (...).
    """
    signal = signal[..., None]
    return signal.sqrt() * clean + (1 - signal).sqrt() * noise


def posterior_step(latents: Tensor, clean: Tensor, before: Tensor, after: Tensor, fresh: Tensor) -> Tensor:
    """Move `latents` from the signal level `before` to the level `after`, supposing that their words are `clean`.

    This is a draw from q(x_after | x_before, x_0) of Ho et al. (2020). It keeps a part of the old noise, and adds
    `fresh` noise.
    """
    # 1. Solve the equation of `corrupt` for the noise that the latents hold.
    old_noise = latents - before.sqrt()[..., None] * clean
    old_noise = old_noise * (1 - before).clamp_min(1e-6).rsqrt()[..., None]

    # 2. Find the share of the old noise that stays. It is the lower signal-to-noise ratio, ᾱ / (1 − ᾱ), divided by the
    # higher one: a small step keeps nearly all the noise, and a large one little. This also holds where a level falls
    # because a word changed its bucket. Both ratios are multiplied by (1 − before)·(1 − after), to avoid dividing by 0.
    ratio_before = before * (1 - after)
    ratio_after = after * (1 - before)
    lower = torch.minimum(ratio_before, ratio_after)
    higher = torch.maximum(ratio_before, ratio_after)
    kept = (lower / higher.clamp_min(1e-12))[..., None]

    # 3. Noise the clean words with a mix of the old and the fresh noise.
    return corrupt(clean, after, kept.sqrt() * old_noise + (1 - kept).sqrt() * fresh)
