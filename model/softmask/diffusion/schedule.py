"""The forward process (Eq. 9 and 10). It knows nothing of networks or words."""

from dataclasses import dataclass

import torch
from torch import Tensor


def signal_level(progress: Tensor, offset: float = 1e-4) -> Tensor:
    """ᾱ = 1 − √(u + s), where u is how far a word is on its way to noise, clipped to [0, 1]."""
    return (1 - torch.sqrt(progress.clamp(0, 1) + offset)).clamp(0, 1)


@dataclass(frozen=True)
class Schedule:
    """Bucket b of m goes from clean to pure noise within its own m-th of the time.

    Gaussian noise is the case m = 1. `offset` is the paper's s.
    """

    buckets: int = 3
    horizon: int = 500
    offset: float = 1e-4

    def signal(self, t: Tensor, bucket: Tensor) -> Tensor:
        """ᾱ at u = m·t/T − b, with b counted from 0. The arguments broadcast.

        A bucket beyond the last counts as the last, so Gaussian noise can be given words that are ranked all the same.
        """
        return signal_level(self.buckets * t / self.horizon - bucket.clamp_max(self.buckets - 1), self.offset)

    def course(self, buckets: Tensor) -> tuple[list[int], Tensor]:
        """101 evenly spaced times from 0 to T, and the signal (time, position) of words in `buckets`."""
        t = torch.linspace(0, self.horizon, 101).round()
        return t.long().tolist(), self.signal(t[:, None], buckets)


NOISES = {"soft-mask": Schedule(buckets=3), "gaussian": Schedule(buckets=1)}


def corrupt(clean: Tensor, signal: Tensor, noise: Tensor) -> Tensor:
    """x = √ᾱ·e(w) + √(1 − ᾱ)·ε, for `clean` and `noise` of (..., latent) and `signal` of (...)."""
    signal = signal[..., None]
    return signal.sqrt() * clean + (1 - signal).sqrt() * noise


def posterior_step(latents: Tensor, clean: Tensor, before: Tensor, after: Tensor, fresh: Tensor) -> Tensor:
    """Draw from q(x_s | x_t, x_0) (Ho et al., 2020), given the signal levels at t and s, and new noise.

    The noise that `latents` imply is kept with a correlation of √(SNR_t / SNR_s). Where the level falls, because a
    word changed its bucket, the inverse of that ratio makes this the forward process.
    """
    implied = (latents - before.sqrt()[..., None] * clean) * (1 - before).clamp_min(1e-6).rsqrt()[..., None]
    odds = before * (1 - after), after * (1 - before)
    kept = (torch.minimum(*odds) / torch.maximum(*odds).clamp_min(1e-12))[..., None]
    return corrupt(clean, after, kept.sqrt() * implied + (1 - kept).sqrt() * fresh)
