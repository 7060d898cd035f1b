"""`Model.surprisals`: each word of a text, read with the rest in view."""

import math

import pytest

import softmask
from softmask.runtime.surprisals import surprisals
from softmask.text.bans import Bans

ODD = "The Eagle is a  cheap coffee shop near near the “zebra”.\n"


def test_each_word_comes_back_as_typed_and_the_odd_ones_are_doubted(model):
    read = model.surprisals(ODD)
    assert softmask.detokenize([one.word for one in read]) == ODD
    assert {one.word for one in read[:8] if one.doubted} == {"near"}
    for one in read:
        chances = [candidate.probability for candidate in one.replacements]
        assert chances == sorted(chances, reverse=True)
        assert sum(chances) + math.exp(-one.nats) <= 1.001
        assert one.word not in dict(one.replacements)
        assert one.doubted == (one.nats - one.entropy > 3)


def test_english_mends_agreement_with_whole_words(english):
    read = {one.word: one for one in english.surprisals("The children plays with giraffes, but he don't.")}
    assert read["plays"].doubted
    assert read["plays"].replacements[0].word in ("play", "played")
    assert read["do"].replacements[0].word in ("does", "did")
    assert not read["giraffes"].doubted
    assert all(word in english.statistics.words for word, _ in read["giraffes"].replacements)


def test_no_replacement_is_banned_alone_or_in_a_phrase(model):
    tokens = ["It", "is", "a", "cheap", "coffee", "shop", "near", "the", "park", "."]
    diffusion = model._system.model  # noqa: SLF001
    first, second, *others = dict(surprisals(diffusion, tokens, Bans([]))[8].replacements)
    left = surprisals(diffusion, tokens, Bans([first, f"the {second}"]))[8].replacements
    assert list(dict(left))[: len(others)] == others


def test_english_offers_no_word_of_its_ban_lists(english):
    read = english.surprisals("He was stabbed, and the floor was covered in water.")
    assert "blood" not in dict(read[-2].replacements)
    assert len(read[-2].replacements) == 5


def test_a_long_text_takes_few_passes_and_can_be_stopped(model):
    reports = []
    assert len(model.surprisals("It is a pub . " * 12, reports.append)) == 60
    assert reports[-1].tokens <= 900
    with pytest.raises(ZeroDivisionError):
        model.surprisals("It is a pub.", lambda progress: 1 / 0)


@pytest.mark.parametrize(("text", "cause"), [(" ", "empty"), (7, "must be text"), ("a " * 65, "limit is 64")])
def test_a_bad_text_is_refused(model, text, cause):
    with pytest.raises(softmask.InputError, match=cause):
        model.surprisals(text)
