"""The Check my sentence tab: which of my words does the model doubt, and what would it put there?"""

import math
from collections.abc import Sequence
from typing import Any

import gradio as gr

from softmask import InputError, Surprisal
from softmask_app import links
from softmask_app.player import data
from softmask_app.player.components import component, takeaway
from softmask_app.results import work_on
from softmask_app.tabs.models import EVERYDAY, OWN, RESTAURANTS, Models
from softmask_app.tabs.wiring import Updates, listen, result, stop_button

_EVERYDAY = ("I drank a cup of chair this morning.", "We went to there house.", "He have a new car.")
_RESTAURANTS = ("The Mill are a cheap pub near the river.", "Zizzi serves Italian river in the city centre.")
_TEMPLATE = '<div class="sm sm-check"></div>'


def segments(text: str, readings: Sequence[Surprisal]) -> list[str | data.Json]:
    """Cut `text` into its words and what lies between them. Joined again, the segments are the text as it was typed."""
    cut: list[str | data.Json] = []
    end = 0
    for reading in readings:
        start = text.find(reading.word.typed, end)
        if start < 0:  # The tokenizer changed its form, so it stays plain text.
            continue
        word = {
            "word": reading.word.typed,
            "doubted": reading.doubted,
            "probability": math.exp(-reading.nats),
            "replacements": reading.replacements,
        }
        cut += [text[end:start], word]
        end = start + len(reading.word.typed)
    return [*cut, text[end:]]


class CheckingTab:
    def __init__(self, tab: gr.Tab, models: Models, sentence: str) -> None:
        """A user's own model gets its `sentence` as the example."""
        self.models = models
        examples = {EVERYDAY: _EVERYDAY, RESTAURANTS: _RESTAURANTS, OWN: (sentence,)}
        firsts = {subject: texts[0] for subject, texts in examples.items()}
        with gr.Row(elem_classes="asking"):
            info = "The model hides each word in turn, guesses it from the others, and underlines those that it doubts."
            self.text = gr.Textbox(
                models.example(firsts), label="A sentence to check", info=info, max_lines=10, scale=9
            )
            models.follow(self.text, firsts)
            button = gr.Button("Check it", variant="primary", min_width=110)
            stop_button()
        filled = models.examples(self.text, examples)
        with result("check") as notices:
            self.marked = component("mountCheck(root, (taken) => trigger('take', taken))", _TEMPLATE, None, "checked")
            self.link = takeaway("check-takeaway")
        gr.Markdown("It is no grammar checker: it doubts what it finds unusual, which may well be right.")

        self.linked: dict[str, Any] = {"text": self.text, "model": models.choice}
        outputs = [self.marked, self.link, self.text]
        listen(
            [tab.select, button.click, self.text.submit, *filled], self.check, [*self.linked.values()], outputs, notices
        )
        listen([self.marked.take], self.take, [], outputs, notices, event=True)

    def check(self, text: str, label: str) -> Updates:
        model, remarks = self.models.diffusing(label)
        readings = work_on(text, model.surprisals)
        if not model.base and (unknown := [one.word for one in readings if one.word not in model.statistics.words]):
            remarks.append(f"This model has never seen these words: {', '.join(dict.fromkeys(unknown))}.")
        shown = {"segments": segments(text, readings), "model": label, "remarks": [*map(data.message, remarks)]}
        query = links.query({"tab": "check", "text": text, "model": model.name})
        return {self.marked: data.packed(shown), self.link: data.takeaway(query)}

    def take(self, taken: gr.EventData) -> Updates:
        """Put the text with a replacement into the box, and check it with the model that offered the replacement."""
        text = getattr(taken, "text", None)
        if not isinstance(text, str):
            raise InputError("No replacement was chosen. Click an underlined word.")
        return self.check(text, getattr(taken, "model", "")) | {self.text: text}
