"""The Generate tab's choice of controls, their editors, and "Make one like this"."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import gradio as gr

from softmask import CONTROLS, Analyser, InputError
from softmask_app.player import data
from softmask_app.player.components import report
from softmask_app.reel import typed
from softmask_app.tabs.editors import editor
from softmask_app.tabs.models import EVERYDAY, OWN, RESTAURANTS, Models
from softmask_app.tabs.own_words import OWN_WORDS
from softmask_app.tabs.wiring import Updates, listen
from softmask_app.worker import on_worker

_SYNTAX = {"pos", "tree", "span"}
_SENTENCES = {EVERYDAY: "Where can I get good sushi?", RESTAURANTS: "Near the river, Zizzi serves cheap Italian food."}


class Controls:
    def __init__(self, models: Models, analyser: Analyser, sentence: str) -> None:
        """A user's own model gets its `sentence` as the one to imitate."""
        self.models = models
        self.analyser = analyser
        self._prepared = False
        kinds = [
            (control.label, name) for name, control in CONTROLS.items() if not (control.part_of or name in OWN_WORDS)
        ]
        self._offered = {
            label: [kind for kind in kinds if kind[1] in model.controls] for label, model in models.by_label.items()
        }
        info = "Tick any that should hold together, or none."
        self.chosen = gr.CheckboxGroup(self._offered[models.choice.value], label="Ask for more", info=info)
        with gr.Accordion("Make one like this", open=False) as self.imitation:
            sentences = _SENTENCES | {OWN: sentence}
            self.sentence = gr.Textbox(models.example(sentences), label="Your sentence")
            models.follow(self.sentence, sentences)
            self.button = gr.Button("Take its tags, tree and spans")
            self.analysis = report(None, "analysis")
        self.panels, self.fields = {}, dict[str, Any]()
        for _, control in kinds:
            with gr.Column(visible=False, elem_classes="editor", elem_id=f"{control}-editor") as self.panels[control]:
                parts = [name for name, part in CONTROLS.items() if control in (name, part.part_of)]
                self.fields |= {name: editor(name, models) for name in parts}
        self.inputs = {self.chosen, *self.fields.values()}
        self.outputs = [*self.inputs, *self.panels.values()]

    def wire(self) -> None:
        panels = list(self.panels.values())
        names = json.dumps(list(self.panels))
        script = f"ticked => {names}.map(name => ({{__type__: 'update', visible: ticked.includes(name)}}))"
        self.chosen.input(None, self.chosen, panels, js=script, api_visibility="private")
        self._offer_what_the_model_takes()
        outputs = [self.sentence, self.chosen, *panels, *(self.fields[control] for control in sorted(_SYNTAX))]
        listen(
            [self.button.click, self.sentence.submit],
            self.imitate,
            [self.sentence, self.chosen],
            outputs,
            self.analysis,
        )
        # The parser takes seconds to import. Spend them while the visitor edits.
        self.chosen.input(self.prepare, self.chosen, api_visibility="private", show_progress="hidden")
        self.imitation.expand(lambda: self.prepare(["tree"]), api_visibility="private", show_progress="hidden")

    def _offer_what_the_model_takes(self) -> None:
        """A control that is ticked stays on offer, so that the visitor can untick it."""
        if len({tuple(kinds) for kinds in self._offered.values()}) == 1:
            return
        kinds = json.dumps([(CONTROLS[name].label, name) for name in self.panels])
        taken = json.dumps({label: [name for _, name in offered] for label, offered in self._offered.items()})
        choices = f"{kinds}.filter(([, name]) => [...({taken})[label], ...ticked].includes(name))"
        script = f"(label, ticked) => ({{__type__: 'update', choices: {choices}}})"
        choice = self.models.choice
        choice.change(None, [choice, self.chosen], self.chosen, js=script, api_visibility="private")

    def read(self, values: Updates) -> dict[str, object]:
        """The keywords of `generate`. To the library, None means that a control is not in use: here it is empty."""
        chosen = values[self.chosen] or []
        given = {
            name: values[field] for name, field in self.fields.items() if (CONTROLS[name].part_of or name) in chosen
        }
        return {control: "" if value is None else value for control, value in given.items()}

    def show(self, request: Mapping[str, Any]) -> Updates:
        """Set the editors to a sample's `request`."""
        ticked = [control for control in self.panels if control in request]
        texts = {control: typed(control, request[control]) for control in self.fields if control in request}
        fields = {self.fields[control]: type(CONTROLS[control].example)(text) for control, text in texts.items()}
        return self.show_editors(ticked) | fields | {self.chosen: ticked}

    def show_editors(self, chosen: list[str] | None) -> Updates:
        return {panel: gr.Column(visible=control in (chosen or [])) for control, panel in self.panels.items()}

    def prepare(self, chosen: list[str] | None) -> None:
        if not self._prepared and _SYNTAX.intersection(chosen or []):
            self._prepared = True
            with suppress(InputError):  # The line is full, and whoever needs the parser will load it.
                on_worker(self.analyser.analyse, "Ready")

    def imitate(self, sentence: str, chosen: list[str] | None) -> Updates:
        found = on_worker(self.analyser.analyse, sentence)
        if not found.tree.spans:
            raise InputError("The parser found no phrase in that text. Try a whole sentence.")
        inner = [span for span in found.tree.spans if 0 < span.last - span.first < len(found.tokens) - 1]
        texts = {
            "pos": " ".join(found.tags),
            "tree": str(found.tree),
            "span": "; ".join(map(str, inner or found.tree.spans)),
        }
        ticked = [control for control in chosen or [] if control == "content"] + ["pos", "tree", "span"]
        names = (self.analyser.tagger_name, self.analyser.parser_name)
        note = f"Tags by {names[0]}; tree by {names[1]}. Edit them below, and untick what should be free."
        shown = data.aligned(zip(found.tokens, found.tags, strict=True), [""] * len(found.tokens))
        return (
            {self.fields[control]: text for control, text in texts.items()}
            | self.show_editors(ticked)
            | {self.chosen: ticked, self.analysis: data.blocks(shown, data.message(note, "text"))}
        )
