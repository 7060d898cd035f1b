"""The Importance tab: which words of my sentence are masked first, and why?"""

import secrets
from typing import Any

import gradio as gr

import softmask
from softmask_app import links, results
from softmask_app.arithmetic import arithmetic
from softmask_app.export.spreadsheet import importance_csv
from softmask_app.figures.shares import shares
from softmask_app.limits import at_most
from softmask_app.palette import BUCKET_COLOURS
from softmask_app.player import data
from softmask_app.player.components import player, report, takeaway
from softmask_app.tabs.editors import Models
from softmask_app.tabs.sources import Sources
from softmask_app.tabs.wiring import Updates, examples, listen

_EXAMPLES = (
    "The Mill is an Indian restaurant.",
    "NLP is fun",
    "The committee postponed its vote on the treaty until spring.",
    "My cat likes quantum physics.",
)
_ENTROPIES = [("Surprisal, −ln p", "surprisal"), ("As printed, −p ln p", "printed")]


def _notices(result: softmask.Importance, corpus: str, analyser: softmask.Analyser) -> str:
    notes = [*result.notes]
    if result.words[0].tag:
        notes.append(f"Nouns first, then verbs, then the rest. Tags by {analyser.tagger_name}.")
    elif unseen := dict.fromkeys(word.word for word in result.words if not word.known):
        advice = " For a sentence that isn't about restaurants, try General English." if corpus == "e2e" else ""
        notes.append(f"Unseen in this corpus: {', '.join(unseen)}. Each counts as occurring once.{advice}")
    return data.blocks(*map(data.message, notes))


class ImportanceTab:
    def __init__(self, tab: gr.Tab, analyser: softmask.Analyser, models: Models, first: str) -> None:
        """If the user's own model is served, the tab opens on the sentence `first`."""
        self.analyser = analyser
        gr.Markdown(
            "Type any sentence. Rare, telling words land in bucket 1 and are masked first, so the model learns "
            "to write them last."
        )
        with gr.Row():
            with gr.Column(scale=1, min_width=290):
                self.text = gr.Textbox(
                    first if models.own else _EXAMPLES[-1 if models.everyday else 0],
                    label="Sentence",
                    max_lines=6,
                    elem_id="importance-text",
                )
                button = gr.Button("Rank the words", variant="primary")
                filled = examples(self.text, _EXAMPLES)
                self.sources = Sources(models)
                self.buckets = gr.Slider(1, len(BUCKET_COLOURS), 3, step=1, label="Buckets")
                orders = [(order.label, name) for name, order in softmask.ORDERS.items()]
                self.order = gr.Radio(
                    orders, value="both", label="Order", info="The paper's Table 4. Relevance is tf-idf."
                )
                self.entropy = gr.Radio(
                    _ENTROPIES,
                    value="surprisal",
                    label="Entropy (Eq. 7)",
                    info="As printed, it grows with frequency, so “is” outranks “Mill”. "
                    "Surprisal gives the order of the paper's Figure 1.",
                )
            with gr.Column(scale=3, min_width=290):
                self.notices = report(None, "importance-notices")
                self.words = report(None, "importance-words")
                self.chart = gr.Plot(show_label=False, elem_id="shares")
                gr.Markdown("**The forward process.** Play it to see the sentence masked, bucket 1 first.")
                self.player = player(None, "importance-player")
                self.arithmetic = report(None, "arithmetic")
                self.takeaway = takeaway(None, "importance-takeaway")
        self.linked: dict[str, Any] = {"text": self.text, "corpus": self.sources.choice, "buckets": self.buckets}
        self.linked |= {"order": self.order, "entropy": self.entropy}
        options: list[gr.Radio | gr.Slider] = [self.sources.choice, self.buckets, self.order, self.entropy]
        triggers = [tab.select, button.click, self.text.submit, *filled, *(option.change for option in options)]
        listen(
            [*triggers, *self.sources.read],
            self.rank,
            [self.text, *options, self.sources.counts],
            [self.words, self.chart, self.player, self.arithmetic, self.takeaway],
            self.notices,
        )

    def rank(
        self, text: str, corpus: str, buckets: int, order: str, entropy: str, counts: softmask.CorpusStatistics | None
    ) -> Updates:
        buckets = at_most("Buckets", buckets, len(BUCKET_COLOURS))
        options: dict[str, Any] = {"order": order, "entropy": entropy, "buckets": buckets}
        options["corpus"] = self.sources.statistics(corpus, counts)
        if options["corpus"] is None:
            note = "Choose a file under Statistics. Its words are counted, and nothing is trained."
            return {self.notices: data.blocks(data.message(note))}
        result = results.importance(text, self.analyser, seed=secrets.randbits(32), **options)
        tiles = data.words(((word.word, word.bucket, word.known) for word in result.words), result.buckets)
        linked = {"tab": "importance", "text": text, "corpus": corpus, "buckets": result.buckets, "order": order}
        # A link can hold neither a visitor's file nor chance.
        query = (
            None if corpus == "file" or softmask.ORDERS[order].random else links.query(linked | {"entropy": entropy})
        )
        return {
            self.takeaway: data.takeaway(query, {"CSV": data.file("importance.csv", importance_csv(result))}),
            self.notices: _notices(result, corpus, self.analyser),
            self.words: data.blocks(tiles),
            self.chart: shares(result),
            self.player: data.playback(data.lane(result.forward()), buckets=result.buckets),
            self.arithmetic: arithmetic(result, order, entropy),
        }
