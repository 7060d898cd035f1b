"""Measure how well a model is steered, a row at a time. Rows that the results file already has are kept."""

import hashlib
import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import softmask
from softmask.base.files import write_whole
from softmask.evaluation.control import TASKS, success, targets_for
from softmask.evaluation.quality import Judge
from softmask.systems import steering_folder as networks
from softmask.systems.folders import find_model
from softmask.training.labelling import read_labels

SEED = 1
RUNS = ("default:8", "default:1", "paper:8", "paper:1", "none:1")


def parse_arguments() -> Namespace:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("e2e", type=Path, help="the folder that `softmask download-e2e` filled")
    parser.add_argument("labels", help="the dev or test set, labelled by spaCy and BLLIP; the targets are its first")
    parser.add_argument("--out", type=Path, required=True, help="the results file")
    parser.add_argument("--targets", type=int, default=200)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--runs", nargs="+", default=RUNS, help="steering:candidates")
    parser.add_argument("--second-tagger", help="another spaCy pipeline, to judge the tags again")
    return parser.parse_args()


def current_rows(path: Path, header: dict[str, Any]) -> list[dict[str, Any]]:
    """Rows that were measured on other weights or settings are dropped."""
    results = json.loads(path.read_bytes()) if path.exists() else {}
    return list(results["rows"]) if header.items() <= results.items() else []


def main() -> None:
    arguments = parse_arguments()
    folder, labels = find_model(arguments.model), read_labels(arguments.labels)
    model, fluency = softmask.load(folder), Judge(arguments.e2e)
    header = {
        "format": 1,
        "steering_sha256": hashlib.sha256((folder / networks.WEIGHTS).read_bytes()).hexdigest(),
        "settings": json.loads((folder / networks.CONFIG).read_bytes())["settings"],
    }
    judges = softmask.Analyser("en_core_web_sm", "bllip")
    for run in arguments.runs:
        mode, candidates = run.split(":")
        for task in arguments.tasks:
            key = {"data": labels.header["file"], "task": task, "steering": mode, "candidates": int(candidates)}
            if any(key.items() <= row.items() for row in current_rows(arguments.out, header)):
                continue
            targets = targets_for(task, model.fields, labels, arguments.e2e, arguments.targets)
            results = model.generate_batch(targets, seed=SEED, steering=mode, candidates=int(candidates))
            samples = [sample for _, sample in results]
            scores = success(samples, judges)
            scores["perplexity_ratio"] = fluency.perplexity_ratio([sample.tokens for sample in samples])
            if task == "pos" and arguments.second_tagger:
                scores[arguments.second_tagger] = success(samples, softmask.Analyser(arguments.second_tagger))["score"]
            row = key | {"samples": len(samples)} | {name: round(score, 4) for name, score in scores.items()}
            print(json.dumps(row), flush=True)
            rows = [*current_rows(arguments.out, header), row]
            write_whole(arguments.out, json.dumps(header | {"rows": rows}, indent=1).encode() + b"\n")


if __name__ == "__main__":
    main()
