"""The shipped models keep the promises of the model card."""

import hashlib
import json
from importlib.resources import files

import pytest

import softmask
from softmask.evaluation.quality import Judge
from softmask.systems.folders import WEIGHTS, find_model


@pytest.fixture(scope="module")
def judge(e2e):
    return Judge(e2e)


@pytest.fixture(scope="module")
def samples(model):
    return model.generate(200, seed=1, candidates=1)


def test_sentence_quality(judge, samples):
    scores = judge.compare([sample.tokens for sample in samples])
    ours, human = scores["model"], scores["human"]
    assert ours["perplexity"] <= human["perplexity"]
    assert ours["distinct_trigrams"] >= 0.95 * human["distinct_trigrams"]
    assert ours["blended_names"] <= 0.03
    assert ours["doubled_words"] <= 0.01
    assert ours["copies"] <= 0.1


def test_function_words_settle_first_and_more_so_than_under_gaussian_noise(samples, device):
    lead = softmask.settling(samples).shown.lead
    assert lead >= 0.2
    assert lead > softmask.settling(softmask.load("gaussian", device).generate(20, seed=1, candidates=1)).shown.lead


def test_blanks_are_filled_fluently(judge, model):
    scores = judge.blanks(model, 50, seed=1)
    assert scores["given_words_kept"] == 1
    assert scores["perplexity"] <= 1.3 * scores["original_perplexity"]


def test_the_twins_differ_only_in_their_noise_and_fit_the_size_budget():
    soft, gaussian = softmask.load("soft-mask"), softmask.load("gaussian")
    assert soft.parameters == gaussian.parameters <= 3e6
    assert soft.parameters * max(soft.default_steps, gaussian.default_steps) <= 90e6
    for key in ("data", "seed", "steps", "step"):
        assert soft.training[key] == gaussian.training[key]
    assert soft.training["step"] == soft.training["steps"]
    assert soft.training["recipe"] | {"schedule": None} == gaussian.training["recipe"] | {"schedule": None}


@pytest.mark.parametrize("name", softmask.shipped_models())
def test_the_published_results_belong_to_the_shipped_weights_and_settings(name):
    results = json.loads((files("softmask_assets") / "results" / f"{name}.json").read_bytes())
    folder = find_model(name)
    assert results["weights_sha256"] == hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest()
    assert results["sampler"] == json.loads((folder / "config.json").read_bytes())["sampler"]
