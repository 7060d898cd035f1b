"""The browser's components, as Gradio's. Each has a `mount` function in its script, which returns one that loads."""

from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from softmask_app.player.assets import read


def component(
    mount: str,
    template: str,
    value: str | None,
    elem_id: str,
    classes: Sequence[str] = (),
    functions: Sequence[Callable[..., Any]] = (),
) -> gr.HTML:
    """`mount` is a call in JavaScript, which may use `root`, `trigger`, and the `functions` as `server`'s."""
    script = f"""
        const root = element.querySelector(".sm");
        const load = softmask.{mount};
        const reload = () => props.value && load(JSON.parse(props.value));
        watch("value", reload);
        reload();"""
    return gr.HTML(
        value,
        html_template=template.replace("<player/>", read("player.html")),
        js_on_load=script,
        elem_id=elem_id,
        elem_classes=list(classes),
        apply_default_css=False,
        server_functions=list(functions) or None,
    )


def player(elem_id: str) -> gr.HTML:
    """Plays `data.playback(...)`."""
    return component("mountPlayer(root).load", "<player/>", None, elem_id)


def report(value: str | None, elem_id: str, *classes: str) -> gr.HTML:
    """Shows `data.blocks(...)`."""
    return component("mountReport(root)", '<div class="sm sm-report"></div>', value, elem_id, ["report", *classes])


def takeaway(elem_id: str) -> gr.HTML:
    """Shows `data.takeaway(...)`, and keeps the page's address at its link."""
    return component("mountTakeaway(root)", '<div class="sm sm-takeaway"></div>', None, elem_id)
