"""The task `next`."""

import json

import pytest

import softmask
from softmask.study.next_sentence import Pair, first_pairs

STORIES = [
    "The kitten was hungry. Anna gave the kitten some milk. It purred.",
    "The train to Paris was late. The passengers waited on the platform.",
    "Ben plays the violin. He practises the violin every day.",
    "The volcano erupted at night. Lava ran down the mountain.",
]


@pytest.fixture
def stories(tmp_path):
    unfit = ["Only one sentence.", "Wait... What now? Go.", "A line.\nAnother line."]
    path = tmp_path / "stories.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in STORIES + unfit))
    return path


def test_only_plain_prose_of_two_sentences_gives_a_pair(stories):
    pairs = first_pairs(softmask.read_corpus(stories))
    assert len(pairs) == len(STORIES)
    assert Pair("The kitten was hungry.", " Anna gave the kitten some milk.") in pairs


def test_its_own_context_is_worth_something_to_a_sentence(english, stories, tmp_path):
    (row,) = softmask.evaluate("english", out=tmp_path / "out.json", texts=stories, tasks=["next"])["rows"]
    assert row["human"]["worth"] > 1
    assert row["worth"] > 0
    assert row["worth_ratio"] == pytest.approx(row["worth"] / row["human"]["worth"], abs=0.01)
    assert not any(story[:20] in json.dumps(row) for story in STORIES)
