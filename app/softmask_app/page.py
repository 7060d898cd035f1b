"""The page."""

from typing import Any

import gradio as gr

import softmask
from softmask_app import links
from softmask_app.api import add_endpoints
from softmask_app.catalogue import catalogue_of
from softmask_app.player import data
from softmask_app.player.components import report
from softmask_app.results import label_of
from softmask_app.server import launch
from softmask_app.tabs.checking import CheckingTab
from softmask_app.tabs.fewer_steps import FewerStepsTab
from softmask_app.tabs.generate import GenerateTab
from softmask_app.tabs.importance import ImportanceTab
from softmask_app.tabs.left_to_right import LeftToRightTab
from softmask_app.tabs.noise import NoiseTab
from softmask_app.tabs.ranking import browser_store
from softmask_app.tabs.results import ResultsTab
from softmask_app.tabs.settings import Settings
from softmask_app.tabs.walkthrough import WalkthroughTab
from softmask_app.tabs.wiring import Updates, address, leave, listen, progress_lines
from softmask_app.uploads import keep_uploads_apart
from softmask_app.worker import on_worker

__all__ = ["build_page", "launch"]

# Requests of any kind that may wait for a thread.
_QUEUE_SIZE = 256
# How often uploads are checked, and at what age they are deleted.
_UPLOAD_SECONDS = (300, 1800)
_TITLE = "# softmask\nA language model that writes all over the sentence at once, and not from left to right."
_CREDITS = (
    "The method is from Chen et al. (2023), *A Cheaper and Better Diffusion Language Model with Soft-Masked "
    "Noise*. The restaurant models learned from E2E (Novikova, Dušek and Rieser, 2017; CC BY-SA 4.0). Everyday English "
    "is built on ModernBERT (Warner et al., 2024), and learned from Tatoeba, Wikipedia, children's books and "
    "other open corpora. What they write is fiction."
)


def _load_tokenizer() -> None:
    """Import spaCy, which takes seconds, while the visitor reads and not at start-up or on a click."""
    softmask.importance("Ready")


def _follow_links(
    page: gr.Blocks,
    tabs: gr.Tabs,
    nested: dict[str, NoiseTab | ResultsTab],
    inputs: dict[str, dict[str, Any]],
    settings: Settings,
    notices: gr.HTML,
) -> None:
    """Let a link with a `tab` fill in that tab's `inputs`, and open it. It may be a part of a `nested` tab."""

    def follow() -> Updates:
        parameters = address()
        if (name := parameters.get("tab")) is None:
            return {}
        if name not in inputs:
            raise softmask.InputError(f"The link's tab must be one of {', '.join(inputs)}.")
        label = label_of(settings.models.by_label, parameters.get("model"))
        updates = settings.defaults(label) if "model" in inputs[name] else {}
        for key, value in links.read(parameters | {"model": label}, tuple(inputs[name])).items():
            field = inputs[name][key]
            unlisted = isinstance(field, gr.Radio | gr.Dropdown) and value not in [
                choice[1] for choice in field.choices
            ]
            if unlisted or (isinstance(field, gr.Slider) and not field.minimum <= value <= field.maximum):
                raise softmask.InputError(f"The link's {key} is not one that this page offers.")
            updates[field] = value
        for outer, tab in nested.items():
            if name in tab.linked:
                return updates | {tabs: gr.Tabs(selected=outer), tab.parts: gr.Tabs(selected=name)}
        return updates | {tabs: gr.Tabs(selected=name)}

    fields = {field for named in inputs.values() for field in named.values()} | {*settings.defaulted}
    listen([page.load], follow, [], [tabs, *fields, *(tab.parts for tab in nested.values())], notices)


def build_page(model: str | None = None, device: str = "auto", analyser: softmask.Analyser | None = None) -> gr.Blocks:
    """Build the page, which opens on `model`: a shipped model's name, a folder or a masked LM.

    Without one it opens on english if its base is here, and the endpoints use soft-mask.
    """
    analyser = analyser or softmask.Analyser()
    if analyser != softmask.Analyser():  # A wrong name should stop the command, not a visitor's click.
        on_worker(analyser.analyse, "Ready")
    catalogue = catalogue_of(model, device)
    rankable = {name: catalogue.offered[name] for name in softmask.shipped_models("small")}
    rankable["fudge"] = catalogue.baselines["fudge"]
    keep_uploads_apart()
    page = gr.Blocks(title="softmask", analytics_enabled=False, fill_width=True, delete_cache=_UPLOAD_SECONDS)
    with page:
        gr.Markdown(_TITLE, elem_id="title")
        notices = report(data.blocks(*map(data.message, catalogue.missing)), "link-notices")
        ranks = browser_store()
        progress_lines()
        with gr.Tabs() as tabs:
            with gr.Tab("Generate", id="generate"):
                generate = GenerateTab(page, catalogue, analyser)
                sentence = generate.sentence
                chosen = generate.models
            with gr.Tab("How it works", id="how") as tab:
                inputs = {"how": WalkthroughTab(tab, chosen, sentence).linked}
            with gr.Tab("Why not left to right?", id="left-to-right") as tab:
                inputs["left-to-right"] = LeftToRightTab(tab, chosen).linked
            with gr.Tab("Fewer steps", id="steps") as tab:
                inputs["steps"] = FewerStepsTab(tab, chosen).linked
            with gr.Tab("Check my sentence", id="check") as tab:
                inputs["check"] = CheckingTab(tab, chosen, sentence).linked
            with gr.Tab("Importance", id="importance") as tab:
                importance = ImportanceTab(tab, analyser, chosen, sentence)
            with gr.Tab("Noise", id="noise") as tab:
                noise = NoiseTab(tab, chosen, sentence)
            with gr.Tab("Results", id="results") as tab:
                results = ResultsTab(tab, rankable, ranks)
        inputs |= {"importance": importance.linked, **noise.linked, **results.linked}
        _follow_links(page, tabs, {"noise": noise, "results": results}, inputs, generate.settings, notices)
        chosen.wire()
        add_endpoints(catalogue.for_endpoints, catalogue.baselines, analyser)
        page.unload(leave)
        with gr.Accordion("About this page", open=False, elem_id="credits"):
            gr.Markdown(_CREDITS)
            device = catalogue.offered[catalogue.default].device
            report(data.blocks(data.message(f"Device: {device}.", "text")), "about")
        page.load(_load_tokenizer, api_visibility="private", show_progress="hidden")
    page.queue(api_open=False, max_size=_QUEUE_SIZE)
    return page
