"""`softmask evaluate`, on the toy grammar in E2E's layout, with the shipped analyser and a tiny teacher."""

import json
import math
import shlex
import shutil
from pathlib import Path

import pytest
import torch

import softmask
from softmask import InputError
from softmask.baselines.teacher import Teacher
from softmask.controls import outline_of
from softmask.study.record_to_text import text_scores
from softmask.study.row_figures import mark, ratio_with_interval
from softmask.study.text_tasks import EVERYDAY_TASKS
from softmask_app.cli import main

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def data(tmp_path_factory, toy_corpus):
    folder = tmp_path_factory.mktemp("e2e")
    for name in ("trainset", "devset", "testset_w_refs"):
        shutil.copy(toy_corpus[0], folder / f"{name}.csv")
    return folder


@pytest.fixture(scope="module")
def trained_teacher(data, toy_sentences):
    import tokenizers
    import transformers

    words = {word: n for n, word in enumerate(["<end>", "<unk>", *sorted(set(" ".join(toy_sentences).split()))])}
    splitter = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "<unk>"))
    splitter.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, eos_token="<end>").save_pretrained(data / "gpt")
    torch.manual_seed(0)
    sizes = {"n_embd": 32, "n_layer": 1, "n_head": 2, "initializer_range": 0.2, "bos_token_id": 0, "eos_token_id": 0}
    transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=len(words), **sizes)).save_pretrained(data / "gpt")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(data / "cache"))
        return softmask.train_teacher(data / "trainset.csv", data / "teacher", base=str(data / "gpt"), steps=200)


@pytest.fixture
def teacher(trained_teacher, data, cache):
    """Each test has a cache of its own, which must be told where the teacher's base lies."""
    softmask.download_base(trained_teacher, data / "gpt")
    return trained_teacher


@pytest.fixture
def evaluate(data, teacher, tmp_path):
    model = shutil.copytree(DATA / "model-format-1", tmp_path / "toy")
    shutil.copytree(DATA / "steering-format-1", model, dirs_exist_ok=True)
    options = {"model": model, "e2e": data, "teacher": teacher, "judge": softmask.Analyser(), "targets": 6}
    return lambda out, **more: softmask.evaluate(out=tmp_path / out, **options | more)


def test_any_file_of_texts_gives_the_everyday_tasks(evaluate, data, teacher, tmp_path):
    text = "this old cat sees this old dog."
    (tmp_path / "held.txt").write_text(f"{text}\ntoo short.")
    results = evaluate("own.json", texts=tmp_path / "held.txt", teacher=data / "gpt", samples=4)
    rows = {row["setting"]["task"]: row for row in results["rows"]}
    assert {task: row["samples"] for task, row in rows.items()} == dict.fromkeys(EVERYDAY_TASKS, 4)
    assert (rows["free"]["human"]["repeats"], rows["free"]["human"]["pairs"]) == (1, round(6 / 7, 4))
    assert (rows["complete"]["accuracy"], rows["keywords"]["accuracy"]) == (1, 1)
    rewrites = softmask.load(tmp_path / "toy").generate(4, rewrite=text, seed=1, candidates=1)
    stayed = [old == new for one in rewrites for old, new in zip(one.noising[0].tokens, one.tokens, strict=True)]
    assert rows["rewrite"]["stayed"] == pytest.approx(sum(stayed) / 32, abs=1e-4)
    assert text not in json.dumps(results)


def test_syntax_and_labels_are_tasks_on_any_texts(own_model, bert, data, teacher, tmp_path, monkeypatch):
    import transformers

    # A judge whose last layer is 0 finds every statement as likely, so it always reads the first value.
    judge = transformers.BertForSequenceClassification.from_pretrained(bert[0], id2label={0: "no", 1: "ENTAILMENT"})
    judge.config.label2id = {"no": 0, "ENTAILMENT": 1}
    torch.nn.init.zeros_(judge.classifier.weight)
    judge.save_pretrained(shutil.copytree(bert[0], tmp_path / "judge"))
    (tmp_path / "held.txt").write_text("This kind cat likes the park.\nThese rude dogs see the school.")
    options = {"texts": tmp_path / "held.txt", "teacher": data / "gpt", "judge": softmask.Analyser(), "samples": 2}
    options |= {"out": tmp_path / "own.json", "steering": "default"}
    tasks = ["pos", "tree", "span", "label", "relabel"]
    rows = softmask.evaluate(own_model, tasks=tasks, label_judge=str(tmp_path / "judge"), **options)["rows"]
    assert [row["accuracy"] > 0.8 for row in rows[:3]] + [row["accuracy"] for row in rows[3:]] == [1, 1, 1, 0.5, 0.5]
    with pytest.raises(InputError, match="no model of entailment"):
        softmask.evaluate(own_model, tasks="label", label_judge=bert[0], **options)
    with pytest.raises(InputError, match="knows no label"):
        softmask.evaluate(tasks="label", **options | {"out": tmp_path / "other.json"})


def test_the_teacher_learns_the_corpus_and_peft_opens_it(teacher, data):
    import peft
    import transformers

    cpu, texts = torch.device("cpu"), [["this", "cat", "sees", "itself", "."], ["cat", "this", "."]]
    (good, pieces), (bad, _) = Teacher.read(teacher, cpu).score(texts)
    untrained = Teacher(str(data / "gpt"), 4, cpu)
    assert good < 0.5 * untrained.score(texts)[0][0]
    assert good < bad
    network = peft.PeftModel.from_pretrained(transformers.GPT2LMHeadModel.from_pretrained(data / "gpt"), teacher)
    ids = torch.tensor(untrained.pieces(texts[:1]))
    assert network(ids, labels=ids).loss.item() * pieces == pytest.approx(good, abs=0.01)


def test_every_task_gets_a_row_that_says_how_it_was_made(evaluate, tmp_path):
    results = evaluate("toy.json", samples=2)
    assert results == json.loads((tmp_path / "toy.json").read_bytes())
    rows = {row["setting"]["task"]: row for row in results["rows"]}
    assert list(rows) == ["content", "pos", "tree", "span", "length"]
    for row in rows.values():
        assert (row["targets"], row["samples"], row["setting"]["seed"], row["setting"]["parser"]) == (
            6,
            12,
            1,
            "shipped",
        )
        assert row["accuracy_interval"][0] <= row["accuracy"] <= row["accuracy_interval"][1]
    assert rows["length"]["accuracy"] == rows["length"]["human"]["copies"] == 1
    assert rows["content"]["accuracy"] > evaluate("b.json", tasks="content", steering="none")["rows"][0]["accuracy"]
    (draft,) = (json.loads(path.read_bytes()) for path in (tmp_path / "toy-samples").glob("length-*"))
    nats, pieces = map(sum, zip(*draft["nats"], strict=True))
    assert rows["length"]["perplexity"] == pytest.approx(math.exp(nats / pieces), abs=1e-3)


def test_free_text_blanks_and_whole_records_are_tasks_too(evaluate, tmp_path):
    free, blanks, record = evaluate("toy.json", tasks=["free", "template", "record"], samples=2)["rows"]
    assert free["settling"]["samples"] == free["samples"] == 12
    assert free["settling"]["shown"]["means"]["3"] < free["settling"]["shown"]["means"]["1"]
    assert free["quality"]["model"]["copies"] > 0.7 > free["quality"]["model"]["doubled_words"] == 0
    (draft,) = (json.loads(path.read_bytes()) for path in (tmp_path / "toy-samples").glob("template-*"))
    assert ([target["template"].count(None) for target in draft["targets"]], blanks["examples"]) == ([2] * 6, [])
    assert ["accuracy" in row for row in (free, blanks, record)] == [False, False, True]


def test_a_rows_command_makes_the_row_again(evaluate, data, teacher, tmp_path, monkeypatch, capsys):
    (row,) = evaluate("first/toy.json", tasks="span", seed=4)["rows"]
    monkeypatch.chdir(tmp_path)
    shutil.copytree(teacher, tmp_path / teacher.name)
    assert main([*shlex.split(row["command"])[1:], "--e2e", str(data)]) == 0
    assert f"accuracy {row['accuracy']:.1%}" in capsys.readouterr().out
    assert json.loads((tmp_path / "toy.json").read_bytes())["rows"] == [row]


def test_an_interrupted_run_and_one_in_two_stages_equal_an_unbroken_one(evaluate, monkeypatch):
    monkeypatch.setattr("softmask.study.row_stages._CHUNK_RUNS", 3)
    monkeypatch.setattr("softmask.study.row_stages._CHUNK_MARKS", 2)
    whole, seen = evaluate("whole/toy.json", tasks="pos"), []

    def interrupt(progress):
        if progress.step and progress.step not in seen:
            seen.append(progress.step)
            raise KeyboardInterrupt

    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            evaluate("broken/toy.json", tasks="pos", on_progress=interrupt)
    assert seen == [3, 2, 4]
    assert evaluate("broken/toy.json", tasks="pos") == evaluate("whole/toy.json", tasks="pos") == whole
    assert evaluate("staged/toy.json", tasks="pos", stage="draw")["rows"] == []
    assert evaluate("staged/toy.json", model="nowhere", stage="judge") == whole


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tasks": ["rhyme"]}, "content, pos, tree"),
        ({"split": "train"}, "dev, test"),
        ({"samples": 0}, "Samples a target"),
        ({"e2e": "nowhere"}, "download-e2e"),
        ({"teacher": "nowhere"}, "train-teacher"),
        ({"published": "nowhere"}, "published targets come from"),
        ({"search": "beam"}, "only samples"),
        ({"stage": "judge"}, "nothing to judge"),
        ({"model": DATA / "model-format-1", "tasks": "pos"}, "no classifiers"),
    ],
)
def test_a_bad_option_is_named_before_anything_is_written(evaluate, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate("toy.json", **options)
    assert not (tmp_path / "toy.json").exists()


def test_no_other_file_is_overwritten(evaluate, tmp_path):
    evaluate("other.json", model=DATA / "model-format-1", tasks="length", targets=1)
    (tmp_path / "mine.json").write_text('{"format": 1, "kind": "diary"}')
    for name, cause in (("other.json", "other weights"), ("mine.json", "Choose another --out")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=cause):
            evaluate(name, tasks="length")
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ({"length": 6}, (1, 1, False)),
        ({"length": 7}, (0, 1, False)),
        ({"pos": "PRON AUX NOUN PUNCT"}, (3, 4, False)),
        ({"span": "2,3,VP"}, (1, 1, True)),
        ({"content": "priceRange=cheap"}, (1, 1, True)),
        ({"content": "priceRange=high"}, (0, 1, False)),
        ({"content": "priceRange=cheap, food=Thai"}, (1, 2, False)),
    ],
)
def test_a_sample_is_marked_as_in_the_paper(target, wanted):
    outline = outline_of(target, softmask.Goal(fields={"priceRange": ["cheap", "high"], "food": ["Thai"]}))
    assert mark(["It", "is", "cheap", "."], outline, softmask.Analyser()) == wanted


def test_an_interval_is_over_targets_so_repeated_samples_do_not_narrow_it():
    marks = [(number % 2, 1) for number in range(100)]
    assert ratio_with_interval(marks, 1).tolist() == pytest.approx([0.5, 0.4, 0.6], abs=0.011)
    assert (ratio_with_interval([one for one in marks for _ in range(9)], 9) == ratio_with_interval(marks, 1)).all()


def test_text_metrics_take_the_nearest_reference():
    fields = {"food": ["Thai", "Greek"], "area": ["riverside"]}
    references = {"food[Thai], area[riverside]": ["No.", "It serves Thai food in riverside."]}
    right = text_scores(["it serves Thai food in riverside."], references, fields)
    assert [right[name] for name in ("bleu", "rouge_l", "wer", "fields")] == [100, 100, 0, 100]
    wrong = text_scores(["It serves Greek food in riverside."], references, fields)
    assert [wrong[name] for name in ("rouge_l", "wer", "fields")] == pytest.approx([500 / 6, 100 / 7, 50], abs=0.01)
    assert 70 < wrong["meteor"] < 90 < right["meteor"]


def test_a_file_of_outputs_is_scored_and_a_gap_in_it_is_named(data, tmp_path):
    animals = {"this": ["cat", "dog", "bird"], "these": ["cats", "dogs", "birds"]}
    lines = [f"animal[{one}]\t{article} {one}" for article, some in animals.items() for one in some]
    (tmp_path / "all.tsv").write_text("\r\n".join(["MR\toutput", *lines]), "utf-16")
    (row,) = softmask.evaluate(outputs=tmp_path / "all.tsv", out=tmp_path / "a.json", e2e=data)["rows"]
    assert (row["targets"], row["fields"], row["wer"]) == (6, 100, 60)
    for faulty, cause in ((lines[1:], r"no text for animal\[cat\]"), ([*lines, "animal[cat]\tno"], "line 7, gives")):
        (tmp_path / "bad.csv").write_text("\n".join(faulty).replace("\t", ";"))
        with pytest.raises(InputError, match=cause):
            softmask.evaluate(outputs=tmp_path / "bad.csv", out=tmp_path / "b.json", e2e=data)
