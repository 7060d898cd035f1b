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
from softmask_app.reel import Lane, Reel
from softmask_app.tabs.models import EVERYDAY, OWN, RESTAURANT_SENTENCE, RESTAURANTS, Models
from softmask_app.tabs.sources import FILE, Sources
from softmask_app.tabs.wiring import Updates, examples, listen, result, reveal

_EXAMPLES = (
    RESTAURANT_SENTENCE,
    "NLP is fun",
    "The committee postponed its vote on the treaty until spring.",
    "My cat likes quantum physics.",
)
_ENTROPIES = [("Surprisal, −ln p", "surprisal"), ("As printed, −p ln p", "printed")]


def _notices(ranked: softmask.Importance, corpus: str, analyser: softmask.Analyser) -> str:
    notes = [*ranked.notes]
    if ranked.words[0].tag:
        notes.append(f"Nouns first, then verbs, then the rest. Tags by {analyser.tagger_name}.")
    elif unseen := dict.fromkeys(word.word for word in ranked.words if not word.known):
        advice = " For a sentence that isn't about restaurants, try General English." if corpus == "e2e" else ""
        counting = "Each counts as occurring once."
        if corpus not in ("english", FILE):
            counting += " A model's counts also leave out the words of only one text."
        notes.append(f"Unseen in this corpus: {', '.join(unseen)}. {counting}{advice}")
    return data.blocks(*map(data.message, notes))


class ImportanceTab:
    def __init__(self, tab: gr.Tab, analyser: softmask.Analyser, models: Models, first: str) -> None:
        """If the user's own model is served, the tab opens on the sentence `first`."""
        self.analyser = analyser
        gr.Markdown(
            "Type any sentence. Its words are ranked by importance, and cut into groups called buckets. Rare, telling "
            "words land in bucket 1 and are masked first, so the model learns to write them last."
        )
        with gr.Row(elem_classes="asking"):
            texts = {EVERYDAY: _EXAMPLES[-1], RESTAURANTS: RESTAURANT_SENTENCE, OWN: first}
            self.text = gr.Textbox(
                models.example(texts), label="Sentence", max_lines=10, scale=9, elem_id="importance-text"
            )
            models.follow(self.text, texts)
            button = gr.Button("Rank the words", variant="primary", min_width=160)
        asked = [button.click, self.text.submit, *examples(self.text, _EXAMPLES)]
        with gr.Row():
            with result("importance", scale=3) as self.notices:
                self.words = report(None, "importance-words")
                self.chart = gr.Plot(show_label=False, elem_id="shares")
                gr.Markdown("**The forward process.** Play it to see the sentence masked, bucket 1 first.")
                self.player = player("importance-player")
                self.arithmetic = report(None, "arithmetic")
                self.takeaway = takeaway("importance-takeaway")
            with gr.Column(scale=1, min_width=290):
                self.sources = Sources(models)
                self.buckets = gr.Slider(1, len(BUCKET_COLOURS), 3, step=1, label="Buckets")
                orders = [(order.label, name) for name, order in softmask.ORDERS.items() if order.trains]
                info = "The paper's Table 4. Relevance is tf-idf."
                self.order = gr.Radio(orders, value="importance", label="Order", info=info)
                info = "As printed, it grows with frequency, so “is” outranks “Mill”. Surprisal gives Figure 1."
                self.entropy = gr.Radio(_ENTROPIES, value="surprisal", label="Entropy (Eq. 7)", info=info)
        self.linked: dict[str, Any] = {"text": self.text, "corpus": self.sources.choice, "buckets": self.buckets}
        self.linked |= {"order": self.order, "entropy": self.entropy}
        changed = [*self.sources.changed, self.buckets.change, self.order.change, self.entropy.change]
        outputs = [self.words, self.chart, self.player, self.arithmetic, self.takeaway]
        inputs = {*self.linked.values(), *self.sources.inputs}
        listen([tab.select, *asked, *changed], self.rank, inputs, outputs, self.notices)
        reveal(asked, "importance")

    def rank(self, values: Updates) -> Updates:
        asked = {name: values[field] for name, field in self.linked.items()}
        text, corpus, order, entropy = (asked[name] for name in ("text", "corpus", "order", "entropy"))
        options: dict[str, Any] = {"order": order, "entropy": entropy, "seed": secrets.randbits(32)}
        options["buckets"] = at_most("Buckets", asked["buckets"], len(BUCKET_COLOURS))
        options["corpus"], about = self.sources.statistics(values)
        ranked = results.importance(text, self.analyser, **options)
        lane = Lane(ranked.forward())
        tiles = data.words(((word.word, word.bucket, word.known) for word in ranked.words), ranked.buckets, lane)
        # A link can hold neither a visitor's file nor chance.
        query = None if corpus == FILE or softmask.ORDERS[order].random else links.query({"tab": "importance"} | asked)
        return {
            self.takeaway: data.takeaway(query, {"CSV": data.file("importance.csv", importance_csv(ranked))}),
            self.notices: _notices(ranked, corpus, self.analyser),
            self.words: data.blocks(tiles, *about),
            self.chart: shares(ranked),
            self.player: data.packed(data.playback(Reel([lane]), buckets=ranked.buckets)),
            self.arithmetic: arithmetic(ranked, order, entropy),
        }
