import json
import shutil
from pathlib import Path

import pytest

import softmask
from softmask import InputError
from softmask.runtime.folders.diffusion import read_model, write_model
from softmask.support.files import ASSETS
from softmask.support.tensors import read_tensors

# A tiny model of the toy grammar, as format 1 stores it. Every release must open it: never rewrite it.
FORMAT_1 = Path(__file__).parent / "data" / "model-format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "model")


@pytest.mark.parametrize(("candidates", "sound"), [(1, 36), (4, 40)])
def test_a_format_1_folder_still_knows_its_grammar(toy_sentences, candidates, sound):
    samples = softmask.load(FORMAT_1).generate(40, seed=0, candidates=candidates)
    assert sum(" ".join(sample.tokens) in toy_sentences for sample in samples) >= sound


def test_format_2_folders_still_know_their_grammar(toy_sentences):
    rounding, lstm = (softmask.load(FORMAT_1.with_name(f"{name}-format-2")) for name in ("l2", "lstm"))
    assert sum(" ".join(sample.tokens) in toy_sentences for sample in rounding.generate(10, seed=0)) >= 9
    (sample,) = lstm.generate(content="animal=dogs", search="beam")
    assert sample.tokens[-4] == "dogs"
    assert " ".join(sample.tokens) in toy_sentences


@pytest.mark.parametrize("name", ["config.json", "words.json", "weights.safetensors", "proofreader.safetensors"])
@pytest.mark.parametrize("content", [b"", b"{}", b"[]", b"\xff\x00"])
def test_a_damaged_file_is_named(folder, name, content):
    (folder / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        softmask.load(folder)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("config.json", '"steps": ', '"steps": -'),
        ("config.json", '"horizon": 500', '"horizon": "500"'),
        ("config.json", '"layers": ', '"layers": 9999'),
        ("words.json", '"lengths": {', '"lengths": {"0": 1, '),
        ("words.json", '"vocabulary": ["', '"vocabulary": ["x'),
    ],
)
def test_a_value_that_cannot_be_is_named_as_damage(folder, name, old, new):
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{name} is damaged"):
        softmask.load(folder)


def test_a_sorted_vocabulary_and_an_edited_size_are_named(folder):
    config, words = (json.loads((folder / name).read_bytes()) for name in ("config.json", "words.json"))
    config["architecture"]["layers"] += 1
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="doesn't fit the sizes in the JSON files"):
        softmask.load(folder)
    (folder / "words.json").write_text(json.dumps(words | {"vocabulary": sorted(words["vocabulary"])}))
    with pytest.raises(InputError, match=r"words\.json is damaged.*out of order"):
        softmask.load(folder)


def test_all_shipped_weights_of_our_own_formats_have_a_checksum():
    assert [path for path in ASSETS.rglob("*.safetensors") if "sha256" not in read_tensors(path)[1]] == []


def test_one_wrong_bit_in_new_weights_is_noticed(tmp_path):
    write_model(tmp_path, read_model(FORMAT_1))
    content = bytearray((tmp_path / "weights.safetensors").read_bytes())
    content[-100] ^= 1
    (tmp_path / "weights.safetensors").write_bytes(content)
    with pytest.raises(InputError, match=r"weights\.safetensors is damaged.*checksum"):
        softmask.load(tmp_path)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "config.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        softmask.load(folder)


def test_a_users_folder_keeps_a_name_that_a_shipped_model_took_later(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FORMAT_1, tmp_path / "fudge").parent)
    assert [softmask.load(name).system for name in ("fudge", "shipped:fudge")] == ["diffusion", "fudge"]


def test_a_wrong_name_lists_the_shipped_models():
    with pytest.raises(InputError, match="soft-mask, gaussian"):
        softmask.load("softmask")
