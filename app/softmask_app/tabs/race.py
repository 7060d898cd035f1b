"""The Noise tab's race: up to four ways out of noise, for one request and one seed."""

from collections.abc import Sequence
from typing import Any

import gradio as gr

from softmask import InputError
from softmask_app import links
from softmask_app.names import orders
from softmask_app.player.held import held_form, sample_in
from softmask_app.player.stage import show_reel, stage
from softmask_app.reel import Reel, race_reel
from softmask_app.results import generate
from softmask_app.tabs.models import Models
from softmask_app.tabs.wiring import Updates, listen, result, reveal, stop_button

# Each kind of mask's title, and its sampler where that isn't the model's own.
_MASKS = {"soft": ("Soft masks", None), "hard": ("Hard masks", "unmasking"), "remask": ("Remasking", "remasking")}
_OPENING = ("soft-importance", "hard-confidence", "hard-left-to-right", "gaussian")
_NOBODY = "none"
_STEPS = [("The model's own", 0), *((str(steps), steps) for steps in (4, 8, 16, 32))]


def _entrants() -> dict[str, tuple[str, dict[str, Any]]]:
    """By its name in a link: a title, and the keywords of `generate`."""
    masked = {
        f"{mask}-{order}": (f"{title}: {label.lower()}", {"noise": "soft-mask", "sampler": sampler, "order": order})
        for mask, (title, sampler) in _MASKS.items()
        for order, label in orders().items()
    }
    return masked | {"gaussian": ("Gaussian noise", {"noise": "gaussian"})}


def _remake(runs: Sequence[tuple[str, str]]) -> Reel:
    return race_reel([(title, sample_in(held)) for title, held in runs[: len(_OPENING)]])


class RacePanel:
    def __init__(self, tab: gr.Tab, models: Models) -> None:
        self.models = models
        gr.Markdown(
            "Which word should come first? The paper says the easiest, LLaDA the one that the model is surest of, and "
            "GPT the leftmost. A *soft* mask lets a word fade in, and a *hard* one shows it at once. *Remasking* may "
            "hide it again. Colours show importance in every lane, so watch where the easy words come."
        )
        with gr.Row(elem_classes="asking"):
            hint = "Three dots are a gap; or leave this empty"
            text = gr.Textbox(
                label="A text to complete in every lane", placeholder=hint, max_lines=10, scale=9, min_width=260
            )
            keywords = gr.Textbox(label="Or words to use", placeholder="With commas between", scale=3, min_width=180)
            seed = gr.Number(0, label="Seed of all", min_width=110)
            button = gr.Button("Race", variant="primary", min_width=100)
            another = gr.Button("Race again", min_width=120)
            stop_button()
        choices = [*((title, name) for name, (title, _) in _entrants().items()), ("Nobody", _NOBODY)]
        with gr.Row():
            lanes = {
                f"lane{number}": gr.Dropdown(
                    choices, value=name, label=f"Lane {number}", filterable=False, min_width=230
                )
                for number, name in enumerate(_OPENING, start=1)
            }
        with result("race") as notices:
            self.stage = stage("race", remake=_remake)
        steps = gr.Radio(_STEPS, value=0, label="Steps of each lane", info="With fewer, words must appear together.")
        gr.Markdown("Each lane is one run, with no choice among candidates. The Results tab has thousands, measured.")
        self.linked = {
            "text": text,
            "keywords": keywords,
            "seed": seed,
            "steps": steps,
            "model": models.choice,
            **lanes,
        }
        advanced = another.click(None, seed, seed, js="seed => (seed ?? 0) + 1", api_visibility="private").then
        asked = [button.click, text.submit, keywords.submit, seed.submit, advanced, steps.input]
        chosen = [lane.change for lane in lanes.values()]  # `select` misses a choice that is made with the keys.
        listen([tab.select, *asked, *chosen], self.race, [*self.linked.values()], [self.stage], notices)
        reveal(asked, "race")

    def race(self, text: str, keywords: str, seed: int | None, steps: int, label: str, *lanes: str) -> Updates:
        entrants, names = _entrants(), [name for name in lanes if name != _NOBODY]
        if not names or not all(isinstance(name, str) and name in entrants for name in names):
            raise InputError("Choose one of the listed ways for at least one lane.")
        if seed is None:
            raise InputError("Fill in the seed, so that the lanes share it.")
        model, notes = self.models.diffusing(label)
        by_noise = {model.noise: model}
        if {entrants[name][1]["noise"] for name in names} != {model.noise}:
            by_noise, notes = self.models.pair(label)
        typed = {
            name: value for name, value in (("complete", text), ("keywords", keywords)) if str(value or "").strip()
        }
        shared = typed | {"seed": seed, "steps": steps or None, "candidates": 1}
        ways = [entrants[name] for name in names]
        runs = [(title, generate(by_noise[how["noise"]], **shared, **how)[0]) for title, how in ways]
        notes += dict.fromkeys(note for _, sample in runs for note in sample.notes)
        values = (text or "", keywords or "", seed, steps or 0, self.models.named(label).name, *lanes)
        query = links.query({"tab": "race", **dict(zip(self.linked, values, strict=True))})
        held = {"runs": [(title, held_form(sample)) for title, sample in runs]}
        return {self.stage: show_reel(race_reel(runs), held, query, notes, autoplay=True)}
