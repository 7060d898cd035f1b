"""The control `tree` asks for a whole syntax tree."""

from collections.abc import Iterator
from dataclasses import replace

from softmask.controls.control import Control, Outline, Written, typed
from softmask.controls.verdict import Verdict
from softmask.support.errors import InputError
from softmask.syntax.trees import Tree
from softmask.text.tokens import check_token_count

_EXAMPLE = "(S (NP * *) (VP * (NP * *)) *)"
_MAX_CHARACTERS = 20_000  # A printed tree is mostly indentation.


def _apply(value: object, outline: Outline) -> object:
    """Add the tree to the outline's goal, and fix the length to its number of leaves."""
    tree = Tree.read(typed("The tree", str(value) if isinstance(value, Tree) else value, _EXAMPLE, _MAX_CHARACTERS))
    check_token_count("The tree", tree.length)
    if not tree.spans:
        raise InputError(f"The tree has no phrase. Write it as {_EXAMPLE}")
    outline.fix_length(tree.length, "tree")
    outline.goal = replace(outline.goal, tree=tree)
    return str(tree)


def _judge(clean: str, written: Written) -> Iterator[Verdict]:
    """Judge the parser's tree against the wanted one, by the F1 of their labelled brackets."""
    f1 = Tree.read(clean).f1(written.tree)
    finding = f"F1 {100 * f1:.0f} over labelled brackets."
    yield Verdict("tree", clean, written.analyser.parser_name, f1, finding, tree=written.tree)


CONTROL = Control("Syntax tree", "a tree", "a whole tree, with * for a token", _EXAMPLE, _apply, _judge, steered=True)
