"""Steering keeps the promises of the model card. The samples here are fewer, so the bars allow for chance."""

import hashlib
import json
from importlib.resources import files

import pytest

import softmask
from softmask.evaluation.control import success, targets_for
from softmask.evaluation.quality import Judge
from softmask.systems.folders import WEIGHTS, find_model
from softmask.training.labelling import read_labels


@pytest.fixture(scope="module")
def labels(judges, e2e, tmp_path_factory):
    out = tmp_path_factory.mktemp("labels") / "dev.jsonl"
    return read_labels(softmask.label(e2e / "devset.csv", out, analyser=judges, limit=6))


@pytest.fixture(scope="module")
def fluency(e2e):
    return Judge(e2e)


@pytest.mark.parametrize(("task", "least"), [("pos", 0.96), ("tree", 0.9), ("span", 0.8), ("record", 0.95)])
def test_the_outside_judges_find_dev_targets_met(model, labels, judges, fluency, e2e, task, least):
    targets = targets_for(task, model.fields, labels, e2e, 6)
    samples = [sample for _, sample in model.generate_batch(targets, seed=1, candidates=2)]
    assert success(samples, judges)["score"] >= least
    assert fluency.perplexity_ratio([sample.tokens for sample in samples]) <= 1.5


def test_scores_pool_tags_and_count_whole_samples(model):
    def sample(text, tags):
        return softmask.Sample(text, text.split(), [], 0, (), [], model.check(pos=tags))

    samples = [sample("It is cheap .", "PRON AUX ADJ PUNCT"), sample("Go .", "NUM PUNCT")]
    assert success(samples, softmask.Analyser()) == {"score": pytest.approx(5 / 6), "whole": 0.5}


@pytest.mark.parametrize("name", ["soft-mask", "gaussian"])
def test_the_published_results_belong_to_the_shipped_networks_and_settings(name):
    folder = find_model(name)
    results = json.loads((files("softmask_assets") / "results" / f"{name}-control.json").read_bytes())
    config = json.loads((folder / "steering.json").read_bytes())
    assert results["steering_sha256"] == hashlib.sha256((folder / "steering.safetensors").read_bytes()).hexdigest()
    assert results["settings"] == config["settings"]


@pytest.mark.parametrize("name", softmask.shipped_models())
def test_the_classifiers_were_trained_to_the_end_over_the_shipped_denoiser(name):
    folder = find_model(name)
    config = json.loads((folder / "steering.json").read_bytes())
    assert config["training"]["denoiser"] == hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest()
    assert config["training"]["step"] == config["training"]["steps"]
    assert sum(map(len, config["inventory"]["fields"].values())) == 79
