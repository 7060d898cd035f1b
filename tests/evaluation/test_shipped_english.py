"""The shipped `english`, on its real base."""

import json

import pytest

import softmask
from softmask.evaluation.results import checksum_of
from softmask.systems.folders import find_model


def test_the_published_results_are_of_these_weights_and_settings(english):
    results = softmask.published_results()["evaluations"]["english"]
    assert results["model"]["checksum"] == checksum_of(find_model("english"))
    assert f"--steps {english.training['step']} --seed {english.training['seed']}" in english.training["command"]
    assert softmask.published_settling("english").shown.lead >= 0.3
    assert softmask.published_settling("english", "gaussian").shown.lead < 0.3


def test_easy_words_come_first_and_no_avoided_word_comes(english):
    samples = english.generate(12, length=9, seed=0, candidates=1)
    assert softmask.settling(samples).shown.lead > 0.2
    assert len({sample.text for sample in samples}) == 12
    assert sum(sample.text[0].isupper() and sample.text[-1] in ".?!" for sample in samples) >= 11
    avoided = json.loads((find_model("english") / "config.json").read_bytes())["avoided"].split()
    assert "gun" in avoided
    frames = english.generate(complete="The soldier loaded his ___ and fired.", seed=0, candidates=1)[0].trajectory
    assert not {one.word for frame in frames for one in frame.positions[4].candidates} & {*avoided}


@pytest.mark.parametrize(("country", "capital"), [("France", "Paris"), ("Czechoslovakia", "Prague")])
def test_a_given_word_is_read_however_rare(english, country, capital):
    (sample,) = english.generate(complete=f"The capital of {country} is ___.", temperature=0, candidates=1, seed=0)
    assert (sample.text, sample.notes) == (f"The capital of {country} is {capital}.", ())


def test_importance_and_noise_agree_on_the_buckets(english):
    text = "My cat likes quantum physics."
    ranked = softmask.importance(text, corpus=english.statistics).words
    assert [one.bucket for one in english.corrupt(text).trajectory[0].positions] == [word.bucket for word in ranked]
    assert [word.word for word in ranked if word.bucket == 1] == ["quantum", "physics"]


def test_it_is_steered_by_a_visitors_own_sentence(english):
    found = softmask.Analyser().analyse("Where can I get good sushi?")
    samples = english.generate(2, pos=found.tags, tree=found.tree, seed=0, judge=softmask.Analyser())
    assert [verdict.met for sample in samples for verdict in sample.verdicts] == [True] * 4


@pytest.mark.parametrize("value", ["positive", "negative"])
def test_a_rewrite_takes_the_sentiment_that_is_asked_for(english, value):
    (sample,) = english.generate(rewrite="The food at the hotel was cold.", content={"sentiment": value}, seed=0)
    assert {verdict.control: verdict.met for verdict in softmask.judge(sample)} == {"content": True, "rewrite": True}


def test_an_unknown_keyword_is_not_drawn_to_the_start(english):
    samples = english.generate(6, keywords="umbrella, hippopotamus", length=9, seed=0, candidates=1, steps=1)
    assert sum(sample.given[0] for sample in samples) <= 1


def test_a_free_sentence_has_no_more_words_than_the_default_steps(english):
    lengths = {len(sample.tokens) for sample in english.generate(60, seed=0, candidates=1, steps=1)}
    assert len(lengths) > 6
    assert max(lengths) <= english.default_steps < max(english.statistics.lengths)
