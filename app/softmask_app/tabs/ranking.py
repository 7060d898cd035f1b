"""The Results tab's blind ranking. A visitor's ranks stay in their session, and leave it only as their CSV file."""

from collections.abc import Mapping
from dataclasses import replace

import gradio as gr

from softmask import InputError, Model, Tree
from softmask_app.export.spreadsheet import ranking_csv
from softmask_app.findings.rows import TASKS
from softmask_app.player import data, views
from softmask_app.player.components import report, takeaway
from softmask_app.ranking import LETTERS, MAX_ROUNDS, Round, checked_ranks, mean_ranks, new_round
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
    caption = f"Your mean ranks after {len(rounds)} {'round' if len(rounds) == 1 else 'rounds'}: lower is better"
    last = [[letter, name, text] for letter, (name, text) in zip(LETTERS, rounds[-1].texts.items(), strict=False)]
    return data.blocks(
        data.table(caption, ("System", "All", *by_task), rows),
        data.table("Who wrote the last round", ("Text", "System", "Sentence"), last),
    )


class RankingPanel:
    def __init__(self, models: Mapping[str, Model]) -> None:
        self.models = models
        gr.Markdown(
            "The paper's Table 3 is a ranking by people, and we have none. Make your own: each system writes for one "
            "target, and you rank the texts by fluency and by how well they meet it. You learn who wrote what "
            "afterwards. Bear in mind that soft-mask and gaussian had four times the training of the others."
        )
        with gr.Row(equal_height=True):
            task = gr.Radio([(label, name) for name, label in TASKS.items()], value="content", label="Control", scale=4)
            start = gr.Button("New round", variant="primary", scale=1, min_width=110)
            stop_button()
        notices = report(None, "ranking-notices")
        with gr.Column(visible=False, elem_id="ranking-round") as self.form:
            self.question = report(None, "ranking-question")
            self.ranks = [gr.Radio(list(range(1, len(models) + 1)), label=letter) for letter in LETTERS[: len(models)]]
            submit = gr.Button("Keep these ranks", variant="primary")
        self.standings, self.takeaway = report(None, "ranking-standings"), takeaway(None, "ranking-takeaway")
        self.current, self.rounds = gr.State(None), gr.State([])
        listen([start.click], self.begin, task, [self.form, self.question, *self.ranks, self.current], notices)
        outputs = [self.standings, self.takeaway, self.form, self.current, self.rounds]
        listen([submit.click], self.keep, {self.current, self.rounds, *self.ranks}, outputs, notices)
        self.notices = notices

    def begin(self, task: str | None) -> Updates:
        if task not in TASKS:
            raise InputError("Choose a control.")
        one = on_worker(new_round, self.models, str(task))
        fields = zip(self.ranks, LETTERS, one.texts.values(), strict=False)
        shown: Updates = {field: gr.Radio(value=None, label=f"{letter}. {text}") for field, letter, text in fields}
        return shown | {
            self.notices: data.blocks(),
            self.form: gr.Column(visible=True),
            self.question: _question(one),
            self.current: one,
        }

    def keep(self, values: Updates) -> Updates:
        if not values[self.current]:
            raise InputError("Start a new round first.")
        if len(values[self.rounds]) >= MAX_ROUNDS:
            raise InputError(f"A visit keeps {MAX_ROUNDS} rounds. Save the CSV, and load the page again.")
        ranks = checked_ranks([values[field] for field in self.ranks])
        rounds = [*values[self.rounds], replace(values[self.current], ranks=ranks)]
        return {
            **{
                self.rounds: rounds,
                self.current: None,
                self.form: gr.Column(visible=False),
                self.notices: data.blocks(),
            },
            self.standings: _standings(rounds),
            self.takeaway: data.takeaway(
                None, {"CSV of your ranks": data.file("softmask-ranks.csv", ranking_csv(rounds))}
            ),
        }
