"""Steering keeps the promises of the model card. The samples here are fewer, so the bars allow for chance."""

import hashlib
import json

import pytest

import softmask
from softmask.controls.control import Outline
from softmask.runtime.folders.common import WEIGHTS, find_model
from softmask.study.e2e_quality import QualityJudge
from softmask.study.row_figures import accuracy, mark
from softmask.study.targets import targets_for


@pytest.fixture(scope="module")
def fluency(e2e):
    return QualityJudge(e2e)


@pytest.mark.parametrize(
    ("task", "count", "least"), [("pos", 6, 0.96), ("tree", 6, 0.9), ("span", 20, 0.9), ("record", 6, 0.95)]
)
def test_the_outside_judges_find_dev_targets_met(model, judges, fluency, e2e, task, count, least):
    targets = targets_for(task, e2e, "dev", None, count, judges)
    samples = [sample for _, sample in model.generate_batch(targets, seed=1, candidates=2)]
    assert accuracy([mark(one.tokens, Outline(goal=one.goal), judges) for one in samples], 1)["accuracy"] >= least
    assert fluency.perplexity_ratio([sample.tokens for sample in samples]) <= 1.5


@pytest.mark.parametrize("name", softmask.shipped_models("small"))
def test_the_classifiers_were_trained_to_the_end_over_the_shipped_denoiser(name):
    folder = find_model(name)
    config = json.loads((folder / "steering.json").read_bytes())
    assert config["training"]["denoiser"] == hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest()
    assert config["training"]["step"] == config["training"]["steps"]
    assert sum(map(len, config["inventory"]["fields"].values())) == 79
