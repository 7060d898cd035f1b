"""Each tuned path equals the plain one."""

import pytest
import torch
from softmask.core.lora import merge

from softmask.diffusion import tuned
from softmask.diffusion.corrections import draw_above
from softmask.diffusion.pieces import faster_base
from softmask.runtime.folders.common import find_model
from softmask.runtime.folders.diffusion import read_model


@pytest.mark.parametrize("name", ["soft-mask", "diffusion-lm", "soft-mask-bert"])
@torch.no_grad()
def test_the_network_that_samples_is_the_one_that_trains(name, device):
    denoiser, generator = read_model(find_model(name)).diffusion.denoiser.to(device), torch.Generator().manual_seed(0)
    prompt = denoiser.encode([["The", *[None] * 8], [None, None, "pub", None, None]])
    faster = denoiser.for_sampling(prompt)
    for time in torch.tensor([[0.06], [0.5], [1.0]], device=device):  # Its buffers serve every step.
        latents = torch.randn(2, 9, denoiser.shape.latent, generator=generator).to(device)
        plain = denoiser(latents, time, prompt.given.float(), prompt)
        torch.testing.assert_close(faster(latents, time, prompt.given.float()), plain, atol=5e-3, rtol=0)


def test_the_gpus_convolution_is_the_cpus():
    torch.manual_seed(0)
    layer, words = torch.nn.Conv2d(6, 6, (1, 5), padding=(0, 2), groups=6, bias=False), torch.randn(2, 7, 6)
    torch.testing.assert_close(tuned.sliding_sum(layer.weight, words), tuned.convolve(layer, words))


@pytest.mark.parametrize("temperature", [0.001, 0.6, 3])
def test_the_sparse_draw_is_the_plain_one(temperature):
    torch.manual_seed(0)
    logits, uniform = 4 * torch.randn(5, 40, 300), torch.rand(5, 40)
    logits[..., 0], uniform[0] = -torch.inf, 1 - 2**-24
    arguments = logits, logits.amax(-1, keepdim=True) - 3, torch.rand(5, 40) < 0.5, 4 * torch.rand(300), temperature
    assert tuned.sparse_draw(*arguments, uniform).equal(draw_above(*arguments, uniform))


@torch.no_grad()
def test_a_packed_network_is_the_plain_one():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(8, 40), torch.nn.Linear(40, 3, bias=False)).requires_grad_(False)
    plain = network(inputs := torch.randn(2, 5, 8))
    faster_base._pack(network, ["0", "1"])  # noqa: SLF001
    torch.testing.assert_close(network(inputs), plain, atol=1e-3, rtol=0)


@torch.no_grad()
def test_the_faster_base_is_the_plain_one(english, monkeypatch):
    """The first text is longer than the base's sliding window, and the second is padded. Its matrices are float16."""
    monkeypatch.setattr("softmask.runtime.folders.bases.mixed_precision", lambda device, large: None)
    denoiser = read_model(find_model("english")).diffusion.denoiser
    prompt = denoiser.encode([["Czechoslovakia's", "hippopotamuses"] * 14 + [None], [None, "."]])
    assert prompt.pieces.shape[1] > 2 + denoiser.network.base.config.sliding_window
    signal = prompt.given.float()
    inputs = denoiser.embeddings()[prompt.ids], signal[:, 0], signal, prompt
    masked = prompt.valid & ~prompt.given
    plain = denoiser(*inputs).logits[masked]
    merge(denoiser)
    faster_base.speed_up(denoiser.network)
    torch.testing.assert_close(denoiser(*inputs).logits[masked], plain, atol=0.05, rtol=0)
