"""What release 7ef7ecc stored still means the same. Never rewrite its files in tests/data."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import softmask
from softmask.core.denoiser import Texts
from softmask.core.transformer import Architecture
from softmask.runtime.folders.common import find_model
from softmask.runtime.loading import load_system
from softmask.support.tensors import read_tensors
from softmask.training.recipe import PRESETS

DATA = Path(__file__).parent / "data"
RELEASE = json.loads((DATA / "release-7ef7ecc.json").read_bytes())


@pytest.mark.parametrize("name", RELEASE["logits"])
@torch.no_grad()
def test_a_shipped_network_gives_the_same_logits(name):
    system = load_system(find_model(name), torch.device("cpu"))
    network = system.network
    if system.kind == "diffusion":
        shape = 2, 5, network.denoiser.embeddings().shape[1]
        latents = torch.from_numpy(np.random.default_rng(0).standard_normal(shape, np.float32))
        given, valid = torch.tensor([[0, 1, 0, 0, 0], [0] * 5]).bool(), torch.arange(5) < torch.tensor([[5], [3]])
        texts = Texts(given.long(), given, valid)
        logits = network.denoiser(latents, torch.tensor([0.12, 0.8]), given.float(), texts).logits[valid]
    else:
        state = network.writer.begin(
            network.records.encode([{"food": "French"}], network.design.reverse, network.device)
        )
        logits = network.writer(torch.tensor([[network.records.end, 5, 6, 7]]), state)[0][0]
    torch.testing.assert_close(logits[:, 1::100], torch.tensor(RELEASE["logits"][name]), atol=5e-3, rtol=0)


def test_its_checkpoint_is_resumed_to_its_own_result(toy_file, tmp_path, monkeypatch):
    """The checkpoint is of step 25 of 30, and the weights beside it are those of step 30."""
    shape = Architecture(width=8, layers=1, heads=2, hidden=8, latent=8)
    monkeypatch.setitem(PRESETS, "small", dataclasses.replace(PRESETS["small"], architecture=shape))
    folder = shutil.copytree(DATA / "checkpoint-format-1", tmp_path / "run")
    theirs = read_tensors(folder / "weights.safetensors")[0]
    (folder / "weights.safetensors").unlink()
    ours = read_tensors(softmask.train(toy_file, folder, resume=True, device="cpu") / "weights.safetensors")[0]
    torch.testing.assert_close(ours, theirs, atol=3e-3, rtol=1e-3)
