"""The box at the top of the Generate tab: a text to complete or to rewrite, or none."""

import re
from collections.abc import Mapping
from typing import Any

import gradio as gr

from softmask import CONTROLS
from softmask_app.tabs.models import Models
from softmask_app.tabs.wiring import Updates, examples, look_up, shown, stop_button

# The controls that this box gives.
OWN_WORDS = ("complete", "rewrite", "strength")
_HINT = "Start a sentence, paste a paragraph with a gap, or leave this empty"
_EVERYDAY = ("I went to the pub and ...", "... because it was raining.", "The capital of France is ___.")
_RESTAURANTS = ("The Mill is ...", "... near the river.", "Zizzi serves ___ food.")
_USES = [("Complete them", "complete"), ("Rewrite them", "rewrite")]


class OwnWords:
    def __init__(self, models: Models, sentence: str) -> None:
        """The examples of a user's own model are cut from its `sentence`."""
        gaps: tuple[str, ...] = _EVERYDAY if models.everyday else _RESTAURANTS
        whole = str(CONTROLS["rewrite"].example) if models.everyday else "The Mill is a cheap pub near the river."
        if models.own:
            words = re.findall(r"\S+\s*", sentence)  # Each keeps the space after it.
            start = "".join(words[:2]).rstrip()
            end = "".join(words[-2:])
            gaps = (f"{start} ...", f"... {end}")
            whole = sentence
        with gr.Row(elem_classes="asking"):
            info = "Three dots are a gap of any length, and three underscores are one word."
            self.text = gr.Textbox(
                label="Your own words", info=info, placeholder=_HINT, max_lines=10, scale=9, elem_id="own-words"
            )
            button = gr.Button("Generate", variant="primary", min_width=120, elem_id="generate")
            stop_button()
        self.use = gr.Radio(_USES, value="complete", show_label=False, container=False, render=False, min_width=290)
        with gr.Row(elem_classes="uses"):
            self.use.render()
            texts = {text: [text, "complete"] for text in gaps} | {f"Rewrite: {whole}": [whole, "rewrite"]}
            filled = examples([self.text, self.use], texts | {"From nothing": ["", "complete"]})
        with gr.Column(visible=False) as panel:
            info = "How far your text is noised: 0 changes nothing, and 1 keeps only its length."
            self.strength = gr.Slider(0, 1, float(CONTROLS["strength"].example), step=0.05, label="Strength", info=info)
        look_up(self.use.change, self.use, [panel], {use: [shown(use == "rewrite")] for _, use in _USES})
        self.asked = [button.click, self.text.submit, *filled]
        self.inputs = {self.text, self.use, self.strength}

    def read(self, values: Updates) -> dict[str, object]:
        """The keywords of `generate`. Nothing to complete is a free sentence, but nothing to rewrite is a mistake."""
        text, strength = values[self.text] or "", values[self.strength]
        if values[self.use] == "rewrite":
            return {"rewrite": text, "strength": "" if strength is None else strength}
        return {"complete": text} if text.strip() else {}

    def show(self, request: Mapping[str, Any]) -> Updates:
        """Set the inputs to a sample's `request`."""
        use = "rewrite" if "rewrite" in request else "complete"
        strength = request.get("strength", CONTROLS["strength"].example)
        return {self.text: request.get(use, ""), self.use: use, self.strength: strength}
