"""Steering with the shipped networks. Verdicts here are the shipped analyser's."""

from statistics import fmean

import pytest
import torch

import softmask
from softmask import InputError
from softmask.controls.goal import Goal
from softmask.controls.tensors import encode_goals
from softmask.runtime.folders.common import find_model
from softmask.runtime.loading import load_system
from softmask.runtime.selection import disagreements

TARGETS = {
    "content": {"content": "near=The Rice Boat", "length": 12},
    "pos": {"pos": "ADP DET NOUN PUNCT PRON VERB DET ADJ NOUN VERB PROPN PUNCT"},
    "tree": {"tree": "(S (PP * (NP * * *)) * (NP * *) (VP * (NP * * * *)) *)"},
    "span": {"span": "1,4,PP", "length": 14},
}


def score(samples):
    return fmean(verdict.score for sample in samples for verdict in softmask.judge(sample))


@pytest.mark.parametrize("name", softmask.shipped_models("small"))
@pytest.mark.parametrize("control", TARGETS)
def test_each_way_steers_without_selection_and_the_classifier_sees_it(name, control, device):
    model = softmask.load(name, device)
    asked = {"seed": 0, "candidates": 1, "steps": 24, **TARGETS[control]}
    default = model.generate(6, compare=True, **asked)
    paper = model.generate(6, steering="paper", **asked)
    unsteered = [sample.unsteered for sample in default]
    assert score(unsteered) < 0.5 < 0.7 < min(score(default), score(paper))
    first, last, left_alone = (
        fmean(sample.confidence[control][frame] for sample in samples)
        for samples, frame in ((default, 0), (default, -1), (unsteered, -1))
    )
    assert last > max(first, left_alone) + 0.3
    assert len(default[0].confidence[control]) == len(default[0].trajectory)


def test_all_six_controls_combine(model):
    controls = {
        "length": 6,
        "template": "The ___ serves ___ ___ .",
        "content": ["food=Japanese", "name=The Mill"],
        "pos": "DET PROPN VERB ADJ NOUN PUNCT",
        "tree": "(S (NP * *) (VP * (NP * *)) *)",
        "span": "3,5,VP",
    }
    (sample,) = model.generate(seed=0, **controls)
    assert sample.text.startswith("The Mill serves Japanese ")
    assert [verdict.met for verdict in softmask.judge(sample)] == [True] * 5


def test_the_unsteered_twin_is_the_free_run_of_the_same_seed(model):
    free = model.generate(3, seed=2, candidates=1, length=14)
    steered = model.generate(3, seed=2, candidates=1, compare=True, **TARGETS["span"])
    watched = model.generate(3, seed=2, candidates=1, steering="none", **TARGETS["span"])
    assert [s.trajectory for s in free] == [s.unsteered.trajectory for s in steered] == [s.trajectory for s in watched]
    assert model.generate(seed=2, steps=2, compare=True)[0].unsteered is None


@pytest.mark.parametrize("steering", ["default", "paper"])
def test_a_huge_lambda_leaves_only_fluency(model, steering):
    options = {"seed": 0, "candidates": 1, **TARGETS["pos"]}
    samples = model.generate(4, steering=steering, lambda_=1e6, **options)
    assert [s.text for s in samples] == [s.text for s in model.generate(4, steering="none", **options)]


def test_the_papers_way_uses_neither_the_prior_nor_the_proofreader(device):
    model = softmask.Model(system := load_system(find_model("soft-mask"), torch.device(device)))
    options = {"seed": 0, "steps": 15, "steering": "paper", **TARGETS["tree"]}
    (before,) = model.generate(**options)
    for network in (system.steering.prior, system.stored.proofreader):
        for parameter in network.parameters():
            parameter.fill_(torch.nan)
    assert model.generate(**options) == [before]
    assert [rival.risk for rival in before.rivals] == sorted(rival.disagreement for rival in before.rivals)


def test_the_candidate_of_lowest_risk_is_kept_and_the_others_are_on_view(model):
    (sample,) = model.generate(seed=0, steps=15, candidates=5, content="food=Italian")
    (first,) = model.generate(seed=0, steps=15, candidates=1, content="food=Italian")
    assert sample.rivals[0].text == sample.text
    assert [rival.risk for rival in sample.rivals] == sorted(rival.risk for rival in sample.rivals)
    assert len({rival.text for rival in sample.rivals}) == 5
    assert first.text in [rival.text for rival in sample.rivals]


def test_mbr_prefers_the_consensus():
    texts = ["the pub is near the river", "the pub is near the centre", "a pub is near the river", "cheap food !"]
    risks = disagreements([text.split() for text in texts])
    assert risks[0] < min(risks[1:3]) <= max(risks[1:3]) < risks[3] == 1
    assert disagreements([["alone"]]) == [0]


def test_a_batch_mixes_free_and_steered_targets_of_any_length(model):
    targets = [{"length": 13}, TARGETS["tree"], TARGETS["span"], {"pos": "PROPN"}, {"span": "60,64,PP"}]
    options = {"seed": 0, "candidates": 1, "steps": 20}
    together = [sample for _, sample in model.generate_batch(targets, **options)]
    assert [len(sample.tokens) for sample in together] == [13, 13, 14, 1, 64]
    assert together[0].text == model.generate(length=13, **options)[0].text
    assert [list(sample.confidence) for sample in together] == [[], ["tree"], ["span"], ["pos"], ["span"]]


def test_a_long_record_gets_a_long_sentence(model):
    record = "name=Zizzi, food=French, priceRange=cheap, rating=high, area=riverside, near=Café Rouge, eatType=pub"
    short, long = (model.generate(20, seed=0, steps=1, candidates=1, content=c) for c in ("name=Zizzi", record))
    assert fmean(len(sample.tokens) for sample in long) > fmean(len(sample.tokens) for sample in short) + 4


def test_a_trees_likelihood_is_that_of_every_span_being_as_wanted(device):
    steering = load_system(find_model("soft-mask"), torch.device(device)).steering
    tree = softmask.Tree.read("(S (NP *) (VP *))")
    classifier, device = steering.classifier, steering.classifier.features.device
    valid = torch.tensor([[True, True, False]], device=device)
    state = classifier(classifier.features[None, 5:8], valid)
    logits = classifier.span_logits(state, *torch.tensor([[0, 0, 0], [0, 0, 1], [1, 0, 1]], device=device))
    truth = torch.zeros_like(logits)
    truth[[0, 1, 2], [steering.inventory.phrases.index(label) for label in ("S", "NP", "VP")]] = 1
    goals = encode_goals([Goal(tree=tree)], 3, steering.inventory, device)
    expected = -torch.nn.functional.binary_cross_entropy_with_logits(logits, truth, reduction="sum")
    assert float(classifier.likelihoods(state, valid, goals)["tree"]) == pytest.approx(float(expected), rel=1e-4)


@pytest.mark.parametrize(
    ("option", "cause"),
    [({"steering": "hard"}, "one of default, paper, none"), ({"lambda_": 0}, "λ"), ({"lambda_": float("nan")}, "λ")],
)
def test_a_bad_setting_is_named(model, option, cause):
    with pytest.raises(InputError, match=cause):
        model.generate(**option)
