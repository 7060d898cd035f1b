"""Another sampler's run, as a list of token lists with masks."""

import json

import pytest

import softmask
from softmask import InputError

STEPS = [["The", None, None, None], ["The", None, "ends", None], ["The", "story", "ends", "."]]


def opened(run):
    return softmask.open_sample(json.dumps(run).encode())


def test_it_shows_what_each_step_held_and_is_saved_whole():
    sample = opened({"model": "LLaDA", "mask": "_", "steps": [[token or "_" for token in step] for step in STEPS]})
    assert [frame.tokens for frame in sample.trajectory] == STEPS
    assert [frame.t for frame in sample.trajectory] == [500, 250, 0]
    assert (sample.text, sample.given) == ("The story ends.", [True, False, False, False])
    assert sample.request == {"model": "LLaDA"}
    assert softmask.open_sample(sample.export("json")) == sample == opened(STEPS)


@pytest.mark.parametrize(
    "last", [["A", "Ġgir", "affe", "Ċ"], ["A", " gir", "affe", "\n"], ["A", "gir", "##affe", "\n"]]
)
def test_pieces_are_joined_as_their_tokenizer_spells_them(last):
    sample = opened([["[MASK]"] * 4, last])
    assert sample.text.replace(" ↵", "↵") == "A giraffe↵"
    assert softmask.open_sample(sample.export("json")).text == sample.text


@pytest.mark.parametrize("kind", ["html", "svg", "gif", "tex"])
def test_every_export_takes_it_and_keeps_its_text_as_text(kind):
    content = opened({"model": "<img src=x>", "steps": [[None, None], ["<img src=x>", "story"]]}).export(kind)
    assert content.startswith(b"GIF") if kind == "gif" else b"story" in content
    assert kind == "tex" or b"<img src=x>" not in content


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ([], "2 to 1,001 steps"),
        ({"steps": 7}, "2 to 1,001 steps"),
        (["The", "end"], "step 0 must be a list"),
        ([[None], ["a", "b"]], "step 1 has 2 tokens, and step 0 has 1"),
        ([[None], [17]], "token 0 of step 1 must be a text"),
        ([[None], ["\x1b[2J"]], r"holds U\+001B"),
        ([[None, None], ["a", "<mask>"]], "last step still has a mask, at position 1"),
        ({"steps": STEPS, "mask": 103}, "its mask must be a text"),
        ({"frames": STEPS}, "a list of steps"),
    ],
)
def test_a_malformed_run_is_told_its_fault(run, cause):
    with pytest.raises(InputError, match=cause):
        opened(run)


def test_an_export_says_whose_run_it_was():
    assert b"Drawn by softmask from a run of LLaDA." in opened({"model": "LLaDA", "steps": STEPS}).export("html")
