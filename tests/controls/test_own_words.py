"""Complete, keywords and rewrite, on the restaurant model."""

import json
import re
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

import softmask
from softmask import InputError
from softmask.controls import outline_of
from softmask_app.cli import main

QUICK = {"seed": 0, "steps": 12, "candidates": 1}
SOURCE = "The pub near the river serves cheap Italian food."


def met(sample):
    return [verdict.met for verdict in softmask.judge(sample)]


@pytest.mark.parametrize(
    ("typed", "pattern"),
    [
        ("Zizzi serves", r"Zizzi serves.+"),
        ("... near the river.", r".+ near the river\."),
        ("The Mill … food … area.", r"The Mill.+ food.+ area\."),
        ("We cannot ... today.", r"We cannot.+today\."),
        ("Zork isn’t [MASK] <mask> ___, ...", r"Zork isn’t.+,.+"),
    ],
)
def test_the_words_stay_as_typed_and_the_gaps_vary(model, typed, pattern):
    samples = model.generate(8, complete=typed, **QUICK)
    assert all(re.fullmatch(pattern, sample.text) and met(sample) == [True] for sample in samples)
    assert len({len(sample.tokens) for sample in samples}) > 2


class TwoLengths:
    """It expects "dog" only in the third place, and its texts have four or five tokens."""

    counts_gaps = False

    def __init__(self):
        self.lengths = {4: 3000, 5: 1000}

    def logs(self, sentences, words):
        logs = np.zeros((len(sentences), max(map(len, sentences)), len(words)))
        logs[:, :, words.index("dog")] = np.where(np.arange(logs.shape[1]) == 2, 0, -30)
        return logs


def test_gaps_and_keywords_go_where_the_model_expects_their_words():
    outline, random = outline_of({"complete": "... dog ..."}), np.random.default_rng(0)
    drawn = [outline.frame(outline, TwoLengths(), random) for _ in range(400)]
    assert {slots.index("dog") for slots in drawn} == {2}
    ending = outline_of({"complete": "My old dog ..."})
    lengths = [len(ending.frame(ending, TwoLengths(), random)) for _ in range(400)]
    assert fmean(length == 4 for length in lengths) == pytest.approx(0.75, abs=0.06)
    (placed,) = outline_of({"keywords": "dog, a b"}).place([[None] * 4], TwoLengths(), [np.random.default_rng(1)])
    assert sorted(map(str.lower, filter(None, placed))) == ["a", "b", "dog"]
    assert outline_of({"keywords": "dog"}).place([[None] * 6], TwoLengths(), [random])[0].index("dog") == 2


def test_blanks_alone_fix_the_length_and_a_length_fixes_a_gap(model):
    assert len(model.generate(complete="It is ___.", **QUICK)[0].tokens) == 4
    assert {len(s.tokens) for s in model.generate(3, complete="It ... is ... .", length=9, **QUICK)} == {9}


def test_every_keyword_stands_in_the_text_in_varying_places(model):
    samples = model.generate(8, keywords="city centre, cheap; Zork", **QUICK)
    assert all(met(sample) == [True] * 3 and "city centre" in sample.text.lower() for sample in samples)
    assert len({sample.tokens.index("Zork") for sample in samples}) > 2
    assert model.generate(keywords=["cheap", "food"], length=2, **QUICK)[0].tokens in (
        ["Cheap", "food"],
        ["Food", "cheap"],
    )


def test_they_combine_with_each_other_and_with_steering(model):
    (sample,) = model.generate(
        complete="Zizzi is ...", keywords="river, Zizzi", content="food=French", seed=0, compare=True, candidates=2
    )
    assert (met(sample), sample.tokens.count("Zizzi")) == ([True] * 4, 1)
    assert sample.unsteered.given == sample.given
    (sample,) = model.generate(rewrite=SOURCE, content="food=French", seed=0, candidates=2)
    assert met(sample) == [True, True]


def test_a_verdict_shows_a_miss(model):
    (sample,) = model.generate(complete="It is ... food", keywords="cheap", **QUICK)
    for tokens, verdicts in (
        ("It is cheap", [False, True]),
        ("It is food", [False, False]),
        ("It is a food", [True, False]),
    ):
        assert met(replace(sample, tokens=tokens.split())) == verdicts


def test_a_rewrite_masks_the_important_words_first_and_changes_more_with_its_strength(model):
    def stayed(strength):
        samples = model.generate(8, rewrite=SOURCE, strength=strength, **QUICK)
        return fmean(a == b for sample in samples for a, b in zip(sample.tokens, source, strict=True))

    (sample,) = model.generate(rewrite=SOURCE, **QUICK)
    source, ranked = sample.noising[0].tokens, softmask.importance(SOURCE).words
    assert (sample.noising[-1].t, sample.noising[-1]) == (200, sample.trajectory[0])
    assert sample.trajectory[0].tokens == [None if word.bucket == 1 else word.word for word in ranked]
    assert stayed(0) == 1 > stayed(0.4) > 0.5 > stayed(1)
    assert met(model.generate(rewrite=SOURCE, strength=0)[0]) == [True]
    assert met(model.generate(rewrite=SOURCE, strength=0.004, candidates=1, temperature=0)[0]) == [False]


def test_flags_batch_keys_and_saved_files_agree(tmp_path, capsys, model):
    (tmp_path / "b.csv").write_text(f"rewrite;Strength\n{SOURCE};0,6")
    for given in (["--rewrite", SOURCE, "--strength", "0.6"], ["--batch", str(tmp_path / "b.csv")]):
        saved = tmp_path / f"{len(given)}.json"
        assert (
            main(
                [
                    "generate",
                    *given,
                    "--seed",
                    "0",
                    "--steps",
                    "12",
                    "--candidates",
                    "1",
                    "--json",
                    "--save",
                    str(saved),
                ]
            )
            == 0
        )
        (sample,) = model.generate(rewrite=SOURCE, strength=0.6, **QUICK)
        assert json.loads(capsys.readouterr().out)["text"] == sample.text
        assert [frame.tokens for frame in softmask.open_sample(saved).noising] == [f.tokens for f in sample.noising]


@pytest.mark.parametrize(
    ("controls", "cause"),
    [
        ({"complete": " "}, "empty"),
        ({"complete": "a ... " * 40}, "at least 80 tokens, but the limit is 64"),
        ({"complete": "It is a ...", "length": 3}, "at least 4 tokens, but the length asks for 3"),
        ({"complete": "It ...", "template": "A ___"}, "template and complete"),
        ({"keywords": ","}, "from 1 to 5 keywords, not 0"),
        ({"keywords": "a, b, c, d, e, f"}, "not 6"),
        ({"keywords": [3]}, "can't be 3"),
        ({"keywords": "a b, c", "length": 2}, "keywords needs at least 3 tokens"),
        ({"keywords": "fast food", "template": "___ is ___"}, "'fast food' don't fit"),
        ({"rewrite": "It is.", "keywords": "pub"}, "keywords and rewrite"),
        ({"rewrite": "It is.", "length": 5}, "asks for 3 tokens"),
        ({"rewrite": "It is.", "strength": 2}, "from 0 to 1"),
        ({"strength": 0.5}, "Give a text to rewrite"),
    ],
)
def test_an_impossible_request_names_its_cause(model, controls, cause):
    with pytest.raises(InputError, match=cause):
        model.check(**controls)
