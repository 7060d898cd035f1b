"""Score a model on the paper's five tasks, on free text or on record-to-text, into a results file."""

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

import softmask
from softmask_app.cli.options import add_device, add_model, add_noise, add_search
from softmask_app.cli.progress import progress_bar

_OPTIONS = (
    *("out", "e2e", "tasks", "split", "published", "targets", "samples", "steering", "candidates", "search", "beam"),
    *("seed", "second_tagger", "teacher", "outputs", "texts", "label_judge", "noise", "stage", "device"),
)


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--out", required=True, help="the results file; rows that it has are kept")
    parser.add_argument("--e2e", default="data/e2e", help="E2E's folder (default %(default)s)")
    tasks = (
        "content, pos, tree, span, length (default: all that the model takes), record, template, free or record-to-text"
    )
    parser.add_argument("--tasks", nargs="+", metavar="TASK", help=tasks)
    parser.add_argument("--split", default="dev", help="where the targets come from: dev (default) or test")
    parser.add_argument("--published", metavar="FOLDER", help="use Diffusion-LM's published targets from there")
    parser.add_argument("--targets", type=int, help="default 200, or all records")
    parser.add_argument("--samples", type=int, default=1, help="for each target (default 1; the paper has 50)")
    parser.add_argument("--steering", default="paper", help="paper (default), default or none")
    parser.add_argument("--candidates", type=int, default=1, help="keep the best of this many (default 1)")
    add_search(parser)
    parser.add_argument("--seed", type=int, default=1, help="default 1")
    parser.add_argument("--tagger", default="en_core_web_sm", help="the judge of tags (default %(default)s)")
    parser.add_argument("--second-tagger", help="another one, to judge the same tags again")
    parser.add_argument("--parser", default="bllip", help="the judge of trees and spans (default %(default)s)")
    parser.add_argument("--teacher", default="shipped", help="the judge of fluency: shipped (default), or a folder")
    parser.add_argument("--outputs", metavar="FILE", help="score another system's record-to-text file, not a model")
    texts = "held-out texts in place of E2E, for the tasks free, complete, keywords, rewrite, next, pos, tree, span, "
    texts += "label and relabel"
    parser.add_argument("--texts", metavar="FILE", help=texts)
    labels = "the model of entailment that judges label and relabel (default %(default)s)"
    parser.add_argument("--label-judge", default="facebook/bart-large-mnli", help=labels)
    add_noise(parser)
    parser.add_argument("--stage", default="all", help="all (default); or draw here, and judge on another machine")
    parser.add_argument("--json", action="store_true", help="print the results file")
    add_device(parser)


def _line(row: dict[str, Any]) -> str:
    setting = row["setting"]
    how = [setting["task"], "published" if setting.get("published") else setting.get("texts") or setting["split"]]
    how += [f"{name} {setting[name]}" for name in ("steering", "candidates", "search", "noise") if name in setting]
    if "bleu" in row:
        names = {"bleu": "BLEU", "rouge_l": "ROUGE-L", "meteor": "METEOR", "wer": "WER", "fields": "fields"}
        figures = ", ".join(f"{label} {row[name]:.2f}" for name, label in names.items())
    else:
        shares = [name for name in ("variety", "copies", "pairs", "repeats", "stayed") if name in row]
        figures = f"perplexity {row['perplexity']:.2f} (human {row['human']['perplexity']:.2f})"
        figures += "".join(f", {name} {row[name]:.1%}" for name in shares)
    if "worth_ratio" in row:
        figures += f", its context is worth {row['worth_ratio']:.2f} of what it is in human text"
    if "accuracy" in row:
        figures = "accuracy {:.1%} ({:.1%} to {:.1%}), ".format(row["accuracy"], *row["accuracy_interval"]) + figures
    return f"{', '.join(how)}, {row['samples']:,} samples: {figures}"


def run(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in _OPTIONS}
    judge = softmask.Analyser(arguments.tagger, arguments.parser)
    with progress_bar("item", "The same command continues the run.") as show:
        results = softmask.evaluate(arguments.model, judge=judge, on_progress=show, **options)
    for line in [json.dumps(results)] if arguments.json else map(_line, results["rows"]):
        print(line)
    if arguments.stage == "draw":
        print("The samples are drawn. Judge them with the same --out and --stage judge.", file=sys.stderr)
