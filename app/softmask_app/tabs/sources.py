"""The Importance tab's choice of statistics: a shipped corpus, the served model's, or a visitor's own file."""

from pathlib import Path

import gradio as gr

import softmask
from softmask import CorpusStatistics, InputError
from softmask_app.limits import MAX_UPLOAD_MB, at_most
from softmask_app.player import data
from softmask_app.player.components import report
from softmask_app.tabs.editors import Models
from softmask_app.tabs.wiring import Updates

_MAX_WORDS = 200_000
_MODEL, _ADAPTER, _FILE = "model", "english-model", "file"
_SHIPPED = [("E2E restaurants", "e2e"), ("General English", "english")]


class Sources:
    def __init__(self, models: Models) -> None:
        """The choice follows the Generate tab's model, whenever that changes."""
        counted = {_MODEL: models.first if models.own else None, _ADAPTER: models.by_label.get("english")}
        self._offered = models
        self._models = {value: model for value, model in counted.items() if model}
        own = [(f"The corpus of {model.name}", value) for value, model in self._models.items()]
        choices = [*own, *_SHIPPED, ("My file", _FILE)]
        info = "General English is from wordfreq. A word of frequency p is taken to be in 1 − (1 − p)²⁰ of all texts."
        self.choice = gr.Radio(choices, value=self.following(models.choice.value), label="Statistics", info=info)
        models.choice.change(
            self.following, models.choice, self.choice, api_visibility="private", show_progress="hidden"
        )
        with gr.Column(visible=False) as panel:
            label = f"Text, CSV, TSV or JSON Lines, up to {MAX_UPLOAD_MB} MB"
            self._file = gr.File(label=label, height=150, elem_id="corpus-file")
            info = "Only where several could be. Type its name, and press Enter."
            self._column = gr.Textbox(label="Column of texts (--column)", info=info, max_lines=1)
            self._summary = report(None, "corpus-summary")
        # Only the counts are kept, for this visitor alone.
        self.counts = gr.State(None, time_to_live=3600)
        self.choice.change(
            lambda chosen: gr.Column(visible=chosen == _FILE),
            self.choice,
            panel,
            api_visibility="private",
            show_progress="hidden",
        )
        inputs, outputs = [self._file, self._column], [self.counts, self._summary]
        self.read = [
            trigger(self._read, inputs, outputs, api_visibility="private", show_progress="minimal").then
            for trigger in (self._file.upload, self._file.clear, self._column.submit)
        ]

    def following(self, label: str) -> str:
        counts = self._offered.named(label).statistics
        return next((value for value, model in self._models.items() if model.statistics == counts), "e2e")

    def _read(self, file: str | None, column: str | None) -> Updates:
        if not file:
            return {self.counts: None, self._summary: data.blocks()}
        try:
            corpus = softmask.read_corpus(file, column=str(column or "").strip()[:200] or None, name=Path(file).name)
            at_most("The number of different words", len(corpus.statistics.words), _MAX_WORDS)
        except InputError as error:
            return {self.counts: None, self._summary: data.blocks(data.message(str(error), "error"))}
        lines = [*corpus.summary(training=False), f"The first text: {corpus.sample[0][:200]}"]
        notes = [data.message(" ".join(lines), "text"), *map(data.message, corpus.coverage().warnings)]
        return {self.counts: corpus.statistics, self._summary: data.blocks(*notes)}

    def statistics(self, chosen: str, counts: CorpusStatistics | None) -> str | CorpusStatistics | None:
        """None until a file is read. Never a path: a visitor must not name the server's files."""
        if chosen == _FILE:
            return counts
        if isinstance(chosen, str) and chosen in self._models:
            return self._models[chosen].statistics
        if chosen not in [name for _, name in _SHIPPED]:
            raise InputError("Choose whose statistics to use.")
        return chosen
