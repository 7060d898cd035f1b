"""The examples of docs/research.md and its notebook run, with less work, and with a tiny BERT in RoBERTa's place."""

import json
import re
import tempfile
from pathlib import Path

import pytest

import softmask

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture
def run(english, bert, toy_sentences, tmp_path, monkeypatch):
    """Return a function that runs some code in an empty folder, checks what both documents make, and returns it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    Path("texts.txt").write_text("\n".join(toy_sentences))

    def running(code):
        code = code.replace('softmask.load("english")', "english").replace('"FacebookAI/roberta-base"', repr(bert[0]))
        code = re.sub(r"(?i)(steps ?= ?)300", r"\g<1>3", code).replace("SAMPLES = 200", "SAMPLES = 4")
        names = {"english": english}
        exec(code, names)

        assert "e" not in names["lipogram"].text.lower()
        assert len(names["longest"].text) == max(len(rival.text) for rival in names["longest"].rivals)
        assert names["good"] > names["bad"]
        assert names["arrays"].probabilities.shape[:2] == names["arrays"].entropy.shape
        assert names["sample"].tokens
        assert "training" in names["roberta"].lacks
        return names

    return running


def test_the_page_runs(run):
    run("\n".join(re.findall(r"```python\n(.*?)```", (DOCS / "research.md").read_text("utf-8"), re.DOTALL)))
    assert softmask.open_sample("llada.json").text == "The story ends."
    assert "story" in Path("llada.html").read_text("utf-8")


def test_the_notebook_runs(run):
    cells = json.loads((DOCS / "research.ipynb").read_bytes())["cells"]
    names = run("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"))
    assert [(trace.name, len(trace.y)) for trace in names["figure"].data] == [("Easy first", 2), ("Short first", 2)]
    assert {one.samples for some in names["scores"].values() for one in some} == {2}
    assert names["scores"]["Easy first"] != names["scores"]["Short first"]
