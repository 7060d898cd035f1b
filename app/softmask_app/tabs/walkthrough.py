"""The How it works tab: the method, one idea at a time, on the visitor's sentence and with the model's own numbers."""

from functools import partial
from typing import Any

import gradio as gr

from softmask import Model
from softmask_app import links
from softmask_app.limits import affordable
from softmask_app.player import data
from softmask_app.player.assets import read
from softmask_app.player.components import component
from softmask_app.reel import Lane, Reel, reel_of
from softmask_app.tabs.models import RESTAURANT_SENTENCE, Models
from softmask_app.tabs.wiring import Updates, listen, result, stop_button
from softmask_app.worker import checkpoint, in_line

# Its strength noises a sentence to t = 330, where two of its three buckets are hidden.
_REWRITE: dict[str, Any] = {"strength": 0.66, "seed": 0, "candidates": 1}
# How many of a vector's numbers are drawn.
_STRIPES = 64


def _numbers(model: Model, text: str) -> data.Json:
    """What walkthrough.js reads. Gaussian noise gives one word at every signal level."""
    soft = model.corrupt(text, on_progress=checkpoint)
    gaussian = model.corrupt(text, "gaussian", on_progress=checkpoint)
    guesses = model.guess(text, on_progress=checkpoint)
    (rewritten,) = model.generate(rewrite=text, on_progress=checkpoint, **_REWRITE)
    words = list(zip(soft.tokens, soft.trajectory[0].positions, strict=True))
    return {
        "size": soft.embeddings.shape[1],
        "embeddings": soft.embeddings[:, :_STRIPES].astype(float).round(3).tolist(),
        "noise": soft.noise[:, :_STRIPES].astype(float).round(3).tolist(),
        "followed": min(range(len(words)), key=lambda at: (words[at][0] in soft.unknown, words[at][1].bucket)),
        "levels": data.frames(gaussian.trajectory),
        "fading": data.playback(Reel([Lane(soft.trajectory)])),
        "guesses": data.frames(guesses),
        "chances": [[position.confidence for position in frame.positions] for frame in guesses],
        "rewriting": data.playback(reel_of(rewritten), start=rewritten.trajectory[0].t),
        "unknown": soft.unknown,
    }


class WalkthroughTab:
    def __init__(self, tab: gr.Tab, models: Models, sentence: str) -> None:
        """If the user's own model is served, the tab opens on its `sentence`."""
        self.models = models
        example = "My sister bought a new bicycle yesterday." if models.everyday else RESTAURANT_SENTENCE
        with gr.Row(elem_classes="asking"):
            text = gr.Textbox(sentence if models.own else example, label="A sentence to follow", max_lines=10, scale=9)
            button = gr.Button("Follow it", variant="primary", min_width=120)
            stop_button()
        self.step = gr.Number(0, visible=False)
        with result("how") as self.notices:
            self.walk = component("mountWalkthrough(root)", read("walkthrough.html"), None, "walkthrough")
        self.linked = {"text": text, "model": models.choice, "step": self.step}
        triggers = [tab.select, button.click, text.submit]
        listen(triggers, self.walk_through, [*self.linked.values()], [self.walk, self.step], self.notices)

    def walk_through(self, text: str, label: str, step: int) -> Updates:
        """Only a link names a `step`. Otherwise the page stays at its own."""
        model, notes = self.models.diffusing(label)
        # The guesses and the forward processes take about as long again as the rewrite, and twice that at most.
        cost = affordable(3 * model.cost(rewrite=text or "", **_REWRITE), "Follow a shorter text.")
        numbers = in_line(partial(_numbers, model, text), cost)
        if model.noise != "soft-mask":
            notes.append(f"{model.name} was trained on Gaussian noise, so its guesses under soft masks are rough.")
        if unknown := ", ".join(numbers.pop("unknown")):
            notes.append(f"{model.name} has no vector of its own for: {unknown}. Such words share one here.")
        query = links.query({"tab": "how", "text": text, "model": model.name})
        return {
            self.walk: data.packed(numbers | {"query": query, "step": step}),
            self.step: 0,
            self.notices: data.blocks(*map(data.message, notes)),
        }
