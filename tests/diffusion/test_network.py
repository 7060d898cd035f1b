import math

import pytest
import torch

from softmask.core.denoiser import Prediction
from softmask.runtime.folders.common import find_model
from softmask.runtime.folders.diffusion import read_model
from softmask.training.objective import Objective, mean_loss, two_term_weights


@pytest.fixture
def diffusion(device):
    return read_model(find_model("soft-mask")).diffusion.to(device)


def test_padding_does_not_reach_the_sentence(diffusion, device):
    latents = torch.randn(1, 7, 64, generator=torch.Generator().manual_seed(0)).to(device)
    time = torch.tensor([0.5], device=device)
    texts = diffusion.alphabet.encode([[None] * 7])
    alone = diffusion.denoiser(latents, time, texts.given.float(), texts).logits
    texts = diffusion.alphabet.encode([[None] * 7, [None] * 12])
    for filler in (0, 3):
        padded = torch.nn.functional.pad(latents, (0, 0, 0, 5), value=filler).expand(2, -1, -1)
        logits = diffusion.denoiser(padded, time, texts.given.float(), texts).logits
        torch.testing.assert_close(logits[:1, :7], alone, atol=5e-3, rtol=0)


def test_the_mix_of_neighbours_is_a_convolution(diffusion, device):
    block = diffusion.denoiser.blocks[0]
    words = torch.randn(2, 7, 144, generator=torch.Generator().manual_seed(0)).to(device)
    convolved = torch.nn.functional.conv1d(words.mT, block.neighbours.weight[:, 0], padding=2, groups=144).mT
    torch.testing.assert_close(block.with_neighbours(words), words + convolved, atol=1e-2, rtol=0)


def test_the_two_terms_weigh_masked_words_by_gamma_alone():
    weights = two_term_weights(torch.tensor([100.0, 500.0]), 500, torch.tensor([[0, 0.2], [0, 0.2]]))
    torch.testing.assert_close(weights, torch.tensor([[0.8, 1.8], [0, 1]]))


# Two-term: γ averages 1/2, and the three buckets are unmasked for 1/3, 2/3 and all of the time.
@pytest.mark.parametrize(("loss", "weight"), [("plain", 1), ("two-term", 1 / 2 + 2 / 3)])
def test_the_loss_of_a_network_that_knows_nothing(diffusion, device, monkeypatch, loss, weight):
    monkeypatch.setattr(
        diffusion.denoiser, "forward", lambda latents, *_: Prediction(latents.new_zeros(*latents.shape[:2], 10), None)
    )
    ids = torch.arange(1, 7, device=device).expand(500, 6)
    found = mean_loss(diffusion, ids, Objective(loss, blanks=0, mistakes=0), torch.Generator().manual_seed(0))
    assert found.item() == pytest.approx(weight * math.log(10), rel=0.005)
