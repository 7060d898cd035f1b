"""The tab that asks: why not write from the left, as GPT does?"""

import threading
from dataclasses import replace

import gradio as gr

import softmask
from softmask import InputError
from softmask_app import links
from softmask_app.player.stage import show_samples, stage
from softmask_app.results import generate, work_on
from softmask_app.tabs.models import EVERYDAY, RESTAURANT_GAP, RESTAURANTS, Models
from softmask_app.tabs.wiring import Updates, listen, result, stop_button

_EXAMPLES = {
    EVERYDAY: (
        "She opened the ... and a cat jumped out.",
        "This morning ... so I was late.",
        "I went to the pub and ...",
    ),
    RESTAURANTS: (RESTAURANT_GAP, "This pub ... near the river.", "Zizzi is ..."),
}
_downloading = threading.Lock()


class LeftToRightTab:
    def __init__(self, tab: gr.Tab, models: Models) -> None:
        self.models = models
        gr.Markdown(
            "A diffusion model sees the whole sentence at every step, so your words can stand anywhere in it. "
            "**DistilGPT2**, a small GPT, writes one word after another from the left. It reads only what stands "
            "before your first gap, so it can't take a given ending. It learned from the web, and is not filtered."
        )
        firsts = {subject: texts[0] for subject, texts in _EXAMPLES.items()}
        with gr.Row(elem_classes="asking"):
            text = gr.Textbox(models.example(firsts), label="A text with a gap", max_lines=10, scale=9)
            seed = gr.Number(0, label="Seed of both", min_width=110)
            button = gr.Button("Ask both", variant="primary", min_width=110)
            stop_button()
        models.follow(text, firsts)
        filled = models.examples(text, _EXAMPLES)
        with result("left-to-right") as notices:
            self.download = gr.Button("Download DistilGPT2 to this server (350 MB, once)", visible=False)
            self.stage = stage("left-to-right")
        self.linked = {"text": text, "seed": seed, "model": models.choice}
        inputs = [*self.linked.values()]
        outputs = [self.stage, self.download]
        listen([tab.select, button.click, text.submit, seed.submit, *filled], self.ask_both, inputs, outputs, notices)
        listen([self.download.click], self.fetch_gpt2, inputs, outputs, notices)

    def ask_both(self, text: str, seed: int | None, label: str) -> Updates:
        """Let the chosen model and DistilGPT2 complete `text`. If DistilGPT2 is not here, offer to download it."""
        model, remarks = self.models.diffusing(label)
        (sample,) = generate(model, softmask.Analyser(), complete=text or "", seed=seed)
        try:
            sample = replace(sample, versus=work_on(text, softmask.complete_with_gpt2, sample.seed))
        except InputError as error:
            remarks.append(str(error))
        query = links.query({"tab": "left-to-right", "text": text, "seed": sample.seed, "model": model.name})
        return {
            self.stage: show_samples([sample], [query], remarks=remarks),
            self.download: gr.Button(visible=not sample.versus),
        }

    def fetch_gpt2(self, text: str, seed: int | None, label: str) -> Updates:
        """Download DistilGPT2 to the server, and then ask both models."""
        gr.Progress()(None, "Downloading DistilGPT2")
        with _downloading:
            softmask.download_base("distilgpt2")
        return self.ask_both(text, seed, label)
