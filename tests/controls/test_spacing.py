"""Typed text stays exactly as typed."""

import copy
import json
import pickle
import re

import numpy as np
import pytest
from hypothesis import assume, example, given, settings, strategies as st

import softmask
from softmask import InputError
from softmask.baselines.records import Records
from softmask.controls import outline_of
from softmask.text.retyping import as_typed
from softmask.text.spacing import detokenize, space_between
from softmask.text.tokens import MAX_TEXT_TOKENS, Token, readable, typed_tokens
from softmask.text.vocabulary import Vocabulary

QUICK = {"seed": 0, "steps": 4, "candidates": 1}
TYPED = [
    "It was -5 degrees at 3pm - very cold",
    "The boys' bikes and the girls' coats",
    "It is 20°C, and I cannot write C#",
    "Roses are red,\r\n\tviolets  aren’t\n\nCafe\u0301 fam\u00adily",
]
PIECES = [*"ab1 \n\t\r\xa0.,-'\"’(£%_…<\u0301\u200b\u00ad\u200d😀汉", "cannot", "n't", "im", "3pm", "www.a.b"]
TEXTS = st.one_of(st.text(max_size=20), st.lists(st.sampled_from(PIECES), max_size=15).map("".join))
STORY = "My neighbour's daughter (aged twelve) walked, with somewhat reluctant steps, towards the station.\n" * 16


class OneLength:
    """A reader that leaves every gap at one token."""

    counts_gaps = False

    def __init__(self):
        self.lengths = {}

    def logs(self, sentences, words):
        return np.stack([np.full((max(map(len, sentences)), len(words)), -99.0 * len(one)) for one in sentences])


def filled(control, text, *words):
    """The text that a model makes by writing `words` into the blanks and gaps."""
    outline = outline_of({control: text})
    if outline.frame:
        outline = outline.filled(outline.frame(outline, OneLength(), np.random.default_rng(0)))
    assert outline.slots.count(None) == len(words)
    written = iter(words)
    return detokenize(as_typed([slot or next(written) for slot in outline.slots], (), outline.breaks))


@given(TEXTS)
@example("\ufeff a\u200b\u0301. \u200b ")
def test_any_text_comes_back_from_its_tokens(text):
    assume(readable(text).strip())
    tokens = typed_tokens(text)
    assert detokenize(tokens) == text
    assert all(token.split() == [token] and token == readable(token.typed) for token in tokens)


@settings(max_examples=40, deadline=None)
@given(TEXTS)
def test_a_rewrite_at_strength_0_returns_any_text_unchanged(model, text):
    assume(readable(text).strip() and not re.search(r"[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]", text))
    (sample,) = model.generate(rewrite=text, strength=0, **QUICK)
    opened = softmask.open_sample(sample.export("json"))
    assert sample.text == opened.text == detokenize(opened.tokens) == opened.request["rewrite"] == text


def test_a_token_survives_copies_and_is_a_plain_word_in_json():
    tokens = typed_tokens(TYPED[3])
    for copied in (pickle.loads(pickle.dumps(tokens)), copy.deepcopy(tokens), [*map(copy.copy, tokens)]):
        assert detokenize(copied) == TYPED[3]
    assert json.loads(json.dumps(tokens))[-2:] == ["Café", "family"]


@pytest.mark.parametrize("text", TYPED)
def test_every_control_keeps_what_was_typed(model, text):
    assert model.generate(complete=f"{text} ...", **QUICK)[0].text.startswith(text)
    assert model.generate(template=f"___ {text}", **QUICK)[0].text.endswith(text)
    (sample,) = model.generate(rewrite=text, strength=0, **QUICK)
    assert sample.text == text
    again = model.generate(template=sample.template([0]), **QUICK)[0]
    assert again.text.endswith(text[text.index(" ") :])
    assert detokenize(model.corrupt(text).tokens) == text
    assert detokenize([word.word for word in softmask.importance(text).words]) == text


def test_a_keyword_keeps_its_spacing_and_stands_apart(model):
    for sample in model.generate(6, keywords="-5, 20°C, C#, 3pm - late", **QUICK):
        assert sample.text == sample.text.strip()
        assert all(re.search(f"(^|[ (£-]){word}", sample.text) for word in ("-5", "20°C", "C#", "3pm - late"))


@pytest.mark.parametrize(
    ("typed", "words", "text"),
    [
        ("I went home ...", ["."], "I went home."),
        ("I went home. ...", ["Then"], "I went home. Then"),
        ("I went home....", ["Then"], "I went home. Then"),
        ("I went home. . . .", ["Then"], "I went home. Then"),
        ("I went home.", ["Then"], "I went home. Then"),
        ("I went home.\n", ["Then"], "I went home.\nThen"),
        ("I went home...", ["again"], "I went home again"),
        ("I went home...", [Token("s", "")], "I went home s"),
        ("I went . . . home", ["back"], "I went back home"),
        ("It is ....", ["good"], "It is good."),
        ("It is ... .", ["good"], "It is good."),
        ("Wait… what", [","], "Wait, what"),
        ("Wait,...what", ["but"], "Wait, but what"),
        ('She said, "...', ["No"], 'She said, "No'),
        ('She said, "I want ...', ['"'], 'She said, "I want"'),
        ('"I want ..." she said.', ["it"], '"I want it" she said.'),
        ('"No,"...', ["she"], '"No," she'),
        ("It is 3pm - ...", ["late"], "It is 3pm - late"),
        ("It was ... -5", ["only"], "It was only -5"),
        ("£___ or ___%", ["5", "9"], "£5 or 9%"),
        ("At ___:30", ["5"], "At 5:30"),
        ("Red ___\n___ blue", ["one", "two"], "Red one\ntwo blue"),
        ("Red ...\n...\n\n___", ["one", "two", "three"], "Red one\ntwo\n\nthree"),
        ("It [MASK][MASK].", ["is", "good"], "It is good."),
        ("It is<mask>.", ["good"], "It is good."),
        ("It <|mask|> <MASK> [mask]", ["is", "so", "good"], "It is so good"),
        ("<extra_id_0> is <extra_id_1>.", ["It", "good"], "It is good."),
    ],
)
def test_written_words_take_their_places(typed, words, text):
    assert filled("complete", typed, *words) == text


@pytest.mark.parametrize(
    "blank", ["___", "[MASK]", "[mask]", "<MASK>", "<|mask|>", "<extra_id_1>", "[BLANK]", r"\_\_\_", "＿＿＿"]
)
def test_a_template_takes_every_kind_of_blank(blank):
    assert filled("template", f"Wait... {blank}% at {blank}:30", "9", "5") == "Wait... 9% at 5:30"


def test_a_sentinel_is_a_gap_and_a_mask_is_a_blank():
    for gap in ("<extra_id_0>", "[gMASK]", "[...]", "[…]"):
        assert outline_of({"complete": f"It {gap} here"}).length is None
        assert filled("complete", f"It {gap} here", "is") == "It is here"
    assert outline_of({"complete": "It <|mask|> here"}).length == 3


def test_a_model_that_writes_pieces_chooses_its_own_spaces():
    assert detokenize([Token("It", " "), Token("is", " "), Token("-", " "), Token("5", "")]) == "It is -5"
    home = typed_tokens("home ")[0]
    assert [space_between(home, word) for word in (Token(".", ""), Token("-", " "), ".", None)] == ["", " ", "", " "]


@pytest.mark.parametrize(
    ("source", "words", "text"),
    [
        ("It isn’t  cheap.", "It is n't good .", "It isn’t  good."),
        ("It isn’t cheap.", "It is very cheap and", "It is very cheap and"),
        ("I cannot go", "I will not go", "I will not go"),
        ("A family-friendly pub", "A kid - friendly pub", "A kid-friendly pub"),
        ("A family-friendly pub", "A family , friendly pub", "A family, friendly pub"),
        ("Cold - very cold", "Hot - so .", "Hot - so."),
        ("one two\nthree four", "one a b four", "one a\nb four"),
    ],
)
def test_a_rewrite_keeps_the_typed_spacing_where_it_reads_right(source, words, text):
    assert detokenize(as_typed(words.split(), typed_tokens(source), {})) == text


def test_a_rewrite_gives_kept_words_back_in_their_typed_form(model):
    source = "The pub isn’t  cheap,\nbut it’s near the river."
    (sample,) = model.generate(rewrite=source, strength=0.004, candidates=1, temperature=0)
    assert (sample.text, sample.trajectory[-1].tokens, any(sample.given)) == (source, sample.tokens, False)


def test_a_template_keeps_a_line_break_between_two_blanked_words(model):
    (sample,) = model.generate(rewrite="The pub\nserves food.", strength=0, **QUICK)
    (again,) = model.generate(template=sample.template([1, 2]), **QUICK)
    assert (again.text.count("\n"), again.request["template"]) == (1, "The ___\n___ food.")


@pytest.mark.parametrize("control", ["complete", "template", "rewrite"])
def test_the_limit_on_a_text_is_the_models(model, control):
    text = f"{STORY}___"
    assert len(text.split()) > 200
    assert outline_of({control: text}, max_tokens=MAX_TEXT_TOKENS).length > 280
    with pytest.raises(InputError, match=r"the limit is 64\..* english takes up to 320 tokens"):
        model.check(**{control: text})
    with pytest.raises(InputError, match=r"the limit is 320\. [\w ]+\.$"):
        outline_of({control: "a " * 320 + "___"}, max_tokens=MAX_TEXT_TOKENS)


def test_steering_stays_within_the_small_limit():
    with pytest.raises(InputError, match=r"Steering reaches 64 tokens, and this text needs 71\..*without spans"):
        outline_of({"complete": "a " * 70, "span": "1,2,NP"}, max_tokens=MAX_TEXT_TOKENS)
    assert outline_of({"complete": "a " * 60, "span": "1,2,NP"}, max_tokens=MAX_TEXT_TOKENS).max_tokens == 64


def test_importance_takes_a_long_text_in_the_order_that_needs_tags():
    words = softmask.importance(STORY, order="pos").words
    assert [word.tag for word in words if word.word == "station"] == ["NOUN"] * 16


@pytest.mark.parametrize("text", [*TYPED, 'She said, "I want', "I went home.", "It was a giraf"])
def test_gpt2_keeps_what_was_typed_and_starts_a_new_word(distilgpt2, text):
    sample = softmask.complete_with_gpt2(f"{text} ...")
    assert re.match(rf"{re.escape(text)}\W", sample.text)
    first = sample.trajectory[-1].positions[sample.given.index(False)]
    assert first.word.before == " " or not first.word[0].isalnum()
    assert detokenize(softmask.open_sample(sample.export("json")).tokens) == sample.text
    assert [verdict.met for verdict in sample.verdicts] == [True]


@pytest.mark.parametrize("name", ["C# 4U", "-5°C Bar", "The Boys' Club", "Open 3pm - late"])
def test_a_left_to_right_system_copies_a_name_with_its_spacing(name):
    records = Records(Vocabulary(["a"]), {"name": [name]}, ["name"])
    spelled = records.spell(records.slots["name"], {"name": name})
    assert detokenize([*spelled, "is", *spelled, "."]) == f"{name} is {name}."


def test_a_blank_inside_a_word_is_refused():
    for text in ("They are ___ing", "They are [MASK]ing", "un___"):
        with pytest.raises(InputError, match="has a blank inside"):
            outline_of({"complete": text})
