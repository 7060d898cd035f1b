"""Controls on generation. A new one is a file here, and a line in `CONTROLS`.

Its key there is the keyword of `generate`, the command's flag, the key in a batch line and the parameter of a link.
"""

from collections.abc import Container, Mapping

from softmask.base.errors import one_of
from softmask.controls import complete, content, keywords, length, pos, rewrite, span, template, tree
from softmask.controls.control import Outline
from softmask.controls.goal import Goal

# Each is checked against those before it.
CONTROLS = {
    "length": length.CONTROL,
    "template": template.CONTROL,
    "content": content.CONTROL,
    "pos": pos.CONTROL,
    "tree": tree.CONTROL,
    "span": span.CONTROL,
    "complete": complete.CONTROL,
    "keywords": keywords.CONTROL,
    "rewrite": rewrite.CONTROL,
    "strength": rewrite.STRENGTH,
}


def outline_of(controls: Mapping[str, object], blank: Goal | None = None, known: Container[str] = ()) -> Outline:
    """Check the controls and combine them. One whose value is None is not in use.

    `blank` is the model's empty goal, with its fields, and `known` its corpus's words.
    """
    outline = Outline(goal=Goal() if blank is None else blank, known=known)
    for name in controls:
        one_of("A control", name, CONTROLS)
    for name, control in CONTROLS.items():
        if controls.get(name) is not None and (clean := control.apply(controls[name], outline)) not in (None, []):
            outline.asked[name] = clean
    return outline
