"""The controls are the things that a user can ask of a text. A new one is a file here and a line in `CONTROLS`.

Its key there is the keyword of `generate`, the command's flag, the key in a batch line and the parameter of a link.
"""

from collections.abc import Mapping

from softmask.controls import avoid, complete, content, keywords, length, pos, rewrite, span, template, tree
from softmask.controls.control import Outline
from softmask.controls.goal import Goal
from softmask.support.errors import InputError, one_of
from softmask.text.statistics import Occurrences
from softmask.text.tokens import MAX_TOKENS

# The controls are applied in this order, and each is checked against those before it.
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
    "lock": rewrite.LOCK,
    "avoid": avoid.CONTROL,
}


def _limit_steering(outline: Outline) -> None:
    """Hold a steered text to the length that the classifiers take, which may be less than the model's own limit."""
    tokens = outline.length or outline.shortest
    if tokens > MAX_TOKENS:
        steered = " and ".join(CONTROLS[name].noun for name in outline.goal.controls)
        raise InputError(
            f"Steering reaches {MAX_TOKENS} tokens, and this text needs {tokens}. Shorten it, or ask without {steered}."
        )
    outline.max_tokens = min(outline.max_tokens, MAX_TOKENS)


def outline_of(
    controls: Mapping[str, object],
    blank: Goal | None = None,
    known: Mapping[str, Occurrences] | None = None,
    max_tokens: int = MAX_TOKENS,
) -> Outline:
    """Check the controls and combine them into one outline. A control whose value is None is not in use.

    `blank` is the model's empty goal, with its fields. `known` has its corpus's word counts, and `max_tokens` is the
    length of the longest text that it takes.
    """
    outline = Outline(goal=Goal() if blank is None else blank, known=known or {}, max_tokens=max_tokens)
    for name in controls:
        one_of("A control", name, CONTROLS)
    for name, control in CONTROLS.items():
        if controls.get(name) is None:
            continue
        clean = control.apply(controls[name], outline)
        if clean not in (None, []):
            outline.asked[name] = clean
    if outline.goal:
        _limit_steering(outline)
    return outline
