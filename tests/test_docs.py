"""The manual's links lead somewhere, and its commands, examples and glossary agree with the code."""

import ast
import re
import shlex
from argparse import ArgumentParser
from pathlib import Path

import pytest
import torch

from softmask.core import orders
from softmask_app.cli import COMMANDS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
LIBRARY = ROOT / "model" / "softmask"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@each_page
def test_every_link_leads_to_a_file_and_its_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_code_names_only_pages_that_exist():
    roots = [ROOT / name for name in ("app", "assets", "examples", "model", "scripts", "tests")]
    files = [file for root in roots for file in root.rglob("*") if file.suffix in (".py", ".js", ".html", ".md")]
    named = {(file.name, page) for file in files for page in re.findall(r"docs/([\w-]+\.md)", file.read_text("utf-8"))}
    assert named
    assert [(file, page) for file, page in named if not (DOCS / page).exists()] == []


@each_page
def test_every_printed_command_has_flags_that_exist(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    for words in (shlex.split(line, comments=True) for line in lines):
        if "softmask" in words:
            name, *arguments = words[words.index("softmask") + 1 :]
            parser = ArgumentParser(allow_abbrev=False)
            COMMANDS[name].add_arguments(parser)
            parser.parse_args(arguments)
        elif words[:1] == ["python"] and words[1].endswith(".py"):
            assert (ROOT / words[1]).exists()


def test_the_python_examples_of_use_run(capsys):
    names = {}
    for block in blocks(DOCS / "use.md", "python"):
        exec(block, names)
    assert names["fork"].tokens[3] == "cheap"
    assert names["why"].word == names["sample"].tokens[3]
    assert names["sample"].text in capsys.readouterr().out


def test_the_tours_order_masks_the_longest_words_first_and_can_write(model):
    names = vars(orders) | {"ORDERS": {}}
    for block in blocks(DOCS / "learn.md", "python"):
        exec(block, names)

    ranker = orders.Ranker(names["ORDERS"]["length"], torch.ones(3), torch.ones(3), ["a", "giraffe", "the"])
    ids = torch.tensor([[0, 1, 2]])
    assert ranker.buckets(ids, valid=ids >= 0).tolist() == [[2, 0, 1]]
    assert len(model.generate(order=names["word_length"], length=6, steps=4, candidates=1)[0].tokens) == 6


def glossary():
    """Return each term of the glossary, with the dotted name of its code."""
    table = (DOCS / "learn.md").read_text("utf-8").split("## Glossary")[1]
    rows = [line.strip("| ").split(" | ") for line in table.splitlines() if line.startswith("|")]
    return {term: code.strip("`") for term, _, code in rows[2:]}


def definitions(scope):
    """Return what a module or a class defines, by name. What it only imports or mentions doesn't count."""
    found = {}
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = node
        elif isinstance(node, ast.AnnAssign):
            found[node.target.id] = node
    if "__init__" in found:
        stored = [node for node in ast.walk(found["__init__"]) if isinstance(node, ast.Attribute)]
        found |= {node.attr: node for node in stored if isinstance(node.ctx, ast.Store)}
    return found


def is_defined(dotted):
    """Tell whether a name such as core.schedule.corrupt is defined in the very file and class that it names."""
    names = dotted.split(".")
    folder = LIBRARY
    while (folder / names[0]).is_dir():
        folder /= names.pop(0)
    file = folder / f"{names.pop(0)}.py"
    scope = ast.parse(file.read_text("utf-8")) if file.exists() else None
    for name in names:
        scope = scope and definitions(scope).get(name)
    return scope is not None


def test_each_term_of_the_glossary_names_code_where_it_is_defined():
    assert len(glossary()) > 20
    assert {term: code for term, code in glossary().items() if not is_defined(code)} == {}


def test_the_glossary_is_in_alphabetical_order():
    assert list(glossary()) == sorted(glossary(), key=str.casefold)


@pytest.mark.parametrize(
    "dotted",
    [
        "core.schedule.descend",  # There is no such function.
        "core.tuned.corrupt",  # There is no such file.
        "core.samplers.corrupt",  # This file only imports it.
        "core.schedule.noise",  # It is only an argument.
        "core.denoiser.Texts.logits",  # It belongs to another class.
    ],
)
def test_the_glossarys_check_refuses_code_that_is_missing_or_out_of_place(dotted):
    assert not is_defined(dotted)
