"""`Model.log_likelihood` and `softmask likelihood`. test_known_answer.py holds them to an exact denoiser."""

import json

import pytest

import softmask
from softmask import InputError
from softmask_app.cli import main

TEXTS = ["The Eagle is a coffee shop.", "The Eagle a is coffee shop.", "It is cheap."]


def test_a_texts_estimate_depends_on_the_seed_and_not_on_the_other_texts(model):
    good, bad, short = model.log_likelihood(TEXTS, seed=1)
    assert 0 > good > bad + 5
    assert model.log_likelihood(TEXTS[:0:-1], seed=1) == [short, bad]
    assert model.log_likelihood(TEXTS[:1], seed=2) != [good]
    assert model.log_likelihood([]) == []


def test_english_prefers_agreement(english):
    good, bad = english.log_likelihood(["These giraffes are tall.", "These giraffes is tall."], draws=8)
    assert good > bad + 2


@pytest.mark.parametrize(
    ("texts", "keywords", "cause"),
    [
        ("One text.", {}, "must be a list"),
        (["Fine.", " "], {}, "Target 1: The text is empty"),
        (TEXTS, {"draws": 0}, "number of draws"),
        (TEXTS, {"seed": -1}, "The seed"),
    ],
)
def test_bad_input_is_named(model, texts, keywords, cause):
    with pytest.raises(InputError, match=cause):
        model.log_likelihood(texts, **keywords)


def test_the_command_scores_a_file_as_the_library_does(tmp_path, capsys):
    file = tmp_path / "texts.txt"
    file.write_text("\n".join(TEXTS))
    assert main(["likelihood", str(file), "--json", "--seed", "3"]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [line["text"] for line in lines] == TEXTS
    assert [line["log_likelihood"] for line in lines] == softmask.load().log_likelihood(TEXTS, 3)

    file.write_text("\n".join([*TEXTS, "very " * 70]))
    assert main(["likelihood", str(file)]) == 2
    assert "text 4: The text has 70 tokens" in capsys.readouterr().err
