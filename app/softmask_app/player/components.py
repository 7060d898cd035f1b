"""The browser's components, as Gradio's."""

import gradio as gr

from softmask_app.player.assets import PLAYER_SCRIPTS, REPORT_SCRIPTS, read


def _component(value: str | None, elem_id: str, template: str, scripts: tuple[str, ...], *classes: str) -> gr.HTML:
    return gr.HTML(
        value,
        html_template=template,
        js_on_load=read(*scripts),
        elem_id=elem_id,
        elem_classes=list(classes),
        apply_default_css=False,
    )


def player(value: str | None, elem_id: str) -> gr.HTML:
    """Plays `data.playback(...)`, and fires `remask` with the positions that were picked."""
    return _component(value, elem_id, read("player.html"), PLAYER_SCRIPTS)


def report(value: str | None, elem_id: str, *classes: str) -> gr.HTML:
    """Shows `data.blocks(...)`."""
    return _component(value, elem_id, '<div class="sm sm-report"></div>', REPORT_SCRIPTS, "report", *classes)


def takeaway(value: str | None, elem_id: str) -> gr.HTML:
    """Shows `data.takeaway(...)`, and fires `export` with the kind of file, and the time of its tab's player."""
    return _component(value, elem_id, '<div class="sm sm-takeaway"></div>', ("words.js", "takeaway.js"))
