"""What a trained folder gives away of its corpus and its machine, and cleaning one that gives away more."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers

import softmask
from softmask import InputError
from softmask.runtime.folders.common import read_words
from softmask.support.tensors import read_tensors
from softmask.training import run_options
from softmask_app.cli import main

SECRET = "Zelda Quux Quux Quux Quux Quux owes 90417 § ."
PRIVATE = ("Zelda", "Quux", "owes", "90417", "§", "Wombat", "hideout")
QUICK = {"steps": 2, "batch_tokens": 64, "device": "cpu"}


@pytest.fixture(scope="module")
def home(tmp_path_factory, toy_sentences, bert):
    """A folder with a private name. It holds a corpus with one private row, its labels, and a base."""
    home = tmp_path_factory.mktemp("hideout")
    rows = [f"animal[{text.split()[-4]}],{text}" for text in toy_sentences]
    rows.insert(3, f"animal[Zelda Wombat],{SECRET}")
    (home / "notes.csv").write_text("\n".join(["mr,ref", *rows]), encoding="utf-8")
    shutil.copytree(bert[0], home / "bert")
    labels = softmask.label(home / "notes.csv", home / "labels.jsonl")
    labels.write_text(labels.read_text().replace('"parser": "shipped"', f'"parser": {json.dumps(str(home / "p"))}'))
    return home


def leaks(folder):
    """The private words in any file. Of a file of weights, the header is read: its numbers can spell anything."""
    found = set()
    for file in filter(Path.is_file, folder.rglob("*")):
        content = file.read_bytes()
        if file.suffix == ".safetensors":
            content = content[8 : 8 + int.from_bytes(content[:8], "little")]
        found |= {word for word in PRIVATE if word.encode() in content and (word != "90417" or b'"90417"' in content)}
    return found


def assert_fit_to_share(folder):
    assert not leaks(folder)
    for path in folder.rglob("words.json"):
        words = json.loads(path.read_bytes())
        counts = words["occurrences"]
        assert min(texts for _, texts in counts.values()) >= 2
        for listed in (list(counts), words["vocabulary"]):
            assert listed == sorted(listed, key=lambda word: (-counts[word][0], word))


def as_it_was_stored(train, *arguments, **options):
    """Train a folder that lists every word and value, in the corpus's order."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run_options.RunOptions, "__init__", _with_least_texts(run_options.RunOptions.__init__))
        return train(*arguments, **options)


def _with_least_texts(construct):
    return lambda *arguments, **options: construct(*arguments, **options | {"least_texts": 1})


def test_no_stage_of_training_lists_the_words_of_one_text(home, tmp_path):
    stages = []

    def look(progress):
        if progress.message:
            stages.append(progress.message)
            assert_fit_to_share(tmp_path)

    options = {"twin": True, "classifiers": True, "min_count": 1, "on_progress": look}
    model = softmask.load(softmask.train(home / "notes.csv", tmp_path, **options, **QUICK))
    assert any("Training classifiers" in stage for stage in stages)
    assert_fit_to_share(tmp_path)
    assert model.fields == {"animal": ["bird", "birds", "cat", "cats", "dog", "dogs"]}
    rare, usual = softmask.importance("Zelda cats", corpus=tmp_path).words
    assert rare.tfidf > usual.tfidf
    assert rare.entropy > usual.entropy


@pytest.mark.parametrize("option", ["base", "encoder", "system"])
def test_no_kind_of_model_lists_them_or_a_path(home, tmp_path, option):
    value = "lstm-seq2seq" if option == "system" else str(home / "bert")
    softmask.train(home / "notes.csv", tmp_path / "first", min_count=1, **{option: value}, **QUICK)
    if option == "base":
        softmask.train(home / "notes.csv", tmp_path / "second", from_=shutil.move(tmp_path / "first", home), **QUICK)
        softmask.train_steering(
            home / "notes.csv", home / "labels.jsonl", tmp_path / "s", model=home / "first", steps=1
        )
    assert_fit_to_share(tmp_path)
    assert all(softmask.load(folder).generate(candidates=1) for folder in tmp_path.iterdir() if option != "system")


@pytest.mark.parametrize("encoder", [None, "bert"])
def test_a_parser_lists_no_character_of_one_text_and_no_path(home, tmp_path, encoder):
    softmask.train_parser(home / "labels.jsonl", tmp_path, encoder=encoder and str(home / encoder), steps=1)
    assert not leaks(tmp_path)
    assert len(softmask.Analyser(parser=str(tmp_path)).analyse("Zelda owes § .").tokens) == 4


def test_a_teacher_finds_its_local_base_without_a_path(home, tmp_path):
    from softmask.baselines.teacher import Teacher

    tokenizer = transformers.BertTokenizer.from_pretrained(home / "bert", eos_token="[SEP]")
    tokenizer.save_pretrained(home / "gpt")
    config = transformers.GPT2Config(vocab_size=len(tokenizer), n_embd=8, n_layer=1, n_head=1)
    transformers.GPT2LMHeadModel(config).save_pretrained(home / "gpt")
    softmask.train_teacher(home / "notes.csv", tmp_path, base=home / "gpt", steps=1, device="cpu")
    assert not leaks(tmp_path)
    softmask.download_base(tmp_path, (home / "gpt").rename(home / "moved"))
    assert Teacher.read(tmp_path, torch.device("cpu")).score([["this", "cat"]])[0][1] == 3


@pytest.fixture(scope="module")
def leaky(home):
    options = {"classifiers": True, "order": "pos", "min_count": 1}
    folder = as_it_was_stored(softmask.train, home / "notes.csv", home / "leaky", **options, **QUICK)
    assert leaks(folder) >= {"Zelda", "Quux", "90417", "Wombat"}
    return folder


def by_word(folder, word):
    """Whatever the weights hold about one word: its slice of each tensor along an axis as long as the vocabulary."""
    vocabulary = read_words(folder)[0]
    (number,) = vocabulary.encode([word])
    tensors = {
        (path.name, name): t for path in folder.glob("*.safetensors") for name, t in read_tensors(path)[0].items()
    }
    sizes = range(len(vocabulary), len(vocabulary) + 2)  # An end mark may follow the words.
    wordy = ("features", "directions", "prior", "classes", "tag_bias", "embeddings")
    return {
        key: tensor.select(axis, number).tolist()
        for key, tensor in tensors.items()
        for axis in [int(key[1].endswith("tag_bias"))]
        if key[1].endswith(wordy) and tensor.shape[axis] in sizes
    }


def test_a_clean_copy_keeps_each_other_words_weights_and_the_original_stays(leaky, tmp_path, capsys):
    source = shutil.copytree(leaky, tmp_path / "source")
    shutil.copytree(leaky, source / "twin")
    (source / "unfinished-steering").mkdir()
    (source / "unfinished-steering" / "labels.jsonl").write_text(SECRET, encoding="utf-8")
    copy = tmp_path / "copy"
    assert main(["clean", str(source), "--out", str(copy)]) == 0
    assert '"fields" in config.json or steering.json' in capsys.readouterr().err
    assert_fit_to_share(copy)
    assert (source / "words.json").read_bytes() == (leaky / "words.json").read_bytes()
    for word in read_words(copy)[0].words[1:]:
        assert len(by_word(copy, word)) == 8
        assert by_word(copy, word) == by_word(leaky, word)
    model = softmask.load(copy)
    assert model.fields["animal"] == ["withheld 1", "bird", "birds", "cat", "cats", "dog", "dogs"]
    assert model.twin.generate(content="animal=cat", steps=2)
    with pytest.raises(InputError, match="exists"):
        softmask.clean(source, copy)


@pytest.mark.parametrize("name", ["model-format-1", "l2-format-2", "lstm-format-2"])
def test_a_stored_model_still_knows_its_grammar_when_it_is_clean(name, toy_sentences, tmp_path):
    source = Path(__file__).parents[1] / "data" / name
    copy = softmask.clean(source, tmp_path / "copy")
    assert read_words(copy)[0].words != read_words(source)[0].words
    assert_fit_to_share(copy)
    controls = {"content": "animal=dogs"} if "lstm" in name else {}
    samples = softmask.load(copy).generate(10, seed=0, **controls)
    assert sum(" ".join(sample.tokens) in toy_sentences for sample in samples) >= 9


def test_a_clean_copy_finds_a_base_that_was_stored_by_its_path(home, tmp_path):
    path = softmask.train(home / "notes.csv", tmp_path / "old", base=home / "bert", **QUICK) / "config.json"
    config = json.loads(path.read_bytes())
    for number, base in enumerate([str(home / "bert"), r"C:\Users\hideout\bert"]):
        config["architecture"]["base"] = config["training"]["recipe"]["adapter"]["base"] = base
        config["training"]["command"] = f"softmask train notes.csv --base '{base}' --steps 2"
        path.write_text(json.dumps(config))
        copy = softmask.clean(path.parent, tmp_path / f"copy{number}")
        assert not leaks(copy)
        softmask.download_base(copy, home / "bert" if number else None)
        assert softmask.load(copy).training["command"] == "softmask train notes.csv --base bert --steps 2"


def test_a_new_folder_inherits_no_private_word_from_the_model_that_it_builds_on(home, leaky, tmp_path):
    corpus = home / "notes.csv"
    softmask.train_steering(corpus, home / "labels.jsonl", tmp_path / "steered", model=leaky, steps=1)
    writer, reader = (
        as_it_was_stored(softmask.train, corpus, home / system, system=system, min_count=1, **QUICK)
        for system in ("transformer", "csm-rnn")
    )
    softmask.train(corpus, tmp_path / "fudge", system="fudge", base=writer, labels=home / "labels.jsonl", **QUICK)
    softmask.ensemble([reader, reader], tmp_path / "ensemble")
    assert_fit_to_share(tmp_path)
    assert all(softmask.load(folder).generate(content="animal=cat") for folder in tmp_path.iterdir())
