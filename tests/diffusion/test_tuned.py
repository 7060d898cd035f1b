"""Each tuned path equals the plain one."""

import pytest
import torch

from softmask.core.masked_lm import merge_lora
from softmask.diffusion.corrections import draw_above
from softmask.diffusion.pieces import faster_base
from softmask.diffusion.sparse_draw import sparse_draw
from softmask.runtime.folders.common import find_model
from softmask.runtime.folders.diffusion import read_model


@pytest.mark.parametrize("temperature", [0.001, 0.6, 3])
def test_the_sparse_draw_is_the_plain_one(temperature):
    torch.manual_seed(0)
    logits, uniform = 4 * torch.randn(5, 40, 300), torch.rand(5, 40)
    logits[..., 0], uniform[0] = -torch.inf, 1 - 2**-24
    arguments = logits, logits.amax(-1, keepdim=True) - 3, torch.rand(5, 40) < 0.5, 4 * torch.rand(300), temperature
    assert sparse_draw(*arguments, uniform).equal(draw_above(*arguments, uniform))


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
    model = read_model(find_model("english")).diffusion
    denoiser = model.denoiser
    texts = model.alphabet.encode([["Czechoslovakia's", "hippopotamuses"] * 14 + [None], [None, "."]])
    assert texts.pieces.shape[1] > 2 + denoiser.base.config.sliding_window
    signal = texts.given.float()
    inputs = denoiser.embeddings()[texts.ids], signal[:, 0], signal, texts
    masked = texts.valid & ~texts.given
    plain = denoiser(*inputs).logits[masked]
    merge_lora(denoiser)
    faster_base.speed_up(denoiser)
    torch.testing.assert_close(denoiser(*inputs).logits[masked], plain, atol=0.05, rtol=0)
