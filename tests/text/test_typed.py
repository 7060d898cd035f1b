"""Sentences as people type or paste them."""

import pytest

import softmask
from softmask.text.tokens import sentence_tokens

FAMILY = "👨\u200d👩\u200d👧"


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("\u200bThe fam\u00adily\ufeff.", ["The", "family", "."]),
        ("Er wohnt im Süden.", ["Er", "wohnt", "im", "Süden", "."]),
        ("Le café dont il parle", ["Le", "café", "dont", "il", "parle"]),
        ("I cannot, don't", ["I", "can", "not", ",", "do", "n't"]),
        (f"Hi {FAMILY}👍🏽🇫🇷!", ["Hi", FAMILY, "👍🏽", "🇫🇷", "!"]),
    ],
)
def test_a_word_is_what_a_reader_sees(model, text, tokens):
    assert sentence_tokens(text) == tokens
    assert model.generate(template=f"{text} ___", steps=1, candidates=1)[0].tokens[:-1] == tokens


def test_a_word_is_known_in_any_letter_case(model):
    assert [word.known for word in softmask.importance("THE zizzi My").words] == [True] * 3
    assert model.corrupt("THE zizzi").unknown == []
    lower, usual = (
        model.generate(template=f"{name} is ___ ___ .", seed=0, candidates=1)[0] for name in ("zizzi", "Zizzi")
    )
    assert (lower.tokens, lower.notes) == (["zizzi", *usual.tokens[1:]], usual.notes)


def test_a_clause_without_spaces_is_warned_of(model):
    assert "put spaces" in softmask.importance("这家餐厅非常好吃").notes[0]
    assert "put spaces" in model.generate(template="这家餐厅非常好吃 ___", steps=1)[0].notes[0]
    assert not softmask.importance("这家 餐厅").notes


def test_halves_of_contractions_and_currency_signs_are_unimportant():
    words = softmask.importance("I won't pay £20 because I can't eat oysters.", corpus="english").words
    first = {word.word for word in words if word.bucket == 1}
    assert (first >= {"pay", "eat", "oysters"}, first & {"wo", "ca", "£"}) == (True, set())
