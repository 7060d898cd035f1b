"""A whole syntax tree."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from softmask.base.errors import InputError
from softmask.controls.control import Outline, typed
from softmask.controls.verdict import Verdict
from softmask.syntax.trees import Tree
from softmask.text.tokens import check_token_count

_EXAMPLE = "(S (NP * *) (VP * (NP * *)) *)"
_MAX_CHARACTERS = 20_000  # A printed tree is mostly indentation.


@dataclass(frozen=True)
class Syntax:
    name: ClassVar[str] = "tree"
    tree: Tree

    @classmethod
    def parse(cls, value: object) -> Self:
        tree = Tree.read(typed("The tree", str(value) if isinstance(value, Tree) else value, _EXAMPLE, _MAX_CHARACTERS))
        check_token_count("The tree", tree.length)
        if not tree.spans:
            raise InputError(f"The tree has no phrase. Write it as {_EXAMPLE}")
        return cls(tree)

    def shape(self, outline: Outline) -> None:
        outline.fix_length(self.tree.length, self.name)
        outline.goal = replace(outline.goal, tree=self.tree)


def judge_tree(wanted: Tree, found: Tree, judge: str) -> Verdict:
    finding = f"F1 {100 * wanted.f1(found):.0f} over labelled brackets."
    return Verdict(Syntax.name, str(wanted), judge, wanted.f1(found), finding, tree=found)
