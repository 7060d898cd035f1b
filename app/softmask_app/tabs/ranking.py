"""The Results tab's blind ranking. A visitor's ranks are stored in their browser, and never on the server."""

from collections.abc import Mapping
from dataclasses import replace

import gradio as gr

from softmask import InputError, Model, Tree
from softmask_app.export.spreadsheet import ranking_csv
from softmask_app.findings.rows import TASKS
from softmask_app.player import data, views
from softmask_app.player.components import report, takeaway
from softmask_app.player.stage import readable
from softmask_app.ranking import LETTERS, MAX_ROUNDS, Round, checked_ranks, mean_ranks, new_round, packed, unpacked
from softmask_app.tabs.wiring import Updates, listen, stop_button
from softmask_app.worker import on_worker

_WANTED = {
    "content": "this value",
    "pos": "these parts of speech",
    "span": "this phrase, as its first token, last token and label",
    "length": "this many tokens",
}


def _question(one: Round) -> str:
    if one.task == "tree":
        tree = Tree.read(one.target["tree"])
        return data.blocks(
            data.tree("Each text should have this tree.", [str(n + 1) for n in range(tree.length)], tree.spans)
        )
    return data.blocks(data.message(f"Each text should have {_WANTED[one.task]}: {views.target(one.target)}"))


def _standings(rounds: list[Round]) -> str:
    by_task = {TASKS[task]: mean_ranks(some) for task in TASKS if (some := [one for one in rounds if one.task == task])}
    rows = [
        [name, f"{mean:.2f}", *(f"{ranks[name]:.2f}" for ranks in by_task.values())]
        for name, mean in mean_ranks(rounds).items()
    ]
    caption = f"Your mean ranks after {len(rounds)} {'round' if len(rounds) == 1 else 'rounds'}: 1 is best"
    last = [[letter, name, text] for letter, (name, text) in zip(LETTERS, rounds[-1].texts.items(), strict=False)]
    return data.blocks(
        data.table(caption, ("System", "All", *by_task), rows),
        data.table("Who wrote the last round", ("Text", "System", "Sentence"), last),
    )


def _split(stored: str | None) -> tuple[list[Round], Round | None]:
    """The ranked rounds, and the open one."""
    with readable():
        rounds = unpacked(stored)
    return [one for one in rounds if one.ranks], next((one for one in rounds if not one.ranks), None)


def browser_store() -> gr.BrowserState:
    """Gradio's own key would be new at every start. This one guards nothing but the blindness of a round."""
    return gr.BrowserState(None, storage_key="softmask-ranks", secret="softmask-ranks")


class RankingPanel:
    def __init__(self, tab: gr.Tab, models: Mapping[str, Model], store: gr.BrowserState) -> None:
        self.models, self.store = models, store
        gr.Markdown(
            "The paper's Table 3 is a ranking by people, and we have none. Make your own: each system writes for one "
            "target, and you rank the texts by fluency and by how well they meet it. You learn who wrote what "
            "afterwards. Bear in mind that soft-mask and gaussian had four times the training of the others."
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
        outputs = [self.form, self.question, *self.ranks, self.standings, self.takeaway, store]
        listen([start.click], self.begin, [task, store], [task, *outputs], notices)
        listen([tab.select], self.restore, [store], outputs, notices)
        listen([submit.click], self.keep, [store, *self.ranks], outputs, notices)
        listen([skip.click], self.skip, [store], outputs, notices)
        script = "stored => confirm('Forget all the ranks that this browser holds?') ? '' : stored"
        forgotten = forget.click(None, store, store, js=script, api_visibility="private").then
        listen([forgotten], self.restore, [store], outputs, notices)

    def _show(self, ranked: list[Round], current: Round | None, **reset: None) -> Updates:
        texts = zip(self.ranks, LETTERS, current.texts.values() if current else (), strict=False)
        files = {"CSV of your ranks": data.file("softmask-ranks.csv", ranking_csv(ranked))} if ranked else {}
        return {
            **{field: gr.update(label=f"{letter}. {text}", **reset) for field, letter, text in texts},
            self.form: gr.Column(visible=bool(current)),
            self.question: _question(current) if current else data.blocks(),
            self.standings: _standings(ranked) if ranked else data.blocks(),
            self.takeaway: data.takeaway("tab=ranking", files),
            self.store: packed([*ranked, current] if current else ranked),
        }

    def restore(self, stored: str | None) -> Updates:
        return self._show(*_split(stored))

    def skip(self, stored: str | None) -> Updates:
        return self._show(_split(stored)[0], None)

    def begin(self, task: str | None, stored: str | None) -> Updates:
        ranked, current = _split(stored)
        if task not in TASKS:
            raise InputError("Choose a control.")
        if current:
            raise InputError("The round below is still open. Keep its ranks, or skip it.")
        if len(ranked) >= MAX_ROUNDS:
            raise InputError(f"A browser keeps {MAX_ROUNDS} rounds. Save the CSV, and press “Forget my ranks”.")
        return self._show(ranked, on_worker(new_round, self.models, str(task)), value=None)

    def keep(self, stored: str | None, *ranks: object) -> Updates:
        ranked, current = _split(stored)
        if not current:
            raise InputError("Start a new round first.")
        return self._show([*ranked, replace(current, ranks=checked_ranks(ranks))], None)
