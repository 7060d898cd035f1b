"""The Noise tab: what does soft-masking do that Gaussian noise doesn't?"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import gradio as gr

import softmask
from softmask import MAX_TOKENS, InputError, Model, Settling
from softmask_app.figures.settling import settling_curves
from softmask_app.player import data
from softmask_app.player.components import player, report
from softmask_app.tabs.editors import Models
from softmask_app.tabs.settings import NOISES
from softmask_app.tabs.wiring import Updates, listen, stop_button
from softmask_app.worker import checkpoint, on_worker

_MEASURES = {"shown": "Words in the player", "raw": "The network's top predictions"}
_FRESH_SAMPLES = 30


class _Fresh(NamedTuple):
    """What was just measured, with the model that was chosen then."""

    label: str
    results: Mapping[str, Settling]


def _evidence_table(results: Mapping[str, Settling], caption: str) -> str:
    rows = []
    for noise, result in results.items():
        for measure, label in _MEASURES.items():
            timing = getattr(result, measure)
            means = [f"{timing.means[bucket]:.0%}" for bucket in (3, 2, 1)]
            rows.append([NOISES[noise], label, *means, f"{timing.lead:.0%}"])
    head = ("Noise", "Measured on", "Bucket 3", "Bucket 2", "Bucket 1", "Function words lead by")
    return data.blocks(data.table(f"Mean time to settle, as a share of the run: {caption}", head, rows))


class NoiseTab:
    def __init__(self, tab: gr.Tab, shipped: Mapping[str, Model], offered: Models, first: str) -> None:
        """If the user's own model is served, the tab opens on the sentence `first`."""
        own = offered.first if offered.own and offered.first.system == "diffusion" else None
        # Each noise has a shipped model of its name.
        self.models = {model.noise: model for model in (own, own.twin)} if own and own.twin else shipped
        self.offered, self.fallback = offered, shipped["soft-mask"]
        example = "My cat likes quantum physics." if offered.everyday else "The Mill is an Indian restaurant."
        self.first = first if own else example
        self.length = len(own.corrupt(first).tokens) if own else 14
        if own and not own.twin and len(own.noises) == 1:
            note = f"Reverse and Evidence show the shipped restaurant models. {own.lacks.get('twin', '')}".strip()
            report(data.blocks(data.message(note)), "noise-lacks")
        gr.Markdown(
            "Gaussian noise fades every word at once. Soft-masking takes them bucket by bucket, so the easy "
            "words last longest and come back first. Corrupt your own sentence, watch both generate, "
            "or see the evidence from many samples."
        )
        self.linked: dict[str, dict[str, Any]] = {"evidence": {"model": offered.choice}}
        with gr.Tabs() as self.parts:
            with gr.Tab("Forward", id="forward"):
                self._lay_out_forward(tab)
            with gr.Tab("Reverse", id="reverse") as reverse:
                self._lay_out_reverse(reverse)
            with gr.Tab("Evidence", id="evidence") as evidence:
                self._lay_out_evidence(evidence)

    def _pair(self, label: str) -> Mapping[str, Model]:
        """The model of each noise: the chosen one if it knows both."""
        chosen = self.offered.named(label)
        return dict.fromkeys(NOISES, chosen) if len(chosen.noises) > 1 else self.models

    def _names(self, label: str) -> str:
        return " and ".join(dict.fromkeys(self._pair(label)[noise].name for noise in NOISES))

    def _lay_out_forward(self, tab: gr.Tab) -> None:
        with gr.Row(equal_height=True):
            text = gr.Textbox(
                self.first,
                label="Sentence to corrupt",
                max_lines=6,
                scale=5,
                elem_id="noise-text",
            )
            seed = gr.Number(0, label="Noise seed", scale=1, min_width=110)
            button = gr.Button("Corrupt", variant="primary", scale=1, min_width=110)
        self.linked["forward"] = {"text": text, "seed": seed, "model": self.offered.choice}
        self.forward_notices = report(None, "forward-notices")
        self.forward = player(None, "forward-player")
        gr.Markdown(
            "Both sides use the word counts and embeddings of the model that is chosen on the Generate tab, and the "
            "same noise draw. Only the schedule differs."
        )
        listen(
            [tab.select, button.click, text.submit, seed.submit],
            self.corrupt,
            [text, seed, self.offered.choice],
            [self.forward],
            self.forward_notices,
        )

    def corrupt(self, text: str, seed: int, label: str) -> Updates:
        model = chosen if (chosen := self.offered.named(label)).system == "diffusion" else self.fallback
        runs = {title: on_worker(model.corrupt, text, noise, seed) for noise, title in NOISES.items()}
        lanes = [
            data.lane(run.trajectory, title, points=run.points.astype(float).round(3).tolist())
            for title, run in runs.items()
        ]
        unknown = ", ".join(runs["Soft-mask"].unknown)
        note = f"The model doesn't know: {unknown}. Such words share one embedding, so they start at one point."
        return {
            self.forward_notices: data.blocks(data.message(note)) if unknown else data.blocks(),
            self.forward: data.playback(*lanes),
        }

    def _lay_out_reverse(self, tab: gr.Tab) -> None:
        with gr.Row(equal_height=True):
            length = gr.Slider(1, MAX_TOKENS, self.length, step=1, label="Tokens in both sentences", scale=5)
            seed = gr.Number(0, label="Shared seed", scale=1, min_width=110)
            button = gr.Button("Generate both", variant="primary", scale=1, min_width=110)
            another = gr.Button("Next seed", scale=1, min_width=110)
        self.linked["reverse"] = {"length": length, "seed": seed, "model": self.offered.choice}
        self.reverse_notices = report(None, "reverse-notices")
        self.reverse = player(None, "reverse-player")
        gr.Markdown(
            "The same seed and length, and no choice among candidates. english runs both noises on one network. If "
            "a model of one noise is chosen on the Generate tab, these are twins of one size, corpus and budget."
        )
        advanced = another.click(None, seed, seed, js="seed => (seed ?? 0) + 1", api_visibility="private").then
        listen(
            [tab.select, button.click, seed.submit, advanced],
            self.generate_both,
            [length, seed, self.offered.choice],
            [self.reverse],
            self.reverse_notices,
        )

    def generate_both(self, length: int | None, seed: int | None, label: str) -> Updates:
        if length is None or seed is None:
            raise InputError("Fill in the length and the seed, so that both models share them.")
        samples = {
            title: on_worker(self._pair(label)[noise].generate, seed=seed, length=length, candidates=1, noise=noise)[0]
            for noise, title in NOISES.items()
        }
        lanes = [data.lane(sample.trajectory, title, text=sample.text) for title, sample in samples.items()]
        return {
            self.reverse_notices: data.blocks(*map(data.message, samples["Soft-mask"].notes)),
            self.reverse: data.playback(*lanes, autoplay=True),
        }

    def _lay_out_evidence(self, tab: gr.Tab) -> None:
        gr.Markdown(
            "A word has *settled* after its last change. The order in the player is partly the sampler's, which "
            "ranks the words at every step, and partly learned. The network's top predictions leave the masks out "
            "of the measure, though the network still reads what the sampler noised."
        )
        with gr.Row(equal_height=True):
            measure = gr.Radio(
                [(label, name) for name, label in _MEASURES.items()], value="shown", label="Measured on", scale=3
            )
            button = gr.Button(f"Check with {_FRESH_SAMPLES} new samples each", scale=1)
            stop_button()
        notices = report(None, "evidence-notices")
        with gr.Row():
            self.curves = {
                noise: gr.Plot(show_label=False, min_width=290, elem_id=f"settling-{noise}") for noise in NOISES
            }
        self.table = report(None, "evidence-table")
        self.fresh = gr.State(None)
        views = [self.table, *self.curves.values()]
        asked = [measure, self.offered.choice]
        listen([tab.select, measure.input], self.show_evidence, [*asked, self.fresh], [*views, self.fresh], notices)
        listen([button.click], self.measure_anew, asked, [*views, self.fresh], notices)

    def show_evidence(self, measure: str, label: str, fresh: _Fresh | None) -> Updates:
        if measure not in _MEASURES:
            raise InputError("Choose what to measure on.")
        pair = self._pair(label)
        if fresh and fresh.label == label:
            results, origin = fresh.results, "generated just now"
        elif pair["soft-mask"].shipped:
            other = {noise: None if noise == pair[noise].noise else noise for noise in NOISES}
            results = {noise: softmask.published_settling(pair[noise].name, other[noise]) for noise in NOISES}
            origin = "measured with the shipped weights"
        else:  # Nothing is published of a user's own models.
            return self.measure_anew(measure, label)
        caption = f"{results['soft-mask'].samples:,} samples of each noise, {origin}, from {self._names(label)}"
        figures = {
            self.curves[noise]: settling_curves(NOISES[noise], getattr(result, measure))
            for noise, result in results.items()
        }
        return {self.table: _evidence_table(results, caption), **figures}

    def measure_anew(self, measure: str, label: str) -> Updates:
        how = {"candidates": 1, "on_progress": checkpoint}
        samples = {
            noise: on_worker(self._pair(label)[noise].generate, _FRESH_SAMPLES, noise=noise, **how) for noise in NOISES
        }
        fresh = _Fresh(label, {noise: softmask.settling(own) for noise, own in samples.items()})
        return self.show_evidence(measure, label, fresh) | {self.fresh: fresh}
