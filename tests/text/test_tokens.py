import pytest
from hypothesis import given, strategies as st

from softmask import InputError
from softmask.text.spacing import detokenize
from softmask.text.tokens import is_function_word, sentence_tokens, tokenize


@pytest.mark.parametrize(
    "text",
    [
        "It isn't a family-friendly pub, but it's cheap.",
        "Prices are £20-25 (about $30); we'll see!",
        "The Wrestlers' food costs £20-£25.",
        "They call it \"good\" and 'cheap' here.",
        "“It isn’t bad,” she said.",
    ],
)
def test_ordinary_spacing_comes_back(text):
    assert detokenize(tokenize(text)) == text


@given(st.lists(st.sampled_from(["a", "-", "'", '"', "£", ".", "n't", "(", "<b>", "😀"])))
def test_joining_changes_only_spaces(tokens):
    assert detokenize(tokens).replace(" ", "") == "".join(tokens)


def test_decomposed_accents_equal_composed_ones():
    assert tokenize("Cafe\u0301  Rouge\n") == ["Café", "Rouge"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "empty"),
        (" \n", "empty"),
        (7, "must be text"),
        ("a " * 65, "65 tokens; the limit is 64"),
        ("a" * 3001, "3,001 characters"),
        ("a\0b", "U.0000"),
        ("a\ud800", "U.D800"),
    ],
)
def test_what_is_no_sentence_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        sentence_tokens(text)


def test_function_words_are_stop_words_and_punctuation():
    assert [is_function_word(word) for word in ["The", "is", ".", "Mill", "£"]] == [True, True, True, False, False]


def test_a_long_run_of_marks_is_split_as_a_short_one_is():
    marks = "$(!?*" * 8
    assert tokenize(f"Oh {marks} dear{'.' * 40}") == ["Oh", *marks, "dear", "." * 40]
    assert tokenize(marks[:30]) == [*marks[:30]]
