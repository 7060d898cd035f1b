"""The Results tab's blind ranking. A visitor's ranks are stored in their browser, and never on the server."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import gradio as gr

from softmask import InputError, Model, Tree
from softmask_app.export.spreadsheet import ranking_csv
from softmask_app.findings.rows import LABELS, TASKS
from softmask_app.player import data, views
from softmask_app.player.components import component, report, takeaway
from softmask_app.player.held import readable
from softmask_app.ranking import LETTERS, MAX_ROUNDS, Ledger, Round, checked_ranks, mean_ranks, new_round
from softmask_app.tabs.wiring import Updates, listen, stop_button

_REPORT = '<div class="sm sm-report"></div>'
_WANTED = {
    "content": "this value",
    "pos": "these parts of speech",
    "span": "this phrase, as its first token, last token and label",
    "length": "this many tokens",
}


def _question(one: Round) -> str:
    """Return the report that says what the texts of a round were to do."""
    if one.task == "tree":
        tree = Tree.read(one.target["tree"])
        return data.blocks(
            data.tree("Each text should have this tree.", [str(n + 1) for n in range(tree.length)], tree.spans)
        )
    return data.blocks(data.message(f"Each text should have {_WANTED[one.task]}: {views.target(one.target)}"))


def _standings(rounds: list[Round]) -> str:
    """Return the report with each system's mean ranks, and with who wrote the last round."""
    by_task = {TASKS[task]: mean_ranks(some) for task in TASKS if (some := [one for one in rounds if one.task == task])}
    rows = [
        [LABELS.get(name, name), f"{mean:.2f}", *(f"{ranks[name]:.2f}" for ranks in by_task.values())]
        for name, mean in mean_ranks(rounds).items()
    ]
    caption = f"Your mean ranks after {len(rounds)} {'round' if len(rounds) == 1 else 'rounds'}: 1 is best"
    written = zip(LETTERS, rounds[-1].texts.items(), strict=False)
    last = [[letter, LABELS.get(name, name), text] for letter, (name, text) in written]
    return data.blocks(
        data.table(caption, ("System", "All", *by_task), rows),
        data.table("Who wrote the last round", ("Text", "System", "Sentence"), last),
    )


def _ledger(held: str) -> Ledger:
    with readable():
        return Ledger.read(held)


def browser_store() -> gr.BrowserState:
    """Return the component that reads ranks of format 1, which only Gradio can decrypt."""
    return gr.BrowserState(None, storage_key="softmask-ranks", secret="softmask-ranks")


class RankingPanel:
    def __init__(self, tab: gr.Tab, models: Mapping[str, Model], store: gr.BrowserState) -> None:
        self.models = models
        gr.Markdown(
            "The paper's Table 3 is a ranking by people, and we have none. Make your own: each system writes for one "
            "target, and you rank the texts by fluency and by how well they meet it. You learn who wrote what "
            "afterwards. Bear in mind that two of the systems were trained for much longer than the others."
        )
        with gr.Row(elem_classes="asking"):
            task = gr.Radio([(label, name) for name, label in TASKS.items()], value="content", label="Control", scale=4)
            start = gr.Button("New round", variant="primary", min_width=110)
            stop_button()
        notices = report(None, "ranking-notices")
        with gr.Column(visible=False, elem_id="ranking-round") as self.form:
            self.question = report(None, "ranking-question")
            gr.Markdown(f"Give **1 to the best** text and {len(models)} to the worst. Texts may tie.")
            self.ranks = [gr.Radio(list(range(1, len(models) + 1)), label=letter) for letter in LETTERS[: len(models)]]
            with gr.Row():
                submit, skip = gr.Button("Keep these ranks", variant="primary"), gr.Button("Skip this round")
        self.standings, self.takeaway = report(None, "ranking-standings"), takeaway("ranking-takeaway")
        forget = gr.Button("Forget my ranks", size="sm", elem_id="forget-ranks")
        self.storage = component("mountRounds(root)", _REPORT, None, "ranking-storage", ["report"])
        held = gr.Textbox("", visible=False)

        def after_reading(trigger: Any) -> list[Any]:
            """Return the event that follows a fresh look at the storage, which another tab may have changed."""
            return [trigger(None, store, held, js="first => softmask.heldRounds(first)", api_visibility="private").then]

        outputs = [self.form, self.question, *self.ranks, self.standings, self.takeaway, self.storage]
        listen(after_reading(start.click), self.begin, [task, held], [task, *outputs], notices)
        listen(after_reading(tab.select), self.restore, [held], outputs, notices)
        listen(after_reading(submit.click), self.keep, [held, *self.ranks], outputs, notices)
        listen(after_reading(skip.click), self.skip, [held], outputs, notices)
        forgotten = forget.click(None, js="() => softmask.forgetRounds()", api_visibility="private").then
        listen(after_reading(forgotten), self.restore, [held], outputs, notices)
        for field in self.ranks:
            field.input(None, self.ranks, js="(...ranks) => softmask.chooseRanks(...ranks)", api_visibility="private")

    def _show(self, ledger: Ledger, shown: Round | None, new: Round | None = None, skipped: str = "") -> Updates:
        """Show the standings and the open round, and have the browser store a `new` round or drop a `skipped` one."""
        put = [*ledger.converted, new] if new else ledger.converted
        ranked = [*ledger.ranked, new] if new and new.ranks else ledger.ranked
        files = {"CSV of your ranks": data.file("softmask-ranks.csv", ranking_csv(ranked))} if ranked else {}
        changes = {
            "put": [asdict(one) for one in put],
            "skipped": skipped,
            "shown": shown and asdict(shown),
            "id": secrets.token_hex(4),  # The browser would pass over a value that it has had already.
        }
        updates: Updates = {
            self.form: gr.Column(visible=bool(shown)),
            self.question: _question(shown) if shown else data.blocks(),
            self.standings: _standings(ranked) if ranked else data.blocks(),
            self.takeaway: data.takeaway("tab=ranking", files),
            self.storage: data.packed(changes),
        }
        if shown:
            chosen = shown.chosen or [None] * len(self.ranks)
            for field, letter, text, rank in zip(self.ranks, LETTERS, shown.texts.values(), chosen, strict=False):
                updates[field] = gr.update(label=f"{letter}. {text}", value=rank)
        return updates

    def restore(self, held: str) -> Updates:
        ledger = _ledger(held)
        return self._show(ledger, ledger.round_to_show())

    def skip(self, held: str) -> Updates:
        ledger = _ledger(held)
        if not ledger.shown or ledger.ranked_elsewhere:
            return self._show(ledger, None)
        return self._show(ledger, None, skipped=ledger.shown.id)

    def begin(self, task: str | None, held: str) -> Updates:
        ledger = _ledger(held)
        if task not in TASKS:
            raise InputError("Choose a control.")
        if ledger.shown and not ledger.ranked_elsewhere:
            raise InputError("The round below is still open. Keep its ranks, or skip it.")
        if len(ledger.ranked) >= MAX_ROUNDS:
            raise InputError(f"A browser keeps {MAX_ROUNDS} rounds. Save the CSV, and press “Forget my ranks”.")
        new = new_round(self.models, str(task))
        return self._show(ledger, new, new)

    def keep(self, held: str, *ranks: object) -> Updates:
        ledger = _ledger(held)
        if not ledger.shown:
            raise InputError("Start a new round first.")
        if ledger.ranked_elsewhere:
            raise InputError("You ranked this round in another tab, and those ranks stand. Start a new round.")
        return self._show(ledger, None, replace(ledger.shown, ranks=checked_ranks(ranks), chosen=()))
