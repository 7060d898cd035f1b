"""Adapters as release 106c2d0 stored them, on a tiny BERT. Never rewrite their files in tests/data."""

import json
import shutil
from pathlib import Path

import pytest

import softmask

STORED = Path(__file__).parents[1] / "data" / "adapter-format-3"


@pytest.fixture(autouse=True)
def beside_its_base(tmp_path, monkeypatch, toy_sentences):
    """The folders name their base by a relative path."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "toy.txt").write_text("\n".join(toy_sentences * 3))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("asked", [{}, {"noise": "gaussian"}, {"complete": "this old ... itself ."}])
def test_it_opens_and_writes_its_grammar(asked, toy_sentences):
    samples = softmask.load("model").generate(40, seed=0, **asked)
    assert sum(" ".join(sample.tokens) in toy_sentences for sample in samples) >= 24


def test_its_avoided_words_stay_avoided():
    path = Path("model/config.json")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"avoided": "old dog"}))
    written = {token for sample in softmask.load("model").generate(40, seed=0) for token in sample.tokens}
    assert {"red", "bird"} <= written
    assert not {"old", "dog"} & written


def test_its_unfinished_run_is_resumed_and_can_be_cleaned(toy_sentences):
    words = Path("unfinished/words.json")
    stored = json.loads(words.read_bytes())
    stored["occurrences"]["Rumpelstiltskin"] = [1, 1]
    words.write_text(json.dumps(stored))

    folder = softmask.train("toy.txt", "unfinished", from_="model", batch_tokens=150, resume=True, device="cpu")
    copy = softmask.clean(folder, "copy")
    assert "Rumpelstiltskin" not in (copy / "words.json").read_text("utf-8")
    model = softmask.load(copy)
    assert model.training["step"] == 30
    assert sum(" ".join(sample.tokens) in toy_sentences for sample in model.generate(40, seed=0)) >= 24
