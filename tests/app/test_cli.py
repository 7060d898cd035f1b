import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import softmask
from softmask_app.cli import main


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


def test_generate_prints_a_json_line_a_sample_as_the_api_gives_it(run):
    status, out, _ = run("generate", "--length", 7, "-n", 2, "--seed", 5, "--steps", 10, "--trace", "--json")
    lines = [json.loads(line) for line in out.splitlines()]
    samples = softmask.load().generate(2, length=7, seed=5, steps=10)
    assert status == 0
    assert [(line["text"], line["tokens"], line["target"]) for line in lines] == [
        (s.text, s.tokens, 0) for s in samples
    ]
    assert lines[0]["trajectory"][0] == {"t": 500, "tokens": [None] * 7}
    assert lines[0]["trajectory"][-1] == {"t": 0, "tokens": lines[0]["tokens"]}


def test_notes_and_the_drawn_seed_stay_off_standard_output(run):
    _, out, err = run("generate", "--template", "Zork is ___ .", "--steps", 3, "--json", "--model", "gaussian")
    assert f"Seed {json.loads(out)['seed']}." in err
    assert "doesn't know 'Zork'" in err


def test_a_plain_trace_is_a_short_table(run):
    lines = run("generate", "--length", 3, "--trace")[1].splitlines()
    assert [int(line[3:7]) for line in lines[:6]] == pytest.approx(range(500, -1, -100), abs=6)
    assert lines[0].endswith("[mask] [mask] [mask]")


def test_a_batch_reports_each_samples_line(run, tmp_path):
    (tmp_path / "b.jsonl").write_bytes(b'\xef\xbb\xbf{"length": 5}\r\n\r\n{"template": "A ___ pub"}\r\n')
    _, out, _ = run("generate", "--batch", tmp_path / "b.jsonl", "--steps", 3, "--json")
    assert [(line["target"], len(line["tokens"])) for line in map(json.loads, out.splitlines())] == [(0, 5), (2, 3)]


@pytest.mark.parametrize(
    ("line", "cause"), [("{", "is not JSON"), ("7", "not a JSON object"), ('{"length": 99}', "99"), ('{"n": 2}', "'n'")]
)
def test_a_bad_batch_line_stops_everything_and_is_named(run, tmp_path, line, cause):
    (tmp_path / "b.jsonl").write_text("{}\n\n" + line)
    status, out, err = run("generate", "--batch", tmp_path / "b.jsonl")
    assert (status, out) == (2, "")
    assert "line 3" in err
    assert cause in err


def test_importance(run):
    words = json.loads(run("importance", "NLP is fun", "--json")[1])["words"]
    assert [(w["word"], w["bucket"], w["known"]) for w in words] == [
        ("NLP", 1, False),
        ("is", 3, True),
        ("fun", 2, True),
    ]
    assert {"tfidf", "entropy", "importance"} <= words[0].keys()
    assert "NLP  (unseen)" in run("importance", "NLP is fun")[1]


def test_corpus_shows_what_was_read(run, tmp_path):
    (tmp_path / "a.csv").write_text(f"Export\nid,Text\n1,A café.\n2,\n3,{'long ' * 65}\n")
    found = json.loads(run("corpus", tmp_path / "a.csv", "--json")[1])
    assert (found["texts"], found["tokens"], found["sample"][0]) == (2, 68, "A café.")
    assert (found["skipped"], found["too_long"], found["skipped_rows"]["has no text"]["lines"]) == (2, 1, [4])
    out = run("corpus", tmp_path / "a.csv")[1]
    for fact in ("column Text", "Skipped 1 (line 4)", "64 tokens: 1 (line 5)", "Unknown-word rate", "  A café."):
        assert fact in out


def test_importance_counts_a_users_file(run, tmp_path):
    (tmp_path / "a.csv").write_text(
        "question,answer\nIs the cat there,The cat is in bed\nIs the dog there,He is in bed"
    )
    assert "--column" in run("importance", "cat", "--corpus", tmp_path / "a.csv")[2]
    out = run("importance", "cat is there", "--corpus", tmp_path / "a.csv", "--column", "answer", "--json")[1]
    assert [(w["count"], w["texts"], w["known"]) for w in json.loads(out)["words"]] == [
        (1, 1, True),
        (2, 2, True),
        (1, 0, False),
    ]


def test_train_reports_progress_and_leaves_a_model_that_generates(run, toy_file, tmp_path, toy_sentences):
    status, _, err = run("train", toy_file, "--out", tmp_path / "m", "--steps", 2, "--loss", "two-term")
    assert status == 0
    facts = ("36 texts", "Vocabulary: ", "Unknown-word rate", "Estimated time", ": dev loss", "minutes left")
    assert [err.index(fact) for fact in facts] == sorted(err.index(fact) for fact in facts)
    tokens = json.loads(run("generate", "--model", tmp_path / "m", "--steps", 2, "--json")[1])["tokens"]
    assert set(tokens) <= set(" ".join(toy_sentences).split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["generate", "--length", "0"], "from 1 to 64, not 0"),
        (["generate", "--template", "no blank"], "no blank"),
        (["generate", "--model", "nowhere"], "'nowhere' is neither"),
        (["generate", "--device", "tpu"], "'tpu'"),
        (["generate", "--batch", "nowhere"], "Can't read nowhere"),
        (["importance", ""], "empty"),
        (["train", "nowhere.txt", "--out", "nowhere"], "Can't read nowhere.txt"),
        (["serve", "--port", "70000"], "70000"),
    ],
)
def test_bad_input_exits_with_status_2_and_one_line(run, arguments, cause):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, softmask_app.cli; print({'torch', 'gradio', 'spacy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_control_flags_and_batch_keys_give_what_the_api_gives(run, tmp_path):
    controls = {
        "content": ["food=Japanese", "name=The Mill"],
        "pos": "DET PROPN VERB ADJ NOUN PUNCT",
        "tree": "(S (NP * *) (VP * (NP * *)) *)",
        "span": ["1,2,NP", "3,5,VP"],
    }
    (sample,) = softmask.load().generate(seed=1, steps=12, candidates=3, steering="paper", lambda_=0.5, **controls)
    settings = ["--seed", 1, "--steps", 12, "--candidates", 3, "--steering", "paper", "--lambda", 0.5]
    listed = {key: value if isinstance(value, list) else [value] for key, value in controls.items()}
    flags = [f"--{key}={value}" for key, values in listed.items() for value in values]
    (tmp_path / "b.jsonl").write_text(json.dumps(controls))
    for given in (flags, ["--batch", tmp_path / "b.jsonl"]):
        line = json.loads(run("generate", *given, *settings, "--judge", "--rivals", "--json")[1])
        assert line["rivals"] == [rival._asdict() for rival in sample.rivals]
        assert [(v["wanted"], v["met"]) for v in line["verdicts"]] == [
            (v.wanted, v.met) for v in softmask.judge(sample)
        ]


def test_a_miss_is_printed_as_a_miss(run):
    out = run("generate", "--template", "It is ___ .", "--span", "1,2,PP", "--steps", 5, "--judge")[1]
    assert "MISSED: span 1,2,PP. Tokens 1 to 2 are no PP." in out


def test_the_commands_lead_from_a_text_file_to_steering_and_a_parser(run, toy_file, tmp_path):
    labels, parser, steered = tmp_path / "labels.jsonl", tmp_path / "parser", tmp_path / "steered"
    toy = Path(__file__).parents[1] / "data" / "model-format-1"
    assert run("label", toy_file, "--out", labels)[0] == 0
    assert run("train-parser", labels, "--out", parser, "--steps", 2)[0] == 0
    assert run("train-steering", toy_file, "--labels", labels, "--model", toy, "--out", steered, "--steps", 2)[0] == 0
    out = run("generate", "--model", steered, "--span", "1,2,NP", "--judge", "--parser", parser)[1]
    assert f"Judge: benepar's {parser}." in out


def test_samples_are_saved_and_exported(run, tmp_path):
    out = run("generate", "-n", 2, "--steps", 5, "--seed", 1, "--save", tmp_path / "run.json")[1]
    assert softmask.open_sample(tmp_path / "run-2.json").text == out.splitlines()[1]
    assert run("export", tmp_path / "run-1.json", "--out", tmp_path / "a.svg", "--time", 500)[0] == 0
    assert "t = 500" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert "html" in run("export", tmp_path / "run-1.json", "--out", tmp_path / "a.pdf")[2]


def test_a_terminal_sees_the_unmasking(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    *frames, table = run("generate", "--length", 4, "--steps", 5, "--trace")[1].split("\x1b[J")
    assert [frame.count("░░░░") for frame in (frames[0], frames[-1])] == [4, 0]
    assert (len(frames), "\x1b" in table) == (6, False)


@pytest.mark.parametrize(("system", "programs"), [("Windows_NT", ".venv/Scripts/"), ("", ".venv/bin/")])
def test_the_makefile_finds_the_environment_and_quotes_as_every_shell_does(lacking, system, programs):
    if not shutil.which("make"):
        lacking("make is not installed")
    command = ["make", "--dry-run", "--always-make", "--no-print-directory", "demo", f"OS={system}"]
    steps = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True).stdout
    assert f'"{programs}softmask" serve --open' in steps
    assert "-c '" not in steps
