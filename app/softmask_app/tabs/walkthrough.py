"""The How it works tab: the method on the visitor's sentence, with the model's own numbers."""

from functools import partial
from typing import Any

import gradio as gr
import numpy as np

from softmask import Corruption, InputError, Model, Sample
from softmask_app import links
from softmask_app.limits import affordable
from softmask_app.player import data
from softmask_app.player.assets import read
from softmask_app.player.components import component
from softmask_app.reel import Lane, Reel, reel_of
from softmask_app.tabs.models import EVERYDAY, OWN, RESTAURANT_SENTENCE, RESTAURANTS, Models
from softmask_app.tabs.wiring import Updates, listen, result, stop_button
from softmask_app.worker import checkpoint, in_line

_EVERYDAY_SENTENCE = "The old man walked slowly to the station."
# This strength noises a sentence until the first of its three buckets is hidden. A second look is no part of the loop.
_REWRITE: dict[str, Any] = {"strength": 0.34, "seed": 0, "candidates": 1, "looks": 0}
# How many of a vector's numbers are drawn in a row of their own, and how many in a column of the loop.
_STRIPES = 64
_LOOP_STRIPES = 16
# The picture of the loop has room for this many words.
_LOOP_WORDS = 16


def _rounded(numbers: np.ndarray) -> Any:
    return numbers.astype(float).round(3).tolist()


def _loop(rewritten: Sample) -> data.Json:
    """Return what loop.js needs besides a rewrite's frames: its source, and the latents that each step read.

    A word of several pieces is drawn by its first. A word that the run could not change has no latent.
    """
    assert rewritten.arrays is not None
    assert rewritten.arrays.latents is not None
    latents = rewritten.arrays.latents[:, :, :_LOOP_STRIPES]  # (step, position, latent)
    token_of = rewritten.arrays.token_of.tolist()
    words = range(min(len(rewritten.tokens), _LOOP_WORDS))
    positions = [token_of.index(word) if word in token_of else None for word in words]
    return {
        "source": [position.word for position in rewritten.noising[0].positions],
        "latents": [[None if at is None else _rounded(step[at]) for at in positions] for step in latents],
        "text": rewritten.text,
    }


def _most_important(run: Corruption) -> int:
    """Return the position of the first word in the first bucket, preferring a word that the model knows."""
    words = [(position.word in run.unknown, position.bucket) for position in run.trajectory[0].positions]
    return words.index(min(words))


def _numbers(model: Model, text: str) -> data.Json:
    """Run the model on `text`, and return all that walkthrough.js draws."""
    soft = model.corrupt(text, on_progress=checkpoint)
    # Gaussian noise takes every word through every signal level.
    gaussian = model.corrupt(text, "gaussian", on_progress=checkpoint)
    guesses = model.guess(text, on_progress=checkpoint)
    (rewritten,) = model.generate(rewrite=text, keep_arrays=True, on_progress=checkpoint, **_REWRITE)
    return {
        "loop": _loop(rewritten),
        "size": soft.embeddings.shape[1],
        "in_pieces": model.base is not None,
        "embeddings": _rounded(soft.embeddings[:, :_STRIPES]),
        "noise": _rounded(soft.noise[:, :_STRIPES]),
        "followed": _most_important(soft),
        "levels": data.frames(gaussian.trajectory),
        "fading": data.playback(Reel([Lane(soft.trajectory)])),
        "guesses": data.frames(guesses),
        "chances": [[position.confidence for position in frame.positions] for frame in guesses],
        "rewriting": data.playback(reel_of(rewritten), start=rewritten.trajectory[0].t),
        "unknown": soft.unknown,
    }


class WalkthroughTab:
    def __init__(self, tab: gr.Tab, models: Models, sentence: str) -> None:
        """Build the tab. If the user's own model is served, it opens on that model's `sentence`."""
        self.models = models
        texts = {EVERYDAY: _EVERYDAY_SENTENCE, RESTAURANTS: RESTAURANT_SENTENCE, OWN: sentence}
        with gr.Row(elem_classes="asking"):
            text = gr.Textbox(models.example(texts), label="A sentence to follow", max_lines=10, scale=9)
            button = gr.Button("Follow it", variant="primary", min_width=120)
            stop_button()
        models.follow(text, texts)
        self.step = gr.Number(0, visible=False)
        with result("how") as self.notices:
            self.walk = component("mountWalkthrough(root)", read("walkthrough.html"), None, "walkthrough")
        self.linked = {"text": text, "model": models.choice, "step": self.step}
        triggers = [tab.select, button.click, text.submit]
        listen(triggers, self.walk_through, [*self.linked.values()], [self.walk, self.step], self.notices)

    def walk_through(self, text: str, label: str, step: int) -> Updates:
        """Draw the tab for `text`. A link may name the `step` to show, and at 0 the page stays where it is."""
        if not (text or "").strip():
            raise InputError("The box is empty. Type a sentence to follow.")
        model, notes = self.models.diffusing(label)
        # The guesses and the forward processes take about as long again as the rewrite, and twice that at most.
        cost = affordable(3 * model.cost(rewrite=text, **_REWRITE), "Follow a shorter text.")
        numbers = in_line(partial(_numbers, model, text), cost)
        if model.noise != "soft-mask":
            notes.append("This model was trained on Gaussian noise, so its guesses under soft masks are rough.")
        if unknown := ", ".join(numbers.pop("unknown")):
            notes.append(f"This model has no vector of its own for: {unknown}. Such words share one here.")
        query = links.query({"tab": "how", "text": text, "model": model.name})
        return {
            self.walk: data.packed(numbers | {"query": query, "step": step}),
            self.step: 0,
            self.notices: data.blocks(*map(data.message, notes)),
        }
