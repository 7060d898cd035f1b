"""The shipped models keep the promises of the model card."""

from statistics import fmean

import pytest

import softmask
from softmask.study.e2e_quality import QualityJudge
from softmask.study.targets import human_texts, targets_for


@pytest.fixture(scope="module")
def judge(e2e):
    return QualityJudge(e2e)


@pytest.fixture(scope="module")
def samples(model):
    return model.generate(200, seed=1, candidates=1)


def test_sentence_quality(judge, samples):
    scores = judge.compare([[sample.tokens for sample in samples]])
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


def test_blanks_are_filled_fluently_and_often_with_the_original_word(judge, model, e2e):
    """A sampler that ignored the given words would restore about one blank in twenty."""
    targets, originals = targets_for("template", e2e, "dev", None, 50, softmask.Analyser()), human_texts(e2e, "dev", 50)
    filled = [sample for _, sample in model.generate_batch(targets, seed=1, candidates=1)]
    restored = [
        ours == theirs
        for sample, original in zip(filled, originals, strict=True)
        for ours, theirs, given in zip(sample.tokens, original, sample.given, strict=True)
        if not given
    ]
    assert fmean(restored) >= 0.5
    assert judge.perplexity_ratio([sample.tokens for sample in filled]) <= 1.3 * judge.perplexity_ratio(originals)


def test_the_twins_differ_only_in_their_noise_and_fit_the_size_budget():
    soft, gaussian = softmask.load("soft-mask"), softmask.load("gaussian")
    assert soft.parameters == gaussian.parameters <= 3e6
    assert soft.parameters * max(soft.default_steps, gaussian.default_steps) <= 90e6
    for key in ("data", "seed", "steps", "step"):
        assert soft.training[key] == gaussian.training[key]
    assert soft.training["step"] == soft.training["steps"]
    assert soft.training["recipe"] | {"schedule": None} == gaussian.training["recipe"] | {"schedule": None}
