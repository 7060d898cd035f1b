"""From a user's table to a model with its twin and classifiers."""

import shlex
import shutil
from xml.etree import ElementTree

import pytest

import softmask
from softmask import InputError
from softmask_app.cli import main


@pytest.fixture(scope="module")
def mine(own_model):
    return softmask.load(own_model)


def test_the_model_and_its_twin_learn_the_grammar(mine, reviews):
    sound = set(map(tuple, softmask.read_corpus(reviews).texts))
    assert (mine.noise, mine.twin.noise, mine.lacks) == ("soft-mask", "gaussian", {})
    for model in (mine, mine.twin):
        texts = [tuple(sample.tokens) for sample in model.generate(60, seed=0, candidates=1)]
        assert sum(text in sound for text in texts) >= 54
        assert len(set(texts)) >= 40


@pytest.mark.parametrize("steering", ["default", "paper"])
def test_label_columns_steer_whether_or_not_the_texts_say_them(mine, steering):
    assert mine.fields == {"Mood": ["cross", "happy"], "Place": ["café", "park", "school"]}
    for model in (mine, mine.twin):
        samples = model.generate(20, content="mood=cross, place=cafe", seed=0, candidates=1, steering=steering)
        assert sum(s.tokens[1] in ("awful", "rude", "lazy") and "café" in s.tokens for s in samples) >= 17


def test_a_label_has_a_judge_of_its_own_that_shows_a_miss(mine):
    for word, met in (("rude", True), ("kind", False)):
        (sample,) = mine.generate(template=f"This {word} cat ___ the park .", content="mood=cross, place=park")
        mood, place = softmask.judge(sample)
        assert (mood.met, mood.marked, place.met) == (met, (1,) * met, True)
        assert "naive Bayes" in mood.judge
        assert "whole-word" in place.judge


def test_the_folder_holds_a_loss_curve_and_neither_texts_nor_pickles(own_model, mine):
    files = [path for path in own_model.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".safetensors", ".svg", ".md"}
    assert len(files) == 16
    dev = next(ElementTree.parse(own_model / "loss.svg").iter("{http://www.w3.org/2000/svg}polyline"))
    heights = [float(point.split(",")[1]) for point in dev.get("points").split()]
    assert len(heights) == len(mine.training["dev_loss"])
    assert heights[-1] > heights[0]  # Down the page.


def test_the_command_for_what_is_lacking_adds_just_that(toy_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    softmask.train(toy_file, "first", steps=4, seed=3, loss="two-term", min_count=2)
    folder = shutil.move(tmp_path / "first", tmp_path / "moved model")
    weights = (folder / "weights.safetensors").read_bytes()
    for part, left in (("twin", {"classifiers"}), ("classifiers", {"fields"})):
        assert main(shlex.split(softmask.load("moved model").lacks[part].partition("with: softmask ")[2])) == 0
        assert set(softmask.load(folder).lacks) == left
    assert (folder / "weights.safetensors").read_bytes() == weights
    assert softmask.load(folder).twin.steerable
    with pytest.raises(InputError, match="not an empty folder"):
        softmask.train(toy_file, folder, steps=4)


def test_the_recorded_command_makes_the_same_weights(toy_file, tmp_path, monkeypatch):
    first = softmask.train(toy_file, tmp_path / "a" / "model", minutes=0.02, device="cpu")
    monkeypatch.chdir(tmp_path)
    assert main([*shlex.split(softmask.load(first).training["command"])[1:], "--device", "cpu"]) == 0
    assert (tmp_path / "model" / "weights.safetensors").read_bytes() == (first / "weights.safetensors").read_bytes()
