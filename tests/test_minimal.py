"""The core stands alone, and the example that the tour follows learns its language."""

import ast
import re
import runpy
import sys
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "minimal.py"
CORE = sorted((ROOT / "model" / "softmask" / "core").glob("*.py"))

# The example's language, written down a second time.
SUBJECT = "the ((cat|dog|owl|hen) (sees|finds)|(cats|dogs|owls|hens) (see|find))"
CLAUSE = f"{SUBJECT} a (ball|key|hat|cup|shoe)"
PLACE = "in the (barn|park|yard|wood|shed)"
SENTENCE = re.compile(rf"({CLAUSE} {PLACE}|{PLACE} {CLAUSE}) \.")
EASY = {"the", "a", "in", "."}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or "")


@pytest.mark.parametrize("file", [*CORE, EXAMPLE], ids=lambda file: file.name)
def test_it_imports_only_torch_numpy_the_standard_library_and_the_core(file):
    allowed = {"torch", "numpy", *sys.stdlib_module_names}
    others = [name for name in imported_by(file) if name.split(".")[0] not in allowed]
    assert [name for name in others if name.split(".")[:2] != ["softmask", "core"]] == []


def test_the_example_writes_grammatical_sentences_with_the_easy_words_first(capsys):
    threads = torch.get_num_threads()
    try:
        runpy.run_path(str(EXAMPLE), run_name="__main__")
    finally:
        torch.set_num_threads(threads)
    _, steps, result = capsys.readouterr().out.strip().split("\n\n")

    summary, *sentences = result.splitlines()
    assert len(set(sentences)) >= 8
    assert sum(bool(SENTENCE.fullmatch(sentence)) for sentence in sentences) >= 8
    assert int(re.match(r"(\d+) of 200 ", summary)[1]) >= 180

    frames = [line[len("t = 500") :].split() for line in steps.splitlines()[1:]]
    shown = [set(frame) - {"_"} for frame in frames]
    assert shown[0] == set()
    assert next(words for words in shown if words) <= EASY
    assert frames[-1] == sentences[0].split()
