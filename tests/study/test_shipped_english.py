"""The shipped `english`, on its real base."""

import json

import pytest

import softmask
from softmask.runtime.folders.common import find_model
from softmask.study.results_file import checksum_of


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
    avoided = json.loads((find_model("english") / "config.json").read_bytes())["avoided"].split(", ")
    assert "gun" in avoided
    (sample,) = english.generate(complete="The soldier loaded his ___ and fired.", seed=0)
    assert not {one.word for frame in sample.trajectory for one in frame.positions[4].candidates} & {*avoided}
    assert "a ban changed it" in sample.trajectory[-1].positions[4].note


def test_a_blank_repeats_a_word_of_several_pieces(english):
    (sample,) = english.generate(complete="A giraffe and a lion had a race. The lion lost, so the ___ won.", seed=0)
    assert sample.tokens[-3] == "giraffe"
    assert 0.3 < sample.trajectory[1].positions[-3].confidence <= 1


def test_a_long_word_of_the_context_does_not_lose_to_a_short_one_for_its_many_pieces(english):
    text = "He planted a rhododendron near the gate. Now the ___ is taller than he is."
    assert english.generate(complete=text, seed=0)[0].text == text.replace("___", "rhododendron")


def test_it_closes_an_open_quote(english):
    texts = [sample.text for sample in english.generate(6, complete='She said, "I want ...', seed=0)]
    assert all(text.startswith('She said, "I want ') for text in texts)
    assert sum(text.count('"') == 2 for text in texts) >= 5


def test_a_gap_in_a_text_of_200_words_leaves_the_rest_as_typed(english):
    half = "The boys' bikes stood  outside at -5°C.\nNobody came - it was 3pm.\n\n" * 8
    (sample,) = english.generate(complete=f"{half}It began to ... Then we left.\n{half}", seed=0, steps=2, looks=0)
    assert len(sample.text.split()) > 200
    assert sample.text.startswith(f"{half}It began to")
    assert sample.text.endswith(f" Then we left.\n{half}")


def test_a_text_without_a_gap_gets_more_than_a_full_stop(english):
    samples = english.generate(8, complete="Once upon a time", seed=0, steps=2, looks=0)
    assert min(sample.given.count(False) for sample in samples) > 1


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
    samples = english.generate(2, pos=found.tags, tree=found.tree, seed=0, candidates=4, judge=softmask.Analyser())
    assert [verdict.met for sample in samples for verdict in sample.verdicts] == [True] * 4


@pytest.mark.parametrize("value", ["positive", "negative"])
def test_a_rewrite_takes_the_sentiment_that_is_asked_for(english, value):
    (sample,) = english.generate(rewrite="The food at the hotel was cold.", content={"sentiment": value}, seed=0)
    assert {verdict.control: verdict.met for verdict in softmask.judge(sample)} == {"content": True, "rewrite": True}


def test_an_unknown_keyword_is_not_drawn_to_the_start(english):
    samples = english.generate(6, keywords="umbrella, hippopotamus", length=9, seed=0, candidates=1, steps=1, looks=0)
    assert sum(sample.given[0] for sample in samples) <= 1


def test_a_free_sentence_has_no_more_words_than_the_default_steps(english):
    lengths = {len(sample.tokens) for sample in english.generate(60, seed=0, candidates=1, steps=1, looks=0)}
    assert len(lengths) > 6
    assert max(lengths) <= english.default_steps - 1 < max(english.statistics.lengths)
