"""Controls on generation. A new one is a file here and an entry in `CONTROLS`."""

from collections.abc import Container, Mapping

from softmask.base.errors import one_of
from softmask.controls.content import Content
from softmask.controls.control import Control, Outline
from softmask.controls.goal import Goal
from softmask.controls.length import Length
from softmask.controls.pos import Pos
from softmask.controls.span import Spans
from softmask.controls.template import Template
from softmask.controls.tree import Syntax

__all__ = ["CONTROLS", "Outline", "outline_of"]

# In this order, each control is checked against those before it. The ones that fix the length come first.
_ORDER: tuple[type[Control], ...] = (Length, Template, Pos, Syntax, Spans, Content)
CONTROLS = {control.name: control for control in _ORDER}


def outline_of(controls: Mapping[str, object], blank: Goal | None = None, known: Container[str] = ()) -> Outline:
    """Check the controls and combine them. One whose value is None is not in use.

    `blank` is the model's empty goal, with its fields, and `known` its corpus's words.
    """
    outline = Outline(goal=Goal() if blank is None else blank, known=known)
    for name in controls:
        one_of("A control", name, CONTROLS)
    for name, control in CONTROLS.items():
        if controls.get(name) is not None:
            control.parse(controls[name]).shape(outline)
    return outline
