"""The page."""

from typing import Any

import gradio as gr

import softmask
from softmask_app import links
from softmask_app.api import add_endpoints
from softmask_app.player import data
from softmask_app.player.components import report
from softmask_app.server import launch
from softmask_app.tabs.generate import GenerateTab
from softmask_app.tabs.importance import ImportanceTab
from softmask_app.tabs.noise import NoiseTab
from softmask_app.tabs.results import ResultsTab
from softmask_app.tabs.settings import Settings
from softmask_app.tabs.wiring import Updates, listen, stop_visitor
from softmask_app.worker import on_worker

__all__ = ["build_page", "launch"]

# Requests of any kind that may wait for a thread.
_QUEUE_SIZE = 256
# How often uploads are checked, and at what age they are deleted.
_UPLOAD_SECONDS = (300, 1800)


def _load_tokenizer() -> None:
    """spaCy takes seconds to import. Spend them while the visitor reads, not at start-up or on a click."""
    softmask.importance("Ready")


def _follow_links(
    page: gr.Blocks,
    tabs: gr.Tabs,
    parts: gr.Tabs,
    inputs: dict[str, dict[str, Any]],
    unsaid: dict[str, str],
    settings: Settings,
    notices: gr.HTML,
) -> None:
    """A link with a `tab` fills in that tab's `inputs`, and opens it. `parts` are those of the Noise tab.

    `unsaid` is what a link means by leaving a parameter out, whatever the page opens on.
    """

    def follow(request: gr.Request) -> Updates:
        parameters = dict(request.query_params)
        if (name := parameters.get("tab")) is None:
            return {notices: gr.skip()}
        if name not in inputs:
            raise softmask.InputError(f"The link's tab must be one of {', '.join(inputs)}.")
        updates = {}
        for key, value in links.read(unsaid | parameters, tuple(inputs[name])).items():
            field = inputs[name][key]
            unlisted = isinstance(field, gr.Radio) and value not in [choice[1] for choice in field.choices]
            if unlisted or (isinstance(field, gr.Slider) and not field.minimum <= value <= field.maximum):
                raise softmask.InputError(f"The link's {key} is not one that this page offers.")
            updates |= {field: value} | (settings.use_defaults(value) if key == "model" else {})
        if name in ("importance", "results"):
            return updates | {tabs: gr.Tabs(selected=name)}
        return updates | {tabs: gr.Tabs(selected="noise"), parts: gr.Tabs(selected=name)}

    fields = {field for named in inputs.values() for field in named.values()} | {*settings.defaulted}
    listen([page.load], follow, None, [*fields, tabs, parts], notices)


def _adapters(first: softmask.Model, device: str) -> tuple[dict[str, softmask.Model], list[str]]:
    """The shipped models whose bases are here, and how to get the others."""
    found, missing = {}, []
    for name in softmask.shipped_adapters():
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
        for names in (softmask.shipped_models(), softmask.shipped_baselines())
    )
    adapters, missing = _adapters(first, device)
    own = None if first.shipped else first
    models = {f"{mine.name} (yours)": mine for mine in (own, own.twin) if mine} if own else {first.name: first}
    label, offered = next(iter(models)), models | shipped | adapters
    opening = next(iter(adapters), label) if model is None else label
    page = gr.Blocks(title="softmask", analytics_enabled=False, fill_width=True, delete_cache=_UPLOAD_SECONDS)
    with page:
        gr.Markdown("# softmask")
        about = f"A diffusion language model that writes the easy words first. Device: {first.device}."
        report(data.blocks(data.message(about, "text")), "about")
        notices = report(data.blocks(*map(data.message, missing)), "link-notices")
        with gr.Tabs() as tabs:
            with gr.Tab("Generate", id="generate"):
                generate = GenerateTab(page, offered, opening, baselines, analyser, own is not None)
                sentence, chosen = generate.opening.text, generate.models
            with gr.Tab("Importance", id="importance") as tab:
                importance = ImportanceTab(tab, analyser, chosen, sentence)
            with gr.Tab("Noise", id="noise") as tab:
                noise = NoiseTab(tab, shipped, chosen, sentence)
            with gr.Tab("Results", id="results") as tab:
                ResultsTab(tab, shipped | {"fudge": baselines["fudge"]})
        inputs = {"importance": importance.linked, **noise.linked, "results": {}}
        unsaid = {"model": label, "corpus": importance.sources.following(label)}
        _follow_links(page, tabs, noise.parts, inputs, unsaid, generate.settings, notices)
        add_endpoints(offered, baselines, analyser)
        page.unload(stop_visitor)
        gr.Markdown(
            "The method is from Chen et al. (2023), *A Cheaper and Better Diffusion Language Model with Soft-Masked "
            "Noise*. The restaurant models learned from E2E (Novikova, Dušek and Rieser, 2017; CC BY-SA 4.0). english "
            "is built on ModernBERT (Warner et al., 2024), and learned from Tatoeba and six other open corpora. "
            "What they write is fiction."
        )
        page.load(_load_tokenizer, api_visibility="private", show_progress="hidden")
    page.queue(api_open=False, max_size=_QUEUE_SIZE)
    return page
