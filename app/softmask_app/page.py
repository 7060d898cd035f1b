"""The page."""

from typing import Any

import gradio as gr

import softmask
from softmask_app import links
from softmask_app.api import add_endpoints
from softmask_app.player import data
from softmask_app.player.components import report
from softmask_app.results import label_of
from softmask_app.server import launch
from softmask_app.tabs.generate import GenerateTab
from softmask_app.tabs.importance import ImportanceTab
from softmask_app.tabs.left_to_right import LeftToRightTab
from softmask_app.tabs.models import RESTAURANT_GAP, RESTAURANT_SENTENCE
from softmask_app.tabs.noise import NoiseTab
from softmask_app.tabs.ranking import browser_store
from softmask_app.tabs.results import ResultsTab
from softmask_app.tabs.settings import Settings
from softmask_app.tabs.walkthrough import WalkthroughTab
from softmask_app.tabs.wiring import Updates, address, leave, listen
from softmask_app.uploads import keep_uploads_apart
from softmask_app.worker import on_worker

__all__ = ["build_page", "launch"]

# Requests of any kind that may wait for a thread.
_QUEUE_SIZE = 256
# How often uploads are checked, and at what age they are deleted.
_UPLOAD_SECONDS = (300, 1800)
# What a tab shows if its link has no text, and a model that doesn't know the page's everyday example.
_RESTAURANTS = dict.fromkeys(("how", "forward", "importance"), RESTAURANT_SENTENCE)
_RESTAURANTS["left-to-right"] = RESTAURANT_GAP


def _load_tokenizer() -> None:
    """spaCy takes seconds to import. Spend them while the visitor reads, not at start-up or on a click."""
    softmask.importance("Ready")


def _follow_links(
    page: gr.Blocks,
    tabs: gr.Tabs,
    nested: dict[str, NoiseTab | ResultsTab],
    inputs: dict[str, dict[str, Any]],
    unsaid: dict[str, str],
    settings: Settings,
    notices: gr.HTML,
) -> None:
    """A link with a `tab` fills in that tab's `inputs`, and opens it. It may be a part of a `nested` tab.

    `unsaid` is what a link means by leaving a parameter out, whatever the page opens on.
    """

    def follow() -> Updates:
        parameters = address()
        if (name := parameters.get("tab")) is None:
            return {}
        if name not in inputs:
            raise softmask.InputError(f"The link's tab must be one of {', '.join(inputs)}.")
        label = label_of(settings.models.by_label, parameters.get("model") if "model" in inputs[name] else None)
        updates = settings.defaults(label) if "model" in inputs[name] else {}
        example = _RESTAURANTS.get(name) if settings.models.everyday and label != "english" else None
        parameters = ({"text": example} if example else {}) | parameters
        for key, value in links.read(unsaid | parameters | {"model": label}, tuple(inputs[name])).items():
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


def _adapters(first: softmask.Model, device: str) -> tuple[dict[str, softmask.Model], list[str]]:
    """The shipped models whose bases are here, and how to get the others."""
    found, missing = {}, []
    for name in softmask.shipped_models("adapter"):
        try:
            loaded = first.shipped and name == first.name
            found[name] = first if loaded else on_worker(softmask.load, f"shipped:{name}", device)
        except softmask.InputError as error:
            missing.append(f"{name}, which writes everyday sentences, is not on offer. {error}")
    return found, missing


def build_page(model: str | None = None, device: str = "auto", analyser: softmask.Analyser | None = None) -> gr.Blocks:
    """`model`, a shipped model's name or a folder, is the one that the page opens on and that links and endpoints mean.

    Without it they mean soft-mask, and the page opens on english if its base is here.
    """
    analyser = analyser or softmask.Analyser()
    if analyser != softmask.Analyser():  # A wrong name should stop the command, not a visitor's click.
        on_worker(analyser.analyse, "Ready")
    first = on_worker(softmask.load, "soft-mask" if model is None else model, device)
    shipped, baselines = (
        {
            name: first if first.shipped and name == first.name else on_worker(softmask.load, f"shipped:{name}", device)
            for name in names
        }
        for names in (softmask.shipped_models("small"), softmask.shipped_models("baseline"))
    )
    adapters, missing = _adapters(first, device)
    own = [] if first.shipped else [mine for mine in (first, first.twin) if mine]
    models = {f"{mine.name} (yours)": mine for mine in own} or {first.name: first}
    label, offered = next(iter(models)), models | shipped | adapters
    if own and first.name in (*shipped, *baselines, *softmask.shipped_models("adapter")):
        first.name = label  # Or it would capture the shipped model's links.
    opening = next(iter(adapters), label) if model is None else label
    keep_uploads_apart()
    page = gr.Blocks(title="softmask", analytics_enabled=False, fill_width=True, delete_cache=_UPLOAD_SECONDS)
    with page:
        gr.Markdown(
            "# softmask\nA diffusion language model: it writes out of noise, easy words first.", elem_id="title"
        )
        notices, ranks = report(data.blocks(*map(data.message, missing)), "link-notices"), browser_store()
        with gr.Tabs() as tabs:
            with gr.Tab("Generate", id="generate"):
                generate = GenerateTab(page, offered, opening, baselines, analyser, bool(own))
                sentence, chosen = generate.opening.text, generate.models
            with gr.Tab("How it works", id="how") as tab:
                inputs = {"how": WalkthroughTab(tab, chosen, sentence).linked}
            with gr.Tab("Why not left to right?", id="left-to-right") as tab:
                inputs["left-to-right"] = LeftToRightTab(tab, chosen).linked
            with gr.Tab("Importance", id="importance") as tab:
                importance = ImportanceTab(tab, analyser, chosen, sentence)
            with gr.Tab("Noise", id="noise") as tab:
                noise = NoiseTab(tab, chosen, sentence)
            with gr.Tab("Results", id="results") as tab:
                results = ResultsTab(tab, shipped | {"fudge": baselines["fudge"]}, ranks)
        inputs |= {"importance": importance.linked, **noise.linked, **results.linked}
        unsaid = {"corpus": importance.sources.following(label)}
        _follow_links(page, tabs, {"noise": noise, "results": results}, inputs, unsaid, generate.settings, notices)
        add_endpoints(offered, baselines, analyser)
        page.unload(leave)
        report(data.blocks(data.message(f"Device: {first.device}.", "text")), "about")
        gr.Markdown(
            "The method is from Chen et al. (2023), *A Cheaper and Better Diffusion Language Model with Soft-Masked "
            "Noise*. The restaurant models learned from E2E (Novikova, Dušek and Rieser, 2017; CC BY-SA 4.0). english "
            "is built on ModernBERT (Warner et al., 2024), and learned from Tatoeba, Wikipedia, children's books and "
            "other open corpora. What they write is fiction."
        )
        page.load(_load_tokenizer, api_visibility="private", show_progress="hidden")
    page.queue(api_open=False, max_size=_QUEUE_SIZE)
    return page
