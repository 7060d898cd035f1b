import json
import shutil
from pathlib import Path

import pytest

import softmask
from softmask import InputError

DATA = Path(__file__).parents[1] / "data"
TOY = DATA / "model-format-1"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("softmask.training.steering_run.BATCH_TOKENS", 150)


def obedience(model, steering):
    samples = model.generate(30, content="animal=birds", seed=0, candidates=1, steering=steering)
    return sum("birds" in sample.tokens for sample in samples) / 30


def test_steering_is_learned_and_leaves_the_denoiser_alone(toy_corpus, tmp_path, device):
    folder = softmask.train_steering(*toy_corpus, tmp_path / "steered", model=TOY, steps=120, device=device)
    model = softmask.load(folder, device)
    original = softmask.clean(TOY, tmp_path / "original")  # The steered copy is cleaned, which reorders its words.
    assert (folder / "weights.safetensors").read_bytes() == (original / "weights.safetensors").read_bytes()
    assert model.fields == {"animal": ["bird", "birds", "cat", "cats", "dog", "dogs"]}
    assert obedience(model, "none") < 0.4
    assert min(obedience(model, "default"), obedience(model, "paper")) > 0.8
    # Only sentences with an adjective have this phrase, so the classifier also picks their length.
    assert {len(sample.tokens) for sample in model.generate(10, span="1,3,NP", seed=0, candidates=1)} == {6}
    command = json.loads((folder / "steering.json").read_bytes())["training"]["command"]
    assert command.endswith("toy.csv --labels toy.jsonl --model model-format-1 --out steered --steps 120 --seed 0")


def test_a_resumed_run_equals_an_unbroken_one(toy_corpus, tmp_path):
    def stop(progress):
        if progress.step == 52:
            raise KeyboardInterrupt

    options = {"model": TOY, "steps": 54, "device": "cpu"}
    whole = softmask.train_steering(*toy_corpus, tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        softmask.train_steering(*toy_corpus, tmp_path / "broken", on_progress=stop, **options)
    with pytest.raises(InputError, match="Add --resume"):
        softmask.train_steering(*toy_corpus, tmp_path / "broken", **options)
    resumed = softmask.train_steering(*toy_corpus, tmp_path / "broken", resume=True, **options)
    assert (resumed / "steering.safetensors").read_bytes() == (whole / "steering.safetensors").read_bytes()


def test_a_corpus_without_records_gives_syntax_but_no_content(toy_file, toy_corpus, tmp_path):
    with pytest.raises(InputError, match="labels of another corpus"):
        softmask.train_steering(toy_file, toy_corpus[1], tmp_path / "out", model=TOY)
    labels = softmask.label(toy_file, tmp_path / "labels.jsonl")
    model = softmask.load(softmask.train_steering(toy_file, labels, tmp_path / "out", model=TOY, steps=2))
    assert list(model.generate(span="1,2,NP")[0].confidence) == ["span"]
    with pytest.raises(InputError, match="no content fields"):
        model.generate(content="animal=cat")


def test_a_model_without_steering_says_how_to_get_it():
    with pytest.raises(InputError, match=r"no classifiers.*softmask train .*--classifiers"):
        softmask.load(TOY).generate(pos="DET NOUN")


@pytest.fixture
def format_1(tmp_path):
    """The toy model with its steering as format 1 stores it. Every release must open it: never rewrite it."""
    return shutil.copytree(DATA / "steering-format-1", shutil.copytree(TOY, tmp_path / "model"), dirs_exist_ok=True)


def test_format_1_still_steers(format_1):
    assert obedience(softmask.load(format_1), "default") > 0.8


@pytest.mark.parametrize("name", ["steering.json", "steering.safetensors"])
@pytest.mark.parametrize("content", [b"", b'{"format": 1}', b"[]"])
def test_a_damaged_file_is_named(format_1, name, content):
    (format_1 / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        softmask.load(format_1)
