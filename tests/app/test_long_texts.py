"""A text of 200 words, with line breaks, in the exports, in links and in a terminal."""

import io
import re
from urllib.parse import parse_qsl
from xml.etree import ElementTree

import pytest
from PIL import Image

from softmask import Frame, Position, Sample
from softmask.text.tokens import typed_tokens
from softmask_app import links
from softmask_app.cli.unmasking import play
from softmask_app.export.timeline import words_by_time
from softmask_app.reel import lane_of, reel_of
from softmask_app.summary import key_rows

VERSE = 'It was -5 degrees at 3pm - very cold.  The boys\' bikes\nstood by the gate, and she said, "I cannot go home."'
TEXT = "\n\n".join([VERSE] * 9)


@pytest.fixture(scope="module")
def sample():
    """Every "gate" is written, and the rest is given."""
    tokens = typed_tokens(TEXT)
    given = [token != "gate" for token in tokens]
    start = (Position(token, 1.0) if token != "gate" else Position(None, 0.0) for token in tokens)
    frames = [Frame(500, tuple(start)), Frame(0, tuple(Position(token, 1.0, 1) for token in tokens))]
    return Sample(TEXT, tokens, given, 0, (), frames)


def test_the_table_has_the_text_as_typed(sample):
    assert key_rows(lane_of(sample)) == [(500, TEXT.replace("gate", "[mask]")), (0, TEXT)]


def test_the_pictures_keep_each_line_and_cut_nothing_off(sample):
    first, second = VERSE.splitlines()
    for svg in (sample.export("svg"), words_by_time(reel_of(sample))):
        root = ElementTree.fromstring(svg)
        texts = list(root.iterfind("{*}text"))
        assert [one.text for one in texts].count(first) in (9, 18)
        assert [one.text for one in texts].count(second.partition("gate")[2]) in (9, 18)
        spacings = {one.get("{http://www.w3.org/XML/1998/namespace}space") for one in texts if one.text == first}
        assert spacings == {"preserve"}
        assert max(float(one.get("y")) for one in texts) < float(root.get("height"))
        assert max(float(one.get("x")) + float(one.get("textLength", 0)) for one in texts) < float(root.get("width"))
    assert Image.open(io.BytesIO(sample.export("gif"))).n_frames == 2


def test_latex_keeps_the_breaks_and_the_spaces(sample):
    row = next(line for line in sample.export("tex").decode().splitlines() if line.startswith("$t=0$"))
    assert row.count(r"\newline") == TEXT.count("\n")
    assert row.count(r"It was -5 degrees at 3pm - very cold. \ The boys' bikes") == 9


def test_a_link_to_picked_words_keeps_the_spacing(model):
    (source,) = model.generate(rewrite="Zizzi  is\na pub,\n\tisn't it?", strength=0, seed=0, candidates=1)
    picked = source.template([1, 2])
    picked.append("Yes,no")  # Typed, it would be three tokens, so the link has to list them.
    (again,) = model.generate(template=picked, seed=0, steps=2, candidates=1)
    template = links.read(dict(parse_qsl(links.query_of(again))), ("tokens",))["tokens"]
    assert model.generate(template=template, seed=0, steps=2, candidates=1)[0].text == again.text
    assert re.fullmatch(r"Zizzi  \S+\n\S+ pub,\n\tisn't it\? ?Yes,no", again.text)


def test_a_terminal_plays_its_lines(sample, capsys, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setenv("LINES", "50")
    play(sample)
    printed = re.sub(r"\x1b\[[?\d]*\w", "", capsys.readouterr().out)
    assert [printed.count(f"{line}\n") for line in VERSE.splitlines()] == [18, 9]
