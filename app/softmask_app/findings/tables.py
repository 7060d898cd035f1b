"""Our figures beside the paper's, as tables."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from softmask_app.findings.claims import RULE, paper_claims
from softmask_app.findings.costs import REFERENCE, cost_of, quality, runs_of
from softmask_app.findings.orders import at_defaults, at_equal_variety, order_verdicts
from softmask_app.findings.rows import (
    CONDITIONAL,
    DEFAULT_LABEL,
    DEFAULT_MODE,
    LABELS,
    LONG,
    OURS,
    SEEDS,
    TASKS,
    Json,
    measured,
    on_test_records,
    row_of,
    shipped,
)
from softmask_app.findings.table import Figure, Table, claims_table
from softmask_app.findings.tricks import conditional_claims, lstm_rows

_NONE = "–"
_CELLS = (
    "Each cell has the accuracy in percent, with its 95% interval over the targets, and then the teacher's perplexity."
)
_TEXT_METRICS = {"bleu": "BLEU", "rouge_l": "ROUGE-L", "meteor": "METEOR", "wer": "WER", "fields": "Fields right"}
MAIN_SYSTEMS = ("pplm", "fudge", "diffusion-lm", "diffusion-lm-bert", OURS, "soft-mask-bert", "gaussian", "soft-mask")
NOISES = ("noise-gaussian", "noise-random", "noise-pos", "noise-entropy", "noise-relevance", OURS, "noise-printed")
OBJECTIVES = ("l2", "l2-bert", OURS, "soft-mask-bert", "two-term")


def accuracy_of(row: Json) -> str:
    """Return a row's accuracy in percent with its interval, or a dash if it has none."""
    if "accuracy" not in row:
        return _NONE
    low, high = (100 * end for end in row["accuracy_interval"])
    return f"{100 * row['accuracy']:.1f} ({low:.1f}–{high:.1f})"


def _cell(row: Json | None) -> str:
    return Figure(f"{accuracy_of(row)}\n{row['perplexity']:.2f}", row) if row else _NONE


def _ours(label: str, name: str, tasks: Sequence[str] = tuple(TASKS), **setting: object) -> list[str]:
    return [label, "measured", *(_cell(row_of(name, task, **setting)) for task in tasks)]


def _beside(table: str, labels: Mapping[str, str], tasks: Sequence[str] = tuple(TASKS)) -> Iterator[list[str]]:
    """Yield each system's measured row, and below it the row that the paper's `table` has for it."""
    for name, label in labels.items():
        yield _ours(label, name, tasks)
        if printed := shipped()["paper"][table].get(name):
            yield [
                label,
                "published",
                *("{:.1f}\n{:.2f}".format(*printed[task]) if task in printed else _NONE for task in tasks),
            ]


def _head(first: str, tasks: Sequence[str] = tuple(TASKS)) -> list[str]:
    return [first, "Source", *(TASKS[task] for task in tasks)]


def verdicts() -> Table:
    return claims_table("claims", "The paper's claims", RULE, paper_claims())


def differences() -> Table:
    model = shipped()["evaluations"][LONG]["model"]
    short = shipped()["evaluations"][OURS]["model"]
    samples = [measured(LONG, task)["setting"]["samples"] for task in TASKS]
    steps = f"{model['training']['steps']:,} steps where trained long, and otherwise {short['training']['steps']:,}"
    rows = [
        ["Denoiser", f"{model['parameters'] / 1e6:.1f}M parameters", "80M parameters"],
        ["Training", steps, "20,000 steps"],
        ["Sampling", f"{model['sampler']['steps']} steps, with the length fixed first", "500 steps"],
        ["Steering", "The gradient is taken on the words' distribution", "On the latents"],
        ["Judges", "spaCy's small English tagger, and the BLLIP parser", "A tagger and a parser that it doesn't name"],
        ["Teacher", "GPT-2 with our adapter, shipped", "A fine-tuned GPT-2, unpublished"],
        ["Samples", f"200 dev targets × {min(samples)} to {max(samples)}, with no selection", "200 targets × 50"],
    ]
    note = "So compare rows within one source. Perplexities under two teachers can't be compared at all."
    return Table("differences", "How ours and the paper's differ", note, ("What", "Measured", "Published"), rows)


def table_1() -> Table:
    rows = [
        *_beside("table_1", {name: LABELS[name] for name in MAIN_SYSTEMS}),
        _ours(DEFAULT_LABEL, LONG, **DEFAULT_MODE),
        _ours(f"{LABELS[LONG]}, not steered", LONG, steering="none"),
        *_beside("table_1", CONDITIONAL),
        ["Human texts", "measured", *(f"{_NONE}\n{measured(LONG, t)['human']['perplexity']:.2f}" for t in TASKS)],
    ]
    note = (
        "A perplexity under the human one means more typical text, not better text. A diffusion model's "
        "length is fixed before it samples, so it can't miss. The diffusion models have one budget, except those "
        "trained long, of which the Masked-Diffuse LM is this page's restaurant model. "
        "Unless a row says otherwise, all steer in the paper's way, without the prior and the best of eight that the "
        "default mode adds. "
        "One judge scored every content figure in these tables. A variant whose weights and samples aren't kept "
        "can't be put before it, and has a dash for content accuracy."
    )
    return Table("controls", "Table 1: five controls", note, _head("System"), rows, _CELLS)


def variety() -> Table:
    def cell(row: Json | None) -> str:
        return Figure(f"{row['variety']:.2f}\n{row['copies']:.1%}", row) if row else _NONE

    labels = {name: LABELS[name] for name in MAIN_SYSTEMS} | LABELS | CONDITIONAL
    rows = [[label, *(cell(row_of(name, task)) for task in TASKS)] for name, label in labels.items()]
    rows.append([DEFAULT_LABEL, *(cell(row_of(LONG, task, **DEFAULT_MODE)) for task in TASKS)])
    rows.append(["Human texts", *(cell(measured(LONG, task)["human"]) for task in TASKS)])
    key = (
        "Each cell has the share of distinct trigrams in 200 samples, and then the share of samples that copy a "
        "training text."
    )
    note = "Less variety than the human texts have means dull text. Much more can mean nonsense."
    return Table("variety", "Variety and copies", note, ("System", *TASKS.values()), rows, key)


def published_targets() -> Table:
    tasks = ("content", "pos", "span")
    rows = []
    for name in (name for name in MAIN_SYSTEMS if row_of(name, "content", published=True)):
        rows += [
            [LABELS[name], source, *_ours("", name, tasks, published=source != "dev set")[2:]]
            for source in ("dev set", "Diffusion-LM's")
        ]
    counts = ", ".join(f"{measured(LONG, task, published=True)['targets']} for {TASKS[task]}" for task in tasks)
    note = (
        "All measured. Diffusion-LM's tag and span targets come from training sentences. We tagged and parsed those "
        f"again, and kept the spans that BLLIP finds. Targets: {counts}."
    )
    head = ("System", "Targets", *(TASKS[task] for task in tasks))
    return Table("published-targets", "On Diffusion-LM's published targets", note, head, rows, _CELLS)


def table_2() -> Table:
    printed = shipped()["paper"]["table_2"]
    their_hours, their_seconds = printed[REFERENCE]
    rows = []
    for name, (hours, seconds) in printed.items():
        cost = cost_of(name)
        training = f"{cost.bound}{cost.training:.2f}×"
        if cost.with_encoding > cost.training:
            training += f"\n{cost.bound}{cost.with_encoding:.2f}× with encoding"
        published = [f"{hours / their_hours:.2f}×", f"{seconds / their_seconds:.2f}×"]
        rows.append([LABELS[name], "measured", f"{cost.bound}{cost.steps:,.0f}", training, f"{cost.sampling:.2f}×"])
        rows.append([LABELS[name], "published", _NONE, *published])
    note = (
        f"Times are over Diffusion-LM's. Training is to a perplexity of {quality():.2f} on the length task, which "
        "Diffusion-LM has at its full budget: "
        "the steps, from the runs below, times a step's time. The systems were timed side by side on a "
        f"{shipped()['costs']['device']}. BERT doesn't run while ours samples."
    )
    return Table("cost", "Table 2: cost", note, ("System", "Source", "Steps", "Training", "50 samples"), rows)


def budgets() -> Table:
    runs = {name: runs_of(name) for name in shipped()["paper"]["table_2"]}
    rows = [
        [LABELS[name], *(Figure(f"{row['perplexity']:.2f}\n{row['variety']:.2f}", row) for _, row in some)]
        for name, some in runs.items()
    ]
    head = ("System", *(f"{steps:,} steps" for steps, *_ in runs[OURS]))
    key = "Each cell has the perplexity on the length task, and then the variety."
    return Table(
        "budgets", "Fluency by budget", "All measured. Each cell is a whole run of that length.", head, rows, key
    )


def table_4() -> Table:
    labels = {name: LABELS[name] for name in NOISES} | {OURS: "By entropy and relevance"}
    tasks = ("content", "pos", "length")
    note = (
        "The paper has content alone, where these variants have a perplexity but no accuracy. "
        "Gaussian noise has its own sampler settings, and all the orders have "
        "those that were tuned for entropy and relevance together. So read each perplexity beside its row in "
        "“Variety and copies”: the lower ones come with duller text."
    )
    return Table(
        "noise", "Table 4: noise", note, _head("Noise", tasks), list(_beside("table_4", labels, tasks)), _CELLS
    )


def table_5() -> Table:
    labels = {name: LABELS[name].replace(LABELS[OURS], "Cross-entropy") for name in OBJECTIVES}
    note = (
        "All have soft-mask noise. Our cross-entropy is the plain one, and the paper's has two terms. An L2 model "
        "rounds to the nearest word, where the others draw words with our tuned sampler, so these rows differ in "
        "both."
    )
    return Table("objective", "Table 5: objective", note, _head("Objective"), list(_beside("table_5", labels)), _CELLS)


def seeds() -> Table:
    rows = [_ours(f"Seed {number}", name) for number, name in enumerate(SEEDS)]
    note = (
        "The Masked-Diffuse LM and its classifiers, trained three times. A difference within these means nothing. "
        "The other tables show seed 0."
    )
    return Table("seeds", "Three seeds", note, _head("Run"), rows, _CELLS)


def record_to_text() -> Table:
    def line(label: str, source: str, *rows: Json) -> list[str]:
        figures = [
            f"{fmean(row[metric] for row in rows):.1f}" if metric in rows[0] else _NONE for metric in _TEXT_METRICS
        ]
        figures[0] += " ({:.1f}–{:.1f})".format(*rows[0]["bleu_interval"]) if len(rows) == 1 else ""
        return [
            label,
            source,
            f"{fmean(row['perplexity'] for row in rows):.2f}" if rows[0].get("perplexity") else _NONE,
            *(_NONE if figure == _NONE else Figure(figure, *rows) for figure in figures),
        ]

    rows = [line("TGen's published outputs", "beam, reranked", on_test_records("tgen"))]
    for name, label in CONDITIONAL.items():
        rows += [line(label, search, on_test_records(name, search=search)) for search in ("beam", "greedy", "sample")]
    rows.append(
        line(LABELS[LONG], "whole-record control, best of 8", on_test_records(LONG, search="sample", **DEFAULT_MODE))
    )
    rows += [
        line(f"One LSTM, {way}: mean of 3 seeds", search, *lstm_rows(way, search))
        for way in ("forward", "reversed")
        for search in ("beam", "greedy")
    ]
    rows += [
        line(f"An ensemble of {size} LSTMs, reversed", "beam", on_test_records(f"lstm-ensemble-{size}"))
        for size in (2, 5)
    ]
    row = on_test_records("tgen")
    note = (
        f"All measured, on the {row['targets']} records of E2E's test set. TGen's published BLEU is 65.93, and here "
        f"{row['bleu']}. Perplexity is of the references, under the system itself. The Masked-Diffuse LM samples "
        "in its default mode, which keeps the best of eight texts. The LSTMs below it had a third of the steps. "
        "Rows whose outputs the judge of fields hasn't read have a dash there. "
    )
    note += " ".join(f"{label} is {row['variants'][metric]}." for metric, label in _TEXT_METRICS.items())
    return Table(
        "records", "From a record to a text", note, ("System", "Decoding", "Perplexity", *_TEXT_METRICS.values()), rows
    )


def tricks() -> Table:
    note = (
        "The gains are those that were reported for translation. A claim failed if even the gain plus the seeds' "
        "range falls short of it, and otherwise held if the gain is beyond that range."
    )
    return claims_table("tricks", "Three tricks for sequence-to-sequence models", note, conditional_claims())


def _is_blank(row: list[str]) -> bool:
    """Return whether a row has a dash in place of every figure."""
    return _NONE in row and not any(map(str.isdigit, "".join(row[1:])))


def all_tables() -> list[Table]:
    """Return every table, without its blank rows."""
    tables = [
        *(table_1(), variety(), published_targets(), differences(), verdicts()),
        *(table_4(), table_5(), seeds(), table_2(), budgets()),
        *(order_verdicts(), at_equal_variety(), at_defaults()),
        *(record_to_text(), tricks()),
    ]
    return [table._replace(rows=[row for row in table.rows if not _is_blank(row)]) for table in tables]
