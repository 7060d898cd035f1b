"""The page, and serving it."""

from importlib.resources import files

import gradio as gr

import softmask
from softmask_app.player import data, report, stylesheet
from softmask_app.tabs.generate import GenerateTab
from softmask_app.tabs.importance import ImportanceTab
from softmask_app.tabs.noise import NoiseTab
from softmask_app.tabs.sources import MAX_UPLOAD_MB
from softmask_app.worker import on_worker

_QUEUE_SIZE = 64
# How often uploads are checked, and at what age they are deleted.
_UPLOAD_SECONDS = (300, 1800)


def _load_tokenizer() -> None:
    """spaCy takes seconds to import. Spend them while the visitor reads, not at start-up or on a click."""
    softmask.importance("Ready")


def build_page(model: str = "soft-mask", device: str = "auto", analyser: softmask.Analyser | None = None) -> gr.Blocks:
    """`model` is the one that the Generate tab opens with: a shipped model's name, or a folder."""
    analyser = analyser or softmask.Analyser()
    if analyser != softmask.Analyser():  # A wrong name should stop the command, not a visitor's click.
        on_worker(analyser.analyse, "Ready")
    shipped = {name: on_worker(softmask.load, name, device) for name in softmask.shipped_models()}
    own = None if model in shipped else on_worker(softmask.load, model, device)
    first = own or shipped[model]
    models = {f"{mine.name} (yours)": mine for mine in (own, own.twin) if mine} if own else {model: first}
    label = next(iter(models))
    page = gr.Blocks(title="softmask", analytics_enabled=False, fill_width=True, delete_cache=_UPLOAD_SECONDS)
    with page:
        gr.Markdown("# softmask")
        about = (
            "A diffusion language model that writes the easy words first. "
            f"Model: {label}, {first.parameters / 1e6:.1f}M parameters. Device: {first.device}."
        )
        report(data.blocks(data.message(about, "text")), "about")
        with gr.Tabs():
            with gr.Tab("Generate"):
                sentence = GenerateTab(models | shipped, analyser, own is not None).opening.text
            with gr.Tab("Importance") as importance:
                ImportanceTab(importance, analyser, own, sentence)
            with gr.Tab("Noise") as noise:
                NoiseTab(noise, shipped, own, sentence)
        gr.Markdown(
            "The method is from Chen et al. (2023), *A Cheaper and Better Diffusion Language Model with Soft-Masked "
            "Noise*. The shipped models learned from the E2E restaurant descriptions (Novikova, Dušek and Rieser, "
            "2017; CC BY-SA 4.0), and what they write is fiction."
        )
        page.load(_load_tokenizer, api_visibility="private", show_progress="hidden")
    page.queue(api_open=False, max_size=_QUEUE_SIZE)
    return page


def launch(page: gr.Blocks, host: str = "127.0.0.1", port: int | None = None, browser: bool = False) -> None:
    """Serve until interrupted. The theme uses the system's fonts, so the page needs nothing from outside."""
    if port is not None and not 1 <= port <= 65535:
        raise softmask.InputError(f"The port must be from 1 to 65535, not {port}.")
    theme = gr.themes.Default(
        primary_hue="indigo", font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]
    )
    theme.set(button_primary_background_fill="*primary_600", block_info_text_color="*body_text_color")
    try:
        page.launch(
            server_name=host,
            server_port=port,
            inbrowser=browser,
            share=False,
            theme=theme,
            css=(files("softmask_app") / "page.css").read_text(encoding="utf-8") + stylesheet(),
            footer_links=[],
            run_history=False,
            ssr_mode=False,
            max_file_size=f"{MAX_UPLOAD_MB}mb",
        )
    except OSError as error:
        raise softmask.InputError(
            f"Can't listen on {host}, port {port or '7860 or later'}: the port is taken, or the host isn't this "
            "machine. Choose another --port or --host."
        ) from error
