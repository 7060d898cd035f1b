"""The options of `train` that make the rows of the paper's Tables 1, 4 and 5."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import softmask
from softmask import InputError
from softmask.core.schedule import posterior_step
from softmask.core.transformer import Architecture
from softmask.runtime.folders.diffusion import read_model
from softmask.text.vocabulary import Vocabulary
from softmask.training.encoder import Encoder
from softmask.training.recipe import PRESETS


@pytest.fixture(autouse=True)
def tiny(monkeypatch, tmp_path):
    shape = Architecture(width=32, layers=2, heads=2, hidden=64, latent=16)
    monkeypatch.setitem(PRESETS, "small", replace(PRESETS["small"], architecture=shape, batch_tokens=300))
    monkeypatch.setattr("softmask.training.denoiser_run.DenoiserRun.samples", lambda self: ())
    monkeypatch.setattr("softmask.training.denoiser_run.proofreader_steps", lambda steps: 1)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    "options",
    [{"noise": "gaussian", "loss": "l2"}, {"encoder": True}, {"encoder": True, "loss": "l2"}, {"order": "random"}],
    ids=str,
)
def test_a_variant_learns_agreement(toy_file, toy_sentences, tmp_path, bert, device, options):
    options = options | ({"encoder": bert[0]} if "encoder" in options else {})
    model = softmask.load(softmask.train(toy_file, tmp_path / "m", steps=250, min_count=1, device=device, **options))
    written = [" ".join(sample.tokens) for sample in model.generate(40, seed=0, steps=30, candidates=1)]
    grammatical = [sentence for sentence in written if sentence in toy_sentences]
    assert len(grammatical) >= 30
    assert len(set(grammatical)) >= 8
    assert all(f"--{name} {Path(value).name}" in model.training["command"] for name, value in options.items())


@pytest.mark.parametrize(
    "options", [{"order": "entropy"}, {"order": "relevance"}, {"entropy": "printed"}, {"order": "pos"}], ids=str
)
def test_a_model_masks_in_the_order_that_the_importance_tab_shows(tmp_path, options):
    text = "The cheap pub serves the best food in the city ."
    (tmp_path / "a.txt").write_text(f"{text}\n" * 10 + "The pub is in the city .\nThe food is good .\n" * 20)
    model = softmask.load(softmask.train(tmp_path / "a.txt", tmp_path / "m", steps=1, **options))
    shown, plain = (
        [word.bucket for word in softmask.importance(text, corpus=model.statistics, **given).words]
        for given in (options, {"order": "random"})
    )
    assert [position.bucket for position in model.corrupt(text).trajectory[0].positions] == shown != plain


def test_an_encoder_gives_a_word_the_mean_of_its_pieces(bert):
    name, network, pieces = bert
    encoder = Encoder(name, Vocabulary(["these", "cats", "see"]), torch.device("cpu"))
    ids = torch.tensor([[pieces[piece] for piece in ("[CLS]", "these", "cat", "##s", "see", "[SEP]")]])
    hidden = network.bert(ids).last_hidden_state[0]
    found = encoder(np.array([[1, 2, 3], [2, 2, 2]]))[0]
    assert torch.allclose(found, torch.stack([hidden[1], hidden[2:4].mean(0), hidden[4]]), atol=1e-5)


def test_words_that_the_head_cannot_tell_apart_go_by_their_counts(tmp_path, bert):
    (tmp_path / "a.txt").write_text("".join(f"{'cat ' * n}{'.' if n > 1 else '..'}\n" for n in range(1, 41)) * 5)
    model = softmask.train(tmp_path / "a.txt", tmp_path / "m", dev=tmp_path / "a.txt", encoder=bert[0], steps=1)
    stored = read_model(model)
    logits = stored.diffusion.denoiser.readout(torch.ones(32))[stored.diffusion.vocabulary.encode([".", ".."])]
    assert float((logits[0] - logits[1]).exp()) == pytest.approx((39 + 1) / (1 + 1), rel=0.02)


def test_an_encoder_stays_frozen_and_its_encodings_are_made_once(toy_file, tmp_path, bert):
    def train(name, steps):
        news = []
        softmask.train(toy_file, tmp_path / name, encoder=bert[0], steps=steps, on_progress=news.append)
        encoded = any("Encoding the texts" in (progress.message or "") for progress in news)
        return encoded, read_model(tmp_path / name).diffusion.denoiser.state_dict()

    (encoded, first), (again, second) = train("first", 1), train("second", 5)
    (cache,) = (tmp_path / "cache").rglob("*.float16")
    whole = cache.read_bytes()
    cache.write_bytes(whole[:-7])
    assert (encoded, again, train("third", 1)[0], cache.read_bytes()) == (True, False, True, whole)
    same = {name for name in first if first[name].equal(second[name])}
    assert same >= {"directions", "readout.dense", "readout.words"}
    assert "exit.weight" not in same


def test_a_missing_encoder_is_named(toy_file, tmp_path):
    with pytest.raises(InputError, match=r"Can't load .*Check the name"):
        softmask.train(toy_file, tmp_path / "m", encoder=str(tmp_path / "gone"), steps=1)
    with pytest.raises(InputError, match=r"Can't load .*Unrecognized model"):
        softmask.train(toy_file, tmp_path / "m", encoder=str(tmp_path), steps=1)


def test_a_posterior_step_keeps_the_forward_distribution():
    torch.manual_seed(0)
    clean, before, after = torch.full((40_000, 1), 2.0), torch.full((40_000,), 0.2), torch.full((40_000,), 0.7)
    latents = 0.2**0.5 * clean + 0.8**0.5 * torch.randn_like(clean)
    stepped = posterior_step(latents, clean, before, after, torch.randn_like(clean))
    assert (float(stepped.mean()), float(stepped.var())) == pytest.approx((0.7**0.5 * 2, 0.3), abs=0.01)
