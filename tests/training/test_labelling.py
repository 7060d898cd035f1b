import json
import shutil

import pytest

import softmask
from softmask import Analyser, InputError
from softmask.training.labelling import read_labels


def test_an_interrupted_file_is_continued_to_the_same_result(toy_file, tmp_path, toy_sentences):
    whole = softmask.label(toy_file, tmp_path / "whole.jsonl")
    broken = softmask.label(toy_file, tmp_path / "broken.jsonl", limit=10)
    broken.write_bytes(broken.read_bytes()[:-9])
    assert len(read_labels(broken).texts) == 9
    seen = []
    softmask.label(toy_file, broken, on_progress=seen.append)
    assert (seen[0].step, seen[-1].step) == (9, len(toy_sentences))
    assert broken.read_bytes() == whole.read_bytes()
    assert all(" ".join(text.tokens) == toy_sentences[number] for number, text in read_labels(whole).texts.items())


def test_another_file_is_never_written_over(toy_file, toy_corpus, tmp_path):
    for out, cause in ((toy_corpus[1], "another corpus"), (toy_file, "line 1, can't be read as labels")):
        before = out.read_bytes()
        with pytest.raises(InputError, match=cause):
            softmask.label(toy_file, out)
        assert out.read_bytes() == before
    with pytest.raises(InputError, match="spaCy can't load"):
        softmask.label(toy_file, tmp_path / "new.jsonl", analyser=Analyser("none_such"))
    assert not (tmp_path / "new.jsonl").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "format 2"),
        ("DET NOUN", "NOUN", "line 2.*don't agree"),
        ("(S", "((S", "unbalanced"),
    ],
)
def test_a_damaged_line_is_named(toy_corpus, tmp_path, old, new, cause):
    (tmp_path / "bad.jsonl").write_text(toy_corpus[1].read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        read_labels(tmp_path / "bad.jsonl")


@pytest.mark.parametrize("pretrained", [False, True])
def test_a_parser_learns_the_toy_grammar(toy_corpus, bert, tmp_path, monkeypatch, pretrained):
    monkeypatch.setattr("softmask.study.trainers.parser._BATCH_TOKENS", 100)
    encoder = shutil.copytree(bert[0], tmp_path / "bert")
    labels, options = ([toy_corpus[1]] * 2, {"encoder": str(encoder)}) if pretrained else (toy_corpus[1], {})
    folder = softmask.train_parser(labels, tmp_path / "parser", steps=120, **options)
    shutil.rmtree(encoder)
    found = Analyser(str(folder), str(folder)).analyse("these red cats see themselves .")
    assert " ".join(found.tags) == "DET ADJ NOUN VERB PRON PUNCT"
    assert str(found.tree) == "(S (NP * * *) (VP * (NP *)) *)"
    assert json.loads((folder / "parser.json").read_bytes())["format"] == 2
