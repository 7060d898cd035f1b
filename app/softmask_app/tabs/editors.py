"""The editor of each control on the Generate tab. One that has none of its own here gets a plain box.

Each has one field that holds the control as it would be typed. Its menus and buttons only write into that field.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gradio as gr
from gradio.components import Component

from softmask import CONTROLS, MAX_TOKENS, PHRASES, TAGS, Goal, InputError, Model
from softmask_app.player import data
from softmask_app.player.components import report
from softmask_app.reel import typed_template
from softmask_app.tabs.models import EVERYDAY, OWN, RESTAURANTS, Models
from softmask_app.tabs.wiring import Updates, examples, listen
from softmask_app.worker import on_worker

_TEMPLATES = [
    "The ___ serves ___ food.",
    "___ ___ is a ___ ___ near the river, but ___ ___ ___ ___.",
    "If you ___ ___ ___ ___, try Zizzi.",
]
_EVERYDAY_TEMPLATES = ["She went to the ___ to buy some ___.", "If you ___ ___ ___, call me."]
_SENTIMENTS = {"Positive": "sentiment=positive", "Negative": "sentiment=negative"}
_NO_VALUE = "(none)"
_RECORD = (
    "name=Zizzi, eatType=pub, food=French, priceRange=cheap, customer rating=high, area=riverside, "
    "familyFriendly=no, near=Café Rouge"
)


def _with_examples(models: Models, field: gr.Textbox, by_subject: Mapping[str, Mapping[str, str]]) -> gr.Textbox:
    """Fill `field` with the first example that suits the chosen model, and offer them all as buttons."""
    firsts = {subject: next(iter(texts.values()), "") for subject, texts in by_subject.items()}
    field.value = models.example(firsts)
    models.follow(field, firsts)
    models.examples(field, by_subject)
    return field


def _as_labelled(texts: Sequence[str]) -> dict[str, str]:
    return {text: text for text in texts}


def _length(models: Models) -> Component:
    return gr.Slider(1, MAX_TOKENS, 12, step=1, label="Tokens", info="Exactly this many. Punctuation counts.")


def _own_templates(model: Model) -> list[str]:
    """Three of its sentences, each with other words blanked."""
    templates = []
    for number, sample in enumerate(on_worker(model.generate, 3, seed=0, candidates=1)):
        words = sample.tokens[:14]
        slots = [None if place % 3 == number or len(words) < 3 else word for place, word in enumerate(words)]
        templates.append(typed_template(slots))
    return templates


def _template(models: Models) -> Component:
    texts = {EVERYDAY: _as_labelled(_EVERYDAY_TEMPLATES), RESTAURANTS: _as_labelled(_TEMPLATES)}
    if models.subject(models.choice.value) == OWN:
        texts[OWN] = _as_labelled(_own_templates(models.first))
    field = gr.Textbox(label="Template", info="Underscores mark a blank, which becomes one token.", lines=2)
    return _with_examples(models, field, texts)


def _content(models: Models) -> Component:
    known = models.opening.fields
    records = {"Japanese food": "food=Japanese", "Near The Rice Boat": "near=The Rice Boat", "A whole record": _RECORD}
    texts = {EVERYDAY: _SENTIMENTS, RESTAURANTS: records}
    if models.own:
        pairs = [f"{name}={values[place]}" for place in (-1, 0) for name, values in known.items()]
        texts[OWN] = _as_labelled(pairs[:4])
    label = "Values to ask for" if models.everyday or models.own else "Values to mention"
    field = gr.Textbox(label=label, info="Type them, or add from the menus.", lines=2)
    with gr.Row():
        names = gr.Dropdown(list(known), value=next(iter(known), None), label="Field", min_width=110)
        values = gr.Dropdown([*next(iter(known.values()), []), _NO_VALUE], value=None, label="Value", min_width=110)
    notices = report(None, "content-notices")
    _with_examples(models, field, texts)

    def offer(model: str, name: str) -> Updates:
        fields = models.named(model).fields
        chosen = name if isinstance(name, str) and name in fields else next(iter(fields), "")
        return {
            names: gr.Dropdown(list(fields), value=chosen or None),
            values: gr.Dropdown([*fields.get(chosen, []), _NO_VALUE], value=None),
        }

    def add(model: str, typed: str | None, name: str, value: str | None) -> Updates:
        """A value replaces its field's. No other is checked here, so that the menus can mend a clash."""
        if not value:
            return {}
        named = "|".join(map(re.escape, models.named(model).fields))
        pairs = [pair.strip() for pair in re.split(rf"[,;\n](?=\s*(?:{named})\s*[=:[])", typed or "", flags=re.I)]
        kept = [pair for pair in pairs if pair and not re.match(rf"{re.escape(name)}\s*[=:[]", pair, re.I)]
        return {field: ", ".join(kept + [f"{name}={value}"] * (value != _NO_VALUE))}

    listen([names.input, models.choice.change], offer, [models.choice, names], [values, names], notices)
    listen([values.input], add, [models.choice, field, names, values], [field], notices)
    return field


def _previewed(models: Models, control: str, field: gr.Textbox, show: Callable[[Goal], data.Json]) -> None:
    """Below `field`, draw what was understood, or say what wasn't."""

    def preview(typed: Any) -> str:
        try:
            goal = models.steerable.check(**{control: typed if str(typed or "").strip() else None})
        except InputError as error:
            return data.blocks(data.message(str(error)))
        return data.blocks(show(goal)) if goal else data.blocks()

    drawing = report(preview(field.value), f"{control}-preview")
    field.change(preview, field, drawing, api_visibility="private", show_progress="hidden", trigger_mode="always_last")


def _numbers(count: int) -> Sequence[str]:
    return [str(number) for number in range(1, count + 1)]


def _pos(models: Models) -> Component:
    restaurants = {
        "A short statement": "DET PROPN VERB ADJ NOUN PUNCT",
        "The place first": "ADP DET NOUN PUNCT PRON VERB DET ADJ NOUN VERB PROPN PUNCT",
        "With a number": "PROPN AUX DET NOUN ADP DET NOUN ADP NUM ADP ADP NUM PUNCT",
    }
    everyday = {"A short statement": "DET NOUN VERB DET ADJ NOUN PUNCT", "A question": "AUX PRON VERB PRON NOUN PUNCT"}
    info = "One for each token. Type them, or press the buttons."
    field = gr.Textbox(label="Tags", info=info, lines=2, elem_classes="code")
    _with_examples(models, field, {EVERYDAY: everyday, RESTAURANTS: restaurants})
    _previewed(models, "pos", field, lambda goal: data.aligned(([tag] for tag in goal.tags), [""] * len(goal.tags)))
    edits = {f"+ {name}": f"typed => `${{typed.trim()}} {tag}`.trim()" for tag, name in TAGS.items()}
    edits |= {"Undo": r"typed => typed.replace(/\s*\S+\s*$/, '')", "Clear": "() => ''"}
    with gr.Row(elem_classes="chips"):
        for label, script in edits.items():
            gr.Button(label, size="sm").click(None, field, field, js=script, api_visibility="private")
    return field


def _tree(models: Models) -> Component:
    texts = {
        "Subject, verb, object": "(S (NP * *) (VP * (NP * *)) *)",
        "A phrase in front": "(S (PP * (NP * * *)) * (NP * *) (VP * (NP * * * *)) *)",
        "A relative clause": "(S (NP * *) (VP * (NP (NP * * *) (SBAR (WHNP *) (S (VP * (NP * *)))))) *)",
    }
    info = "Brackets with Penn labels. A star is a token, and so is a word."
    field = gr.Textbox(texts["Subject, verb, object"], label="Tree", info=info, lines=3, elem_classes="code")

    def show(goal: Goal) -> data.Json:
        tree = goal.tree
        return data.tree("", _numbers(tree.length if tree else 0), tree.spans if tree else ())

    _previewed(models, "tree", field, show)
    examples(field, texts)
    return field


def _span(models: Models) -> Component:
    texts = {"An early verb phrase": "3,5,VP", "Open with a place": "1,4,PP", "Two phrases": "1,2,NP; 7,11,SBAR"}
    info = "First token, last token and label. Tokens count from 1, and both ends are included."
    field = gr.Textbox("3,5,VP", label="Spans", info=info, lines=2, elem_classes="code")

    def show(goal: Goal) -> data.Json:
        return data.tree("", [*_numbers(max(span.last for span in goal.spans)), "…"], goal.spans)

    _previewed(models, "span", field, show)
    with gr.Row():
        ends = [gr.Number(value, label=label, min_width=50) for label, value in (("From", 1), ("To", 2))]
        labels = [(f"{label}: {name}", label) for label, name in PHRASES.items()]
        phrase = gr.Dropdown(labels, value="NP", label="Phrase", scale=3, min_width=240)
    script = "(typed, ...span) => [typed.trim(), span.join()].filter(Boolean).join('; ')"
    add = gr.Button("Add this span", size="sm")
    add.click(None, [field, *ends, phrase], field, js=script, api_visibility="private")
    examples(field, texts)
    return field


def _keywords(models: Models) -> Component:
    texts = {EVERYDAY: _as_labelled(["dog, park", "river, cheap"]), RESTAURANTS: _as_labelled(["river, cheap"])}
    info = "Up to five words or phrases, with commas between them."
    return _with_examples(models, gr.Textbox(label="Words to include", info=info, lines=2), texts)


def _avoid(models: Models) -> Component:
    info = "The model may not write these. Put commas between them."
    return gr.Textbox(str(CONTROLS["avoid"].example), label="Words to avoid", info=info)


_EDITORS: dict[str, Callable[[Models], Component]] = {
    "length": _length,
    "template": _template,
    "content": _content,
    "pos": _pos,
    "tree": _tree,
    "span": _span,
    "keywords": _keywords,
    "avoid": _avoid,
}


def editor(name: str, models: Models) -> Component:
    """Lay out a control's editor, and return the field whose value goes to `generate`."""
    if name in _EDITORS:
        return _EDITORS[name](models)
    label, info, example = CONTROLS[name].label, CONTROLS[name].help, CONTROLS[name].example
    if not isinstance(example, str):
        return gr.Number(example, label=label, info=info)
    return gr.Textbox(example, label=label, info=info)
