import math

import pytest
import torch
from hypothesis import given, strategies as st

from softmask.core.schedule import Schedule, corrupt


@given(st.integers(1, 8))
def test_every_word_goes_from_clean_to_pure_noise_and_never_back(buckets):
    signal = Schedule(buckets).signal(torch.arange(501)[:, None], torch.arange(buckets))
    assert signal[0].tolist() == pytest.approx([0.99] * buckets)
    assert signal[500].tolist() == [0] * buckets
    assert (signal.diff(dim=0) <= 0).all()
    assert (signal.diff(dim=1) >= 0).all()


def test_only_one_bucket_changes_at_a_time():
    signal = Schedule(3).signal(torch.tensor(250), torch.arange(3))
    assert signal.tolist() == pytest.approx([0, 1 - math.sqrt(0.5001), 0.99], abs=1e-6)


def test_one_bucket_is_the_square_root_schedule():
    assert Schedule(1).signal(torch.tensor(125), torch.tensor(0)).item() == pytest.approx(1 - math.sqrt(0.2501))


def test_latents_have_the_mean_and_variance_of_eq_9():
    noise = torch.randn(20_000, 1, generator=torch.Generator().manual_seed(0))
    latents = corrupt(torch.full_like(noise, 5), torch.full((20_000,), 0.36), noise)
    assert (latents.mean().item(), latents.var().item()) == pytest.approx((3, 0.64), abs=0.02)
