"""The components that run in the browser: the trajectory player, and reports of notes, words and tables.

Their templates are constant, and their values are JSON strings that the scripts write into the page with
`textContent`. So nothing that a user typed is ever read as markup.
"""

from importlib.resources import files

import gradio as gr

from softmask_app.palette import bucket_css


def _read(*names: str) -> str:
    return "\n".join((files(__name__) / name).read_text(encoding="utf-8") for name in names)


def stylesheet() -> str:
    return _read("words.css", "player.css", "report.css", "syntax.css") + bucket_css()


def player(value: str | None, elem_id: str) -> gr.HTML:
    """Plays `data.playback(...)`, and fires `remask` with the positions that were picked."""
    script = _read("words.js", "charts.js", "inspector.js", "player.js")
    return gr.HTML(
        value, html_template=_read("player.html"), js_on_load=script, elem_id=elem_id, apply_default_css=False
    )


def report(value: str | None, elem_id: str) -> gr.HTML:
    """Shows `data.blocks(...)`."""
    script = _read("words.js", "syntax.js", "report.js")
    template = '<div class="sm sm-report"></div>'
    return gr.HTML(
        value,
        html_template=template,
        js_on_load=script,
        elem_id=elem_id,
        elem_classes="report",
        apply_default_css=False,
    )
