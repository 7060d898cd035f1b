"""The top of the Generate tab: a box for a text to complete or to rewrite, the choice of model, and examples."""

import re
from collections.abc import Mapping
from typing import Any

import gradio as gr

from softmask import CONTROLS
from softmask_app.reel import typed
from softmask_app.tabs.models import EVERYDAY, OWN, RESTAURANTS, Models
from softmask_app.tabs.wiring import Updates, look_up, shown, stop_button

# The controls that this box gives.
OWN_WORDS = ("complete", "rewrite", "strength", "lock")
_ABOUT = (
    "This is no chatbot: it continues and fills in text, and knows few facts. "
    "Three dots are a gap, and three underscores are one word."
)
_PLACEHOLDER = "Start a sentence, or leave this empty"
_USES = [("Complete them", "complete"), ("Rewrite them", "rewrite")]


def _buttons(gaps: list[str], whole: str) -> dict[str, list[str]]:
    """Return, by each example's label, the text and the use that it fills in."""
    return {text: [text, "complete"] for text in gaps} | {f"Rewrite: {whole}": [whole, "rewrite"]}


def _examples(sentence: str) -> dict[str, dict[str, list[str]]]:
    """Return the examples for each subject. Those of a user's own model are cut from its `sentence`."""
    words = re.findall(r"\S+\s*", sentence)  # Each keeps the space after it.
    start = "".join(words[:2]).rstrip()
    end = "".join(words[-2:])
    everyday = ["I went to the pub and ...", "... because it was raining.", "The capital of France is ___."]
    restaurants = ["The Mill is ...", "... near the river.", "Zizzi serves ___ food."]
    return {
        EVERYDAY: _buttons(everyday, str(CONTROLS["rewrite"].example)),
        RESTAURANTS: _buttons(restaurants, "The Mill is a cheap pub near the river."),
        OWN: _buttons([f"{start} ...", f"... {end}"], sentence),
    }


class OwnWords:
    def __init__(self, models: Models, sentence: str) -> None:
        with gr.Row(elem_classes="asking"):
            self.text = gr.Textbox(
                label="Your own words",
                info=_ABOUT,
                placeholder=_PLACEHOLDER,
                max_lines=10,
                scale=9,
                elem_id="own-words",
            )
            button = gr.Button("Generate", variant="primary", min_width=120, elem_id="generate")
            stop_button()
        self.use = gr.Radio(_USES, value="complete", label="Use", container=False, render=False, elem_id="use")
        filled = models.examples([self.text, self.use], _examples(sentence))
        with gr.Row(elem_classes="uses"):
            models.choice.render()
            self.use.render()
            self.toggle = gr.Button("Settings", size="md", elem_id="settings-toggle")
        with gr.Row(visible=False, elem_id="rewriting") as panel:
            info = "How much may change: 0 is nothing, and 1 keeps only the length."
            self.strength = gr.Slider(0, 1, float(CONTROLS["strength"].example), step=0.05, label="Strength", info=info)
            info = "Words of your text that must stay, with commas between them."
            self.lock = gr.Textbox(label="Words to lock", info=info, max_lines=1)
        look_up(self.use.change, self.use, [panel], {use: [shown(use == "rewrite")] for _, use in _USES})
        self.asked = [button.click, self.text.submit, self.lock.submit, *filled]
        self.inputs = {self.text, self.use, self.strength, self.lock}

    def read(self, values: Updates) -> dict[str, object]:
        """Return keywords of `generate`. Nothing to complete is a free sentence, but nothing to rewrite is an error."""
        text = values[self.text] or ""
        if values[self.use] != "rewrite":
            return {"complete": text} if text.strip() else {}
        strength = values[self.strength]
        locked = str(values[self.lock] or "").strip()
        return {"rewrite": text, "strength": "" if strength is None else strength, "lock": locked or None}

    def show(self, request: Mapping[str, Any]) -> Updates:
        """Set the inputs to a sample's `request`."""
        use = "rewrite" if "rewrite" in request else "complete"
        return {
            self.text: request.get(use, ""),
            self.use: use,
            self.strength: request.get("strength", CONTROLS["strength"].example),
            self.lock: typed("lock", request.get("lock", "")),
        }
