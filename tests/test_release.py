"""What release 7ef7ecc did, and every later one must. Never rewrite its files in tests/data."""

import argparse
import dataclasses
import inspect
import json
import shutil
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import torch

import softmask
from softmask.core.denoiser import Prompt
from softmask.core.transformer import Architecture
from softmask.runtime.folders.common import find_model
from softmask.runtime.loading import load_system
from softmask.support.tensors import read_tensors
from softmask.training.recipe import PRESETS
from softmask_app.cli import COMMANDS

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
        prompt = Prompt(given.long(), given, valid)
        logits = network(latents, torch.tensor([60.0, 400]), given.float(), prompt).logits[valid]
    else:
        state = network.writer.begin(
            network.records.encode([{"food": "French"}], network.design.reverse, network.device)
        )
        logits = network.writer(torch.tensor([[network.records.end, 5, 6, 7]]), state)[0][0]
    torch.testing.assert_close(logits[:, 1::100], torch.tensor(RELEASE["logits"][name]), atol=5e-3, rtol=0)


@pytest.mark.parametrize("name", RELEASE["samples"])
def test_a_seed_gives_the_same_sentences(name):
    """Another CPU rounds differently, which now and then changes one."""
    model = softmask.load(name, "cpu")
    found = [([sample.text for sample in model.generate(**asked)], texts) for asked, texts in RELEASE["samples"][name]]
    changed = [pair for ours, theirs in found for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    assert len(changed) <= 1, changed


@pytest.mark.parametrize("name", RELEASE["names"])
def test_a_public_name_keeps_its_parameters_or_members(name, model):
    assert name.partition(".")[0] in softmask.__all__
    found, wanted = attrgetter(name)(softmask), RELEASE["names"][name]
    if name == "Model.generate_batch":  # It passes its settings on.
        found, wanted = softmask.Model.generate, [part for part in wanted if part != "targets"]
    if inspect.isfunction(found):
        assert [part for part in inspect.signature(found).parameters if part in wanted] == wanted
    else:
        fields = [field.name for field in dataclasses.fields(found)] if dataclasses.is_dataclass(found) else []
        assert {*dir(model if name == "Model" else found), *fields} >= set(wanted)


@pytest.mark.parametrize("name", RELEASE["flags"])
def test_a_command_keeps_its_flags(name):
    COMMANDS[name].add_arguments(parser := argparse.ArgumentParser())
    assert set(parser.format_help().replace(",", " ").split()) >= set(RELEASE["flags"][name])


def test_its_checkpoint_is_resumed_to_its_own_result(toy_file, tmp_path, monkeypatch):
    """The checkpoint is of step 25 of 30, and the weights beside it are those of step 30."""
    shape = Architecture(width=8, layers=1, heads=2, hidden=8, latent=8)
    monkeypatch.setitem(PRESETS, "small", dataclasses.replace(PRESETS["small"], architecture=shape))
    folder = shutil.copytree(DATA / "checkpoint-format-1", tmp_path / "run")
    theirs = read_tensors(folder / "weights.safetensors")[0]
    (folder / "weights.safetensors").unlink()
    ours = read_tensors(softmask.train(toy_file, folder, resume=True, device="cpu") / "weights.safetensors")[0]
    torch.testing.assert_close(ours, theirs, atol=3e-3, rtol=1e-3)
