"""The Fewer steps tab: how few passes of the network does a sentence need, and what breaks with too few?"""

from typing import Any

import gradio as gr

from softmask import InputError, Sample
from softmask_app import links
from softmask_app.asking import hint_for
from softmask_app.limits import at_most
from softmask_app.player import data
from softmask_app.player.components import component
from softmask_app.player.stage import show_samples, stage
from softmask_app.results import generate
from softmask_app.tabs.models import Models
from softmask_app.tabs.wiring import Updates, listen, result, stop_button

_MOST_STEPS = 32
_OPENING_STEPS = 8
# With no text, the sentence gets this many tokens, so that there are enough of them to appear together.
_FREE_LENGTH = 14
_EXPLANATION = (
    "GPT needs one pass through its network for each word, or more for a rare one. Diffusion needs one for each step, "
    "and a step can write many words. But words of one step are drawn without seeing each other, so they may repeat "
    "or clash. Here the model writes once, and doesn't proofread. If your text has a gap, choosing its length takes "
    "a few passes beforehand, which are not counted."
)


def words_by_pass(sample: Sample) -> list[list[str]]:
    """Return, for each pass of a run, the written words that show from then on without changing."""
    frames = [frame.tokens for frame in sample.trajectory[1:]]
    passes: list[list[str]] = [[] for _ in frames]
    for position, word in enumerate(sample.tokens):
        if sample.given[position]:
            continue
        unsettled = [number for number, tokens in enumerate(frames[:-1]) if tokens[position] != word]
        passes[max(unsettled, default=-1) + 1].append(word)
    return passes


class FewerStepsTab:
    def __init__(self, tab: gr.Tab, models: Models) -> None:
        self.models = models
        with gr.Row(elem_classes="asking"):
            placeholder = f"Three dots are a gap; or leave this empty, for {_FREE_LENGTH} words and marks"
            text = gr.Textbox(label="A text to finish", placeholder=placeholder, max_lines=10, scale=9)
            seed = gr.Number(0, label="Their seed", min_width=110)
            button = gr.Button("Write it", variant="primary", min_width=110, elem_id="steps-write")
            stop_button()
        info = "Drag it down to 1. The same request is written again, with more and more words at once."
        steps = gr.Slider(1, _MOST_STEPS, _OPENING_STEPS, step=1, label="Steps to write it in", info=info)
        with result("steps") as notices:
            self.passes = component("mountPasses(root)", '<div class="sm sm-passes"></div>', None, "passes")
            gr.Markdown(_EXPLANATION)
            self.stage = stage("steps")

        self.linked: dict[str, Any] = {"text": text, "steps": steps, "seed": seed, "model": models.choice}
        steps.input(None, js="() => softmask.pressAtRest('steps-write')", api_visibility="private")
        triggers = [tab.select, button.click, text.submit, seed.submit]
        listen(triggers, self.write_in_steps, [*self.linked.values()], [self.stage, self.passes], notices)

    def write_in_steps(self, text: str | None, steps: int | None, seed: int | None, label: str) -> Updates:
        if steps is None or seed is None:
            raise InputError("Fill in the steps and the seed, so that the runs can be compared.")
        model, remarks = self.models.diffusing(label)
        text = str(text or "")
        if hint := hint_for(text):
            remarks.append(hint)

        # One candidate and no second look, so that each pass is a step.
        keywords: dict[str, Any] = {"complete": text} if text.strip() else {"length": _FREE_LENGTH}
        keywords |= {"steps": at_most("Steps", steps, _MOST_STEPS), "seed": seed, "candidates": 1}
        (sample,) = generate(model, **keywords, looks=0 if model.base else None)

        request = {"text": text, "seed": sample.seed, "model": model.name}
        figure = {
            "request": links.query(request),
            "steps": steps,
            "text": sample.text,
            "passes": words_by_pass(sample),
            "written": [word for word, given in zip(sample.tokens, sample.given, strict=True) if not given],
        }
        query = links.query({"tab": "steps", "steps": int(steps)} | request)
        return {self.passes: data.packed(figure), self.stage: show_samples([sample], [query], remarks=remarks)}
