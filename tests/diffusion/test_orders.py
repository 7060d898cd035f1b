"""Another order, sampler or setting than the model's own."""

import json

import pytest

import softmask
from softmask import InputError
from softmask.study.settling import settled_words
from softmask_app import links
from softmask_app.cli import main

QUICK = {"seed": 0, "length": 9, "steps": 9, "candidates": 1}


def longest_last(words):
    return [[len(word) for word in row] for row in words.tokens]


def times(sample):
    return [word.shown for word in settled_words(sample)]


def buckets(sample):
    return [position.bucket for position in sample.trajectory[-1].positions]


@pytest.mark.parametrize(("sampler", "steps"), [("fading", 10), ("unmasking", 9)])
def test_english_shows_each_order_and_still_labels_its_words_by_importance(english, sampler, steps):
    easy, left, sure, chance = (
        english.generate(order=order, sampler=sampler, seed=0, length=9, looks=0)[0]
        for order in ("importance", "left-to-right", "confidence", "random")
    )
    showing = [[not position.masked for position in frame.positions] for frame in left.trajectory]
    assert showing == [[at < step for at in range(9)] for step in range(steps + 1)]
    assert len({tuple(times(sample)) for sample in (easy, left, sure, chance)}) == 4
    means = softmask.settling([easy]).shown.means
    assert means[3] < means[1]
    assert buckets(left) == [word.bucket for word in softmask.importance(left.text, corpus=english.statistics).words]
    first = sure.trajectory[1].positions
    assert max(first, key=lambda position: position.confidence).signal > 0.45
    assert not any(sample.notes for sample in (easy, left, sure, chance))


def test_a_function_is_an_order_and_its_run_can_be_saved(model):
    samples = model.generate(5, order=longest_last, sampler="unmasking", **QUICK)
    for sample in samples:
        first = sample.trajectory[1].positions
        assert [len(one.word) for one in first if one.signal] == [min(len(one.word) for one in first)]
    assert softmask.open_sample(samples[0].export("json")).request["order"] == "function longest_last"


@pytest.mark.parametrize("order", softmask.ORDERS)
def test_a_model_of_one_order_takes_any_and_says_when_that_is_unfair(model, order):
    own, other = (model.generate(4, order=one, **QUICK | {"length": 30, "steps": 4}) for one in (None, order))
    same, alike = order == "importance", [one.trajectory for one in own] == [one.trajectory for one in other]
    assert (alike, "unfair" not in " ".join(other[0].notes)) == (same, same)


def test_what_changes_nothing_is_said(model):
    assert "changes nothing" in softmask.load("gaussian").generate(order="random", **QUICK)[0].notes[0]
    assert "takes a second look" in model.generate(looks=1, **QUICK)[0].notes[0]
    assert "Unmasking has no use for revision." in model.generate(sampler="unmasking", revision=1, **QUICK)[0].notes


@pytest.mark.parametrize("name", [name for name in softmask.SAMPLER_SETTINGS if name != "looks"])
def test_each_setting_changes_the_plain_loop(model, name):
    """test_adapters.py has the second look, which a small model doesn't take."""
    plain, changed = (model.generate(4, plain=True, **QUICK, **more) for more in ({}, {name: 0.5}))
    assert [one.trajectory for one in plain] != [one.trajectory for one in changed]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"order": "best"}, "order must be one of importance, relevance, .*, left-to-right"),
        ({"order": lambda words: [1]}, r"a number for each position, \(1, 9\) in all, not \(1,\)"),
        ({"order": lambda words: None}, "in all, not None"),
        ({"order": lambda words: words.tfidf * float("nan")}, "NaN"),
        ({"persistence": 2}, "persistence must be a number from 0 to 1"),
    ],
)
def test_bad_ones_are_refused(model, keywords, cause):
    with pytest.raises(InputError, match=cause):
        model.generate(**QUICK, **keywords)


@pytest.mark.parametrize("keywords", [{"order": "random"}, {"plain": True}, {"echo": 0}])
def test_a_left_to_right_system_takes_none(keywords):
    with pytest.raises(InputError, match="writes left to right"):
        softmask.load("fudge").generate(**keywords)


def test_flags_keywords_and_links_agree(model, capsys):
    (sample,) = model.generate(order="confidence", plain=True, echo=3, **QUICK)
    flags = [f"--{name}={value}" for name, value in QUICK.items()]
    assert main(["generate", "--order=confidence", "--plain", "--echo=3", "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["text"] == sample.text
    assert {"order=confidence", "plain=1", "echo=3.0"} <= set(links.query_of(sample).split("&"))
