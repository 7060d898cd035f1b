"""Keywords as people type or paste them."""

import pytest
from hypothesis import assume, given, strategies as st

import softmask
from softmask import InputError
from softmask.controls import outline_of
from softmask.runtime.folders.common import find_model, read_words
from softmask.text.spacing import detokenize


@pytest.fixture(scope="module")
def words():
    return read_words(find_model("english"))[1].words


def clean(typed, words=None):
    return outline_of({"keywords": typed}, known=words).asked["keywords"]


def meant(typed, words=None):
    """The phrases that the model is given to place."""
    return [detokenize(phrase) for phrase in outline_of({"keywords": typed}, known=words).place.args[0]]


@pytest.mark.parametrize(
    "typed",
    [
        *("- dog\n- park", "* dog\r\n* park\r\n", "•\tdog\n•\tpark", "-dog\n-park", "- [ ] dog\n- [x] park"),
        *("1. dog\n2. park", "1) dog\n2) park", "(1) dog, (2) park", "1.dog\n2.park", "1.\tdog\n2.\tpark"),
        *("a) dog\nb) park", "a. dog\nb. park", "- dog - park", "1. dog 2. park", "• dog • park"),
        *("['dog', 'park']", '["dog","park"]', '[\n  "dog",\n  "park",\n]', "('dog', 'park')", "{dog, park}"),
        *('"dog", "park"', "“dog”, “park”", "- `dog`\n- `park`", "1. **dog**\n2. **park**", "dog\tpark", "dog，park"),
        *("Dog, Park", "Dog, park", "- Dog\n- Park", "['Dog', 'Park']", "dog, park, dog,", ["- dog", "- park"]),
    ],
)
def test_the_marks_of_a_list_are_no_part_of_its_keywords(typed, words):
    assert clean(typed, words) == ["dog", "park"]


@pytest.mark.parametrize(
    "typed",
    [
        "-5, 3.5 stars, 1,000 people, C#, 3pm - late",
        "boys', 'tis, rock 'n' roll",
        "e. coli, 3. Mai, -ish, dog",
        "3. Mai",
        "J. Smith, A. Jones",
        "(very) old, pub (cheap)",
        "Paris, London",
        "Jack, Rose",
        "Rose",
        "park, Dog",
        "New York, NASA, I",
        "Zork, Blorp",
    ],
)
def test_what_belongs_to_a_keyword_stays(typed, words):
    assert clean(typed, words) == typed.split(", ")


def test_a_name_keeps_its_capital_beside_an_ordinary_word(words):
    assert clean("Paris, Dog, Coffee cup", words) == ["Paris", "dog", "coffee cup"]


def test_quotes_keep_a_keyword_to_the_letter(model):
    (sample,) = model.generate(keywords='"Cheap", "Smith, John"', seed=0, steps=4, candidates=1)
    verdicts = [(verdict.wanted, verdict.met) for verdict in softmask.judge(sample)]
    assert verdicts == [("Cheap", True), ("Smith, John", True)]
    assert "Smith, John" in sample.text


def test_capitals_follow_the_models_own_corpus(model):
    (sample,) = model.generate(keywords="Cheap, Food, Italian, The Mill", seed=0, steps=4, candidates=1)
    assert sample.request["keywords"] == ["cheap", "food", "Italian", "The Mill"]


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [("Dog, Park", ["dog", "park"]), ("Dog, Coffee", ["dog", "coffee"]), ("Jack, Paris", ["Jack", "Paris"])],
)
def test_everyday_english_judges_the_capital_of_a_word_that_the_corpus_lacks(model, typed, wanted):
    (sample,) = model.generate(keywords=typed, seed=0, steps=4, candidates=1)
    assert sample.request["keywords"] == wanted


PARTS = ["Dog", "Park", "dog", "1", "000", ". ", ")", "(", "[", "]", "- ", "-", ", ", ",", "\n", " ", "'", "“", "”"]


@given(st.lists(st.sampled_from(PARTS), max_size=10).map("".join))
def test_a_request_and_its_link_mean_the_same_keywords_again(words, typed):
    try:
        first = clean(typed, words)
    except InputError:
        assume(False)
    assert meant(first, words) == meant(", ".join(first), words) == meant(typed, words)
