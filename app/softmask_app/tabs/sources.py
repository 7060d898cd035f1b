"""The Importance tab's choice of statistics: a shipped corpus, the served model's, or a visitor's own file."""

from functools import lru_cache
from pathlib import Path

import gradio as gr

import softmask
from softmask import CorpusStatistics, InputError
from softmask_app.limits import MAX_UPLOAD_MB, at_most
from softmask_app.names import title_of
from softmask_app.player import data
from softmask_app.tabs.models import Models
from softmask_app.tabs.wiring import Updates, look_up, shown
from softmask_app.uploads import uploaded

_MAX_WORDS = 200_000
_MODEL, _ADAPTER, FILE = "model", "english-model", "file"
_SHIPPED = [("E2E restaurants", "e2e"), ("General English", "english")]
_FORMATS = [("As found", ""), *((name, name) for name in ("lines", "table", "json", "records"))]


@lru_cache(32)
def _counted(
    path: Path, column: str, encoding: str, kind: str, split: bool
) -> tuple[CorpusStatistics, list[data.Json]]:
    """With what was read. Only the counts are kept."""
    options = {"column": column or None, "encoding": encoding or None, "format": kind or None}
    corpus = softmask.read_corpus(path, fields=[], sentences=split, name=path.name, **options)
    at_most("The number of different words", len(corpus.statistics.words), _MAX_WORDS)
    lines = [*corpus.summary(training=False), f"The first text: {corpus.sample[0][:200]}"]
    return corpus.statistics, [data.message(" ".join(lines), "text"), *map(data.message, corpus.coverage().warnings)]


class Sources:
    def __init__(self, models: Models) -> None:
        """The choice follows the Generate tab's model, whenever that changes."""
        counted = {_MODEL: models.first if models.own else None, _ADAPTER: models.by_label.get("english")}
        self._offered = models
        self._models = {value: model for value, model in counted.items() if model}
        own = [(f"The corpus of {title_of(model.name)}", value) for value, model in self._models.items()]
        choices = [*own, *_SHIPPED, ("My file", FILE)]
        info = "General English is from wordfreq. A word of frequency p is taken to be in 1 − (1 − p)²⁰ of all texts."
        self.choice = gr.Radio(choices, value=self.following(models.choice.value), label="Statistics", info=info)
        with gr.Column(visible=False) as panel:
            label = f"Text, CSV, TSV or JSON Lines, up to {MAX_UPLOAD_MB} MB"
            self._file = gr.File(label=label, height=150, elem_id="corpus-file")
            info = "Only if a message asks for it. Type it, and press Enter."
            column = gr.Textbox(label="Column of texts (--column)", info=info, max_lines=1)
            encoding = gr.Textbox(label="Encoding (--encoding)", placeholder="such as cp1252", max_lines=1)
            kind = gr.Radio(_FORMATS, value="", label="Format (--format)")
            self._split = gr.Checkbox(label="Make a text of each sentence (--sentences)")
        self._typed = [column, encoding, kind]
        followed = {label: [self.following(label)] for label in models.by_label}
        look_up(models.choice.change, models.choice, [self.choice], followed)
        look_up(self.choice.change, self.choice, [panel], {value: [shown(value == FILE)] for _, value in choices})
        # Gradio would refuse the file itself as an input once a restart has deleted it, with a bare "Error".
        self._path = gr.Textbox("", visible=False)
        chosen = self._file.change(
            None, self._file, self._path, js="file => file?.path ?? ''", api_visibility="private"
        )
        self.inputs = {self.choice, self._path, self._split, *self._typed}
        self.changed = [self.choice.change, chosen.then, column.submit, encoding.submit]
        self.changed += [kind.input, self._split.input]

    def following(self, label: str) -> str:
        """Return the statistics that the model `label` was trained with. A twin shares those of its model."""
        chosen = self._offered.named(label)
        return next((value for value, model in self._models.items() if chosen in (model, model.twin)), "e2e")

    def statistics(self, values: Updates) -> tuple[str | CorpusStatistics, list[data.Json]]:
        """With what there is to say about them. Never a path: a visitor must not name the server's files."""
        chosen = values[self.choice]
        if chosen == FILE and not values[self._path]:
            raise InputError("Choose a file under Statistics. Its words are counted, and nothing is trained.")
        if chosen == FILE:
            options = (str(values[field] or "").strip()[:200] for field in self._typed)
            return _counted(uploaded(values[self._path]), *options, bool(values[self._split]))
        if isinstance(chosen, str) and chosen in self._models:
            return self._models[chosen].statistics, []
        if chosen not in [name for _, name in _SHIPPED]:
            raise InputError("Choose whose statistics to use.")
        return chosen, []
