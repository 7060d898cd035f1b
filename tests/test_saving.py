import csv
import io
import json
import shutil
import subprocess
from dataclasses import replace
from functools import reduce
from html import unescape
from operator import getitem
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, strategies as st
from PIL import Image, ImageChops

import softmask
from softmask import InputError
from softmask.samples.sample import Frame, Position
from softmask.text.spacing import detokenize
from softmask.text.tokens import MAX_TEXT_TOKENS, typed_tokens
from softmask_app.export import latex
from softmask_app.export.spreadsheet import importance_csv

# A short steered run, as format 1 stores it. Every release must open it: never rewrite it.
FORMAT_1 = Path(__file__).parent / "data" / "trajectory-format-1.json"
# A rewrite with typed spacing and notes, in format 2. Never rewrite this one either.
FORMAT_2 = FORMAT_1.with_name("trajectory-format-2.json")
ODD = ["</script><b>&amp;", "\\input{x}", "$5%_#^~|", '--"`', "naïve", "汉字🍕"]


@pytest.fixture(scope="module")
def steered(model):
    controls = {"content": "food=Japanese", "pos": "DET PROPN VERB ADJ NOUN PUNCT", "tree": "(S (NP * *) (VP * * *) *)"}
    return model.generate(2, seed=4, steps=8, candidates=2, compare=True, judge=softmask.Analyser(), **controls)[1]


@pytest.fixture(scope="module")
def odd(model):
    return model.generate(template=[*ODD, None, None], seed=0, steps=10, candidates=1)[0]


def test_json_opens_as_the_whole_sample(steered, odd, tmp_path):
    for number, sample in enumerate((steered, odd)):
        opened = softmask.open_sample(sample.save(tmp_path / f"{number}.json"))
        assert opened.export("json") == sample.export("json")
        assert (opened.verdicts, opened.rivals, opened.request) == (sample.verdicts, sample.rivals, sample.request)
        for ours, theirs in zip(opened.trajectory, sample.trajectory, strict=True):
            assert (ours.t, ours.tokens) == (theirs.t, theirs.tokens)
            assert dict(ours.positions[-1].candidates) == pytest.approx(dict(theirs.positions[-1].candidates), rel=1e-5)
    assert len(steered.verdicts) == len(steered.unsteered.verdicts) == 3
    with pytest.raises(InputError, match="exists"):
        odd.save(tmp_path / "0.json")


def test_a_request_makes_its_sample_again(model, steered, odd):
    for sample in (steered, odd):
        keywords = {name: value for name, value in sample.request.items() if name not in ("model", "sample")}
        assert model.generate(**keywords)[sample.request["sample"] - 1].trajectory == sample.trajectory


def test_format_1_opens_whole():
    sample = softmask.open_sample(FORMAT_1)
    assert (json.loads(FORMAT_1.read_bytes()) | {"format": 2}).items() <= json.loads(sample.export("json")).items()
    assert [verdict.control for verdict in sample.unsteered.verdicts] == ["content", "pos", "tree", "span"]


def test_format_2_opens_whole():
    sample = softmask.open_sample(FORMAT_2)
    assert json.loads(FORMAT_2.read_bytes()).items() <= json.loads(sample.export("json")).items()
    assert detokenize(sample.noising[0].tokens) == sample.request["rewrite"] == "Cafe\u0301  isn’t\n\tcheap."
    assert detokenize(sample.tokens) == detokenize(sample.trajectory[-1].tokens) == sample.text
    assert (sample.trajectory[1].note, sample.trajectory[1].positions[0].note) == ("A second look.", "A ban.")


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("spacing",), [None]),
        (("spacing", 0, 1), "x"),
        (("source_spacing", 0, 2), "Pub"),
        (("trajectory", 1, "note"), "a\nb"),
    ],
)
def test_spacing_and_notes_are_checked(tmp_path, path, value):
    with pytest.raises(InputError, match="damaged"):
        softmask.open_sample(changed(tmp_path, path, value, FORMAT_2))


def test_a_text_of_the_longest_kind_opens():
    tokens = typed_tokens("a\n" * MAX_TEXT_TOKENS)
    frames = [Frame(t, tuple(Position(token, 1.0) for token in tokens)) for t in (1, 0)]
    sample = softmask.Sample(detokenize(tokens), tokens, [True] * len(tokens), 0, (), frames)
    assert softmask.open_sample(sample.export("json")) == sample


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"format":1', '"format":3', "Upgrade"), ('"kind"', '"sort"', "not a saved"), ('"t":0', '"t":9', "damaged")],
)
def test_a_wrong_file_is_named(tmp_path, old, new, cause):
    (tmp_path / "a.json").write_bytes(FORMAT_1.read_bytes().replace(old.encode(), new.encode()))
    with pytest.raises(InputError, match=cause):
        softmask.open_sample(tmp_path / "a.json")


def places(value, path=()):
    """The path to every part of some JSON, with only the first and last item of a list."""
    keys = list(value) if isinstance(value, dict) else {0, len(value) - 1} if value and isinstance(value, list) else ()
    return [path] * bool(path) + [inner for key in keys for inner in places(value[key], (*path, key))]


def changed(folder, path, value, file=FORMAT_1):
    saved = json.loads(file.read_bytes())
    reduce(getitem, path[:-1], saved)[path[-1]] = value
    (folder / "changed.json").write_text(json.dumps(saved))
    return folder / "changed.json"


PLACES = places(json.loads(FORMAT_1.read_bytes()))


@pytest.mark.parametrize("file", [FORMAT_1, FORMAT_2])
def test_a_terminal_escape_is_refused_in_every_place(tmp_path, file):
    for path in places(json.loads(file.read_bytes())):
        if path != ("unsteered", "unsteered"):  # Never read.
            with pytest.raises(InputError, match=r"changed\.json is (damaged|not a saved)") as refusal:
                softmask.open_sample(changed(tmp_path, path, "x\x1b", file))
            assert "\x1b" not in str(refusal.value)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("given",), [True]),
        (("tokens", 0), "other"),
        (("goal", "tree"), "(NP *)"),
        (("verdicts", 0, "marked"), [64]),
        (("verdicts", 0, "score"), 2),
        (("confidence", "pos"), [0.5]),
        (("trajectory", 0, "positions"), []),
        (("rivals", 0, "doubt"), None),
    ],
)
def test_a_part_that_does_not_fit_the_rest_is_refused(tmp_path, path, value):
    with pytest.raises(InputError, match="damaged"):
        softmask.open_sample(changed(tmp_path, path, value))


@given(st.sampled_from(PLACES), st.sampled_from([None, -1, 1e308, [], {}, [[]], True]))
def test_a_changed_file_is_refused_or_shows_its_sentence_in_every_export(tmp_path_factory, path, value):
    try:
        sample = softmask.open_sample(changed(tmp_path_factory.getbasetemp(), path, value))
    except InputError as error:
        named = "changed.json" in str(error)
        assert named
    else:
        word = max(json.loads(FORMAT_1.read_bytes())["tokens"], key=len)
        assert all(word in sample.export(kind).decode() for kind in ("html", "svg", "tex"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_opens_after_an_editor_saved_it(tmp_path, encoding):
    (tmp_path / "a.json").write_text(FORMAT_1.read_text("utf-8"), encoding)
    assert softmask.open_sample(tmp_path / "a.json") == softmask.open_sample(FORMAT_1)


def test_the_svg_shows_the_chosen_step_with_words_as_text(odd):
    def texts(t):
        root = ElementTree.fromstring(odd.export("svg", t))
        assert {node.tag.partition("}")[2] for node in root.iter()} == {"svg", "rect", "text"}
        return [node.text for node in root.iter() if node.text and node.text.strip()]

    tiles = [*ODD[:2], ODD[2] + ODD[3], *ODD[4:]]  # Given tokens with no space between them share a tile.
    assert texts(500)[:8] == ["t = 500", *tiles, "mask", "mask"]
    assert {"t = 0", *tiles, *odd.tokens[-2:]} <= set(texts(None))
    assert texts(odd.trajectory[4].t + 1)[0] == f"t = {odd.trajectory[4].t}"


def test_the_gif_has_every_step(steered):
    image = Image.open(io.BytesIO(steered.export("gif")))
    first = image.convert("RGB")
    image.seek(image.n_frames - 1)
    assert image.n_frames == len(steered.trajectory)
    assert ImageChops.difference(first, image.convert("RGB")).getbbox()[3] > image.height / 2


def test_latex_compiles_with_words_as_text(odd, tmp_path, lacking):
    if not shutil.which("pdflatex"):
        lacking("pdflatex is not here: install TeX Live")
    every = replace(odd, request={"template": " ".join([*latex.SETTABLE, *map(chr, range(33, 127))])})
    body = (odd.export("tex") + every.export("tex")).decode()
    # TeX lists each character that it sets in its log.
    preamble = r"\documentclass{article}\showoutput\showboxbreadth9999\showboxdepth99"
    (tmp_path / "a.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-draftmode", "a.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stdout[-2000:]
    log = (tmp_path / "a.log").read_text("latin-1")
    assert "Missing character" not in log
    set_letters = "".join(line[-1] for line in log.splitlines() if "/10 " in line)
    assert "input" in set_letters
    assert "U+6C49" in set_letters


def test_a_notebook_gets_the_player_in_a_sandbox(odd):
    start, page = odd._repr_html_().split(' srcdoc="')
    assert 'sandbox="allow-scripts"' in start
    assert unescape(page.removesuffix('"></iframe>')).encode() == odd.export("html")


def test_no_word_of_the_csv_is_a_formula_or_a_number():
    result = softmask.importance("café =A1 @SUM +x -y 007 TRUE a;=b ,")
    rows = list(csv.DictReader(io.StringIO(importance_csv(result).decode("utf-8-sig"))))
    assert all(row["word"][0] not in "=+-@0T" and ";=" not in row["word"] for row in rows)
    assert [row["word"].replace("'", "") for row in rows] == [word.word for word in result.words]
    assert [float(row["importance"]) for row in rows] == [word.importance for word in result.words]
