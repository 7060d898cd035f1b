"""The editor of each control on the Generate tab. A new control is a function here and an entry in `EDITORS`."""

from collections.abc import Callable
from dataclasses import dataclass

import gradio as gr
from gradio.components import Component

from softmask import MAX_TOKENS
from softmask_app.tabs.wiring import examples


@dataclass(frozen=True)
class Editor:
    """`build` lays out the editor, and returns the field whose value goes to `generate`."""

    label: str
    build: Callable[[], Component]


def _length() -> Component:
    return gr.Slider(1, MAX_TOKENS, 12, step=1, label="Tokens", info="Exactly this many. Punctuation counts.")


def _template() -> Component:
    texts = (
        "The ___ serves ___ food .",
        "___ ___ is a ___ ___ near the river , but ___ ___ ___ ___ .",
        "If you ___ ___ ___ ___ , try Zizzi .",
    )
    field = gr.Textbox(texts[0], label="Template", info="Underscores mark a blank, which becomes one token.", lines=2)
    examples(field, texts)
    return field


EDITORS = {"length": Editor("Length", _length), "template": Editor("Fill in the blanks", _template)}
