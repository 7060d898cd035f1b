"""The Noise tab: what does soft-masking do that Gaussian noise doesn't?"""

from dataclasses import replace
from typing import Any

import gradio as gr

from softmask import MAX_TOKENS, InputError, Model
from softmask_app import links
from softmask_app.names import NOISES
from softmask_app.player.stage import show_reel, show_samples, stage
from softmask_app.reel import Reel, forward_reel
from softmask_app.results import generate, label_of, work_on
from softmask_app.tabs.evidence import EvidencePanel
from softmask_app.tabs.models import EVERYDAY, OWN, RESTAURANT_SENTENCE, RESTAURANTS, Models
from softmask_app.tabs.race import RacePanel
from softmask_app.tabs.wiring import Updates, listen, result, reveal, stop_button


class NoiseTab:
    def __init__(self, tab: gr.Tab, models: Models, sentence: str) -> None:
        """If the user's own model is served, the tab opens on its `sentence`."""
        self.models = models
        own = models.subject(models.choice.value) == OWN and models.first.system == "diffusion"
        texts = {EVERYDAY: "My cat likes quantum physics.", RESTAURANTS: RESTAURANT_SENTENCE}
        texts[OWN] = sentence if own else RESTAURANT_SENTENCE
        self.linked: dict[str, dict[str, Any]] = {}
        with gr.Tabs() as self.parts:
            with gr.Tab("Forward", id="forward") as forward:
                self._lay_out_forward([tab.select, forward.select], texts)
            with gr.Tab("Reverse", id="reverse") as reverse:
                self._lay_out_reverse(reverse, len(models.first.corrupt(sentence).tokens) if own else 14)
            with gr.Tab("Race", id="race") as race:
                self.linked["race"] = RacePanel(race, models).linked
            with gr.Tab("Evidence", id="evidence") as evidence:
                self.linked["evidence"] = EvidencePanel(evidence, models).linked

    def _lay_out_forward(self, opened: list[Any], texts: dict[str, str]) -> None:
        with gr.Row(elem_classes="asking"):
            sentence = self.models.example(texts)
            text = gr.Textbox(sentence, label="Sentence to corrupt", max_lines=10, scale=9, elem_id="noise-text")
            self.models.follow(text, texts)
            seed = gr.Number(0, label="Noise seed", min_width=110)
            button = gr.Button("Corrupt", variant="primary", min_width=110)
            stop_button()
        with result("forward") as notices:
            self.forward = stage("forward", remake=self._remake)
        gr.Markdown(
            "Gaussian noise fades every word at once. Soft-masking takes the most telling words first, so the easy "
            "ones last longest and come back first. Both sides have the same word vectors and the same draw of noise. "
            "The model is the one that is chosen on the Generate tab."
        )
        self.linked["forward"] = {"text": text, "seed": seed, "model": self.models.choice}
        asked = [button.click, text.submit, seed.submit]
        listen([*opened, *asked], self.corrupt, [text, seed, self.models.choice], [self.forward], notices)
        reveal(asked, "forward")

    def _forward(self, model: Model, text: str, seed: int) -> tuple[Reel, list[str]]:
        runs = {noise: work_on(text, model.corrupt, noise, seed) for noise in NOISES}
        return forward_reel(runs, model.name, seed), runs["soft-mask"].unknown

    def _remake(self, text: str, seed: int, model: str) -> Reel:
        return self._forward(self.models.named(label_of(self.models.by_label, model)), text, seed)[0]

    def corrupt(self, text: str, seed: int, label: str) -> Updates:
        model, notes = self.models.diffusing(label)
        reel, unknown = self._forward(model, text, seed)
        if unknown:
            notes.append(f"This model doesn't know: {', '.join(unknown)}. Such words start at one shared point.")
        held = {"text": text, "seed": seed, "model": model.name}
        return {self.forward: show_reel(reel, held, links.query({"tab": "forward"} | held), notes)}

    def _lay_out_reverse(self, tab: gr.Tab, tokens: int) -> None:
        with gr.Row(elem_classes="asking"):
            length = gr.Slider(1, MAX_TOKENS, tokens, step=1, label="Tokens in both sentences", scale=9)
            seed = gr.Number(0, label="Shared seed", min_width=130)
            button = gr.Button("Generate both", variant="primary", min_width=140)
            another = gr.Button("Next seed", min_width=110)
            stop_button()
        with result("reverse") as notices:
            self.reverse = stage("reverse")
        gr.Markdown(
            "The same seed and length, and one run of each. Everyday English runs both noises on one network. "
            "The two restaurant models are twins of one size, corpus and budget."
        )
        self.linked["reverse"] = {"length": length, "seed": seed, "model": self.models.choice}
        advanced = another.click(None, seed, seed, js="seed => (seed ?? 0) + 1", api_visibility="private").then
        asked = [button.click, seed.submit, advanced]
        listen([tab.select, *asked], self.generate_both, [length, seed, self.models.choice], [self.reverse], notices)
        reveal(asked, "reverse")

    def generate_both(self, length: int | None, seed: int | None, label: str) -> Updates:
        if length is None or seed is None:
            raise InputError("Fill in the length and the seed, so that both models share them.")
        pair, remarks = self.models.pair(label)
        how: dict[str, Any] = {"seed": seed, "length": length, "candidates": 1}
        first, second = (generate(pair[noise], noise=noise, **how)[0] for noise in NOISES)
        query = links.query({"tab": "reverse", "length": length, "seed": seed, "model": self.models.named(label).name})
        return {self.reverse: show_samples([replace(first, versus=second)], [query], remarks=remarks)}
