"""The Noise tab's race: up to four ways out of noise, for one request and one seed."""

from collections.abc import Sequence
from typing import Any

import gradio as gr

from softmask import InputError, Model
from softmask_app import links
from softmask_app.catalogue import is_untrained
from softmask_app.names import orders, title_of
from softmask_app.player.held import held_form, sample_in
from softmask_app.player.stage import show_reel, stage
from softmask_app.reel import Reel, race_reel
from softmask_app.results import generate
from softmask_app.tabs.models import Models
from softmask_app.tabs.wiring import Updates, examples, listen, result, reveal, stop_button

# Each kind of mask's title, and its sampler where that isn't the model's own.
_MASKS = {"soft": ("Soft masks", None), "hard": ("Hard masks", "unmasking"), "remask": ("Remasking", "remasking")}
_OPENING = ("soft-importance", "hard-confidence", "hard-left-to-right", "gaussian")
# For a masked LM that knows only hard masks.
_HARD_OPENING = ("hard-importance", "hard-confidence", "hard-left-to-right", "remask-confidence")
_NOBODY = "none"
# The chosen model's base as it was before our training. It writes in the way of the lane before it in `_CONTESTS`.
_UNTRAINED = "untrained"
_CONTESTS = {
    "Which word should come first?": _OPENING,
    "What did training add?": ("soft-importance", "hard-confidence", _UNTRAINED, _NOBODY),
}
_EXPLANATION = (
    "Which word should come first? The paper says the easiest, LLaDA the one that the model is surest of, and GPT the "
    "leftmost. A *soft* mask lets a word fade in, and a *hard* one shows it at once. *Remasking* may hide it again. "
    "Colours show importance in every lane, so watch where the easy words come. Each lane is one run, and the Results "
    "tab has thousands, measured."
)
_ABOUT_UNTRAINED = (
    "The lane “Before training” is the pretrained network alone. It learned to fill a few blanks in a whole text, and "
    "never to write out of noise. It writes as “Hard masks: confidence” does."
)
_STEPS = [("The model's own", 0), *((str(steps), steps) for steps in (4, 8, 16, 32))]


def _entrants() -> dict[str, tuple[str, dict[str, Any]]]:
    """By its name in a link: a title, and the keywords of `generate`."""
    masked = {
        f"{mask}-{order}": (f"{title}: {label.lower()}", {"noise": "soft-mask", "sampler": sampler, "order": order})
        for mask, (title, sampler) in _MASKS.items()
        for order, label in orders().items()
    }
    return masked | {
        "gaussian": ("Gaussian noise", {"noise": "gaussian"}),
        _UNTRAINED: ("Before training", masked["hard-confidence"][1]),
    }


def _remake(runs: Sequence[tuple[str, str]]) -> Reel:
    return race_reel([(title, sample_in(held)) for title, held in runs[: len(_OPENING)]])


class RacePanel:
    def __init__(self, tab: gr.Tab, models: Models) -> None:
        self.models = models
        with gr.Row(elem_classes="asking"):
            hint = "Three dots are a gap; or leave this empty"
            text = gr.Textbox(label="A text to complete in every lane", placeholder=hint, max_lines=10, scale=9)
            button = gr.Button("Race", variant="primary", min_width=100)
            another = gr.Button("Race again", min_width=120)
            stop_button()
        entrants = {name: title for name, (title, _) in _entrants().items() if models.bases or name != _UNTRAINED}
        choices = [*((title, name) for name, title in entrants.items()), ("Nobody", _NOBODY)]
        lanes = {
            f"lane{number}": gr.Dropdown(
                choices, value=name, label=f"Lane {number}", filterable=False, min_width=150, render=False
            )
            for number, name in enumerate(_HARD_OPENING if is_untrained(models.opening) else _OPENING, start=1)
        }
        if models.bases:
            examples(list(lanes.values()), _CONTESTS)
        with result("race") as notices:
            self.stage = stage("race", remake=_remake)
        gr.Markdown(_EXPLANATION)
        with gr.Row():
            for lane in lanes.values():
                lane.render()
        with gr.Row():
            info = "With fewer, words must appear together."
            steps = gr.Radio(_STEPS, value=0, label="Steps of each lane", info=info, scale=3, min_width=290)
            keywords = gr.Textbox(label="Or words to use", placeholder="With commas between", scale=2, min_width=180)
            seed = gr.Number(0, label="Seed of all", min_width=110)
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

    def _base_of(self, label: str) -> Model:
        """Return the pretrained model under the chosen one. A visitor can name no other."""
        if label not in self.models.bases:
            trained = " or ".join(map(title_of, self.models.bases)) or "a model that was trained on a pretrained one"
            raise InputError(
                f"{title_of(label)} has no pretrained network under it to race against. On the Generate tab, choose "
                f"{trained}."
            )
        return self.models.bases[label]

    def race(self, text: str, keywords: str, seed: int | None, steps: int, label: str, *lanes: str) -> Updates:
        entrants = _entrants()
        names = [name for name in lanes if name != _NOBODY]
        if not names or not all(isinstance(name, str) and name in entrants for name in names):
            raise InputError("Choose one of the listed ways for at least one lane.")
        if seed is None:
            raise InputError("Fill in the seed, so that the lanes share it.")
        model, notes = self.models.diffusing(label)
        if is_untrained(model) and any(name.startswith("soft-") for name in names):
            raise InputError(f"{model.name} was never trained on soft masks. Choose hard masks or remasking for it.")
        by_noise = {model.noise: model}
        if {entrants[name][1]["noise"] for name in names} != {model.noise}:
            by_noise, notes = self.models.pair(label)
        typed = {
            name: value for name, value in (("complete", text), ("keywords", keywords)) if str(value or "").strip()
        }
        shared = typed | {"seed": seed, "steps": steps or None, "candidates": 1}
        writers = {name: by_noise[entrants[name][1]["noise"]] for name in names}
        if _UNTRAINED in names:
            writers[_UNTRAINED] = self._base_of(label)
            notes.append(_ABOUT_UNTRAINED)
        runs = [(entrants[name][0], generate(writers[name], **shared, **entrants[name][1])[0]) for name in names]
        notes += dict.fromkeys(note for _, sample in runs for note in sample.notes)
        values = (text or "", keywords or "", seed, steps or 0, self.models.named(label).name, *lanes)
        query = links.query({"tab": "race", **dict(zip(self.linked, values, strict=True))})
        held = {"runs": [(title, held_form(sample)) for title, sample in runs]}
        return {self.stage: show_reel(race_reel(runs), held, query, notes, autoplay=True)}
