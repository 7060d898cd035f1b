"""Controls on generation. A new one is a file here and an entry in `CONTROLS`."""

from collections.abc import Mapping

from softmask.controls.control import Control, Outline
from softmask.controls.length import Length
from softmask.controls.template import Template
from softmask.errors import one_of

__all__ = ["CONTROLS", "Outline", "outline_of"]

CONTROLS: dict[str, type[Control]] = {Length.name: Length, Template.name: Template}


def outline_of(controls: Mapping[str, object]) -> Outline:
    """Check the controls and combine them. One whose value is None is not in use."""
    outline = Outline()
    for name, value in controls.items():
        control = CONTROLS[one_of("A control", name, CONTROLS)]
        if value is not None:
            control.parse(value).shape(outline)
    return outline
