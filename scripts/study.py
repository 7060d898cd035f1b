"""Train and score every system of the Results tab. The same command continues an interrupted study."""

import multiprocessing
import os
import shutil
import sys
import time
import traceback
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, wait
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import softmask
from softmask.baselines.teacher import SHIPPED
from softmask.runtime.folders.common import CHECKPOINT

Options = dict[str, Any]
BERT, BATCH = "google-bert/bert-base-cased", 3200
STEPS, LADDER, LABELLED, TEACHER_STEPS = 900, (100, 300), 10_000, 400
_DIFFUSION_LM = {"noise": "gaussian", "loss": "l2"}
# How each compared row differs from the Masked-Diffuse LM.
ROWS: dict[str, Options] = {
    "short": {},
    "diffusion-lm": _DIFFUSION_LM,
    "soft-mask-bert": {"encoder": BERT},
    "diffusion-lm-bert": _DIFFUSION_LM | {"encoder": BERT},
    "l2-bert": {"loss": "l2", "encoder": BERT},
    "l2": {"loss": "l2"},
    "noise-gaussian": {"noise": "gaussian"},
    "noise-random": {"order": "random"},
    "short-seed-1": {"seed": 1},
    "short-seed-2": {"seed": 2},
    "noise-pos": {"order": "pos", "analyser": softmask.Analyser("en_core_web_sm")},
    "noise-entropy": {"order": "entropy"},
    "noise-relevance": {"order": "relevance"},
    "noise-printed": {"entropy": "printed"},
    "two-term": {"loss": "two-term"},
}
TIMED = ("diffusion-lm", "diffusion-lm-bert", "short", "soft-mask-bert")
_TABLE_4_ALONE = ("noise-pos", "noise-entropy", "noise-relevance", "noise-printed")
_ON_PUBLISHED, _PUBLISHED = ("diffusion-lm", "short", "soft-mask"), ("content", "pos", "span")
# Samples a target. BLLIP is slow, so trees and spans get one.
SAMPLES = {"content": 5, "pos": 2, "length": 2, "tree": 1, "span": 1}
# For the many rows of equal budget.
FEWER_SAMPLES = SAMPLES | {"content": 2, "pos": 1}
_TEST: Options = {"tasks": "record-to-text", "split": "test"}
CONDITIONAL = ("lstm-seq2seq", "csm-rnn", "ngram-additive", "ngram-multiplicative")
_FREE: Options = {"tasks": "free", "steering": "default"}
# The further rows that the docs report for the shipped models.
MODEL_CARD: dict[str, list[Options]] = {
    "soft-mask": [
        *(_FREE | more for more in ({"samples": 5}, {"candidates": 8}, {"tasks": "template"})),
        *({"tasks": task, "steering": "none"} for task in ("content", "pos", "tree", "span")),
        {"tasks": ["pos", "tree", "span"], "steering": "default", "candidates": 8, "targets": 40, "split": "test"},
    ],
    "gaussian": [_FREE | {"samples": 5}],
    "diffusion-lm": [_FREE | {"samples": 2}],
    "soft-mask-bert": [_FREE | {"samples": 2}],
}
_LSTMS = [("reversed", seed) for seed in range(5)] + [("forward", seed) for seed in range(3)]


class Job(NamedTuple):
    name: str
    needs: tuple[str, ...]
    work: Callable[[], object]


_corpus = cache(softmask.read_corpus)


def _control_rows(*tasks: str, samples: dict[str, int] = SAMPLES) -> list[Options]:
    return [{"tasks": task, "samples": samples[task]} for task in tasks or samples]


@dataclass(frozen=True)
class Study:
    """`reference` holds Diffusion-LM's published targets and TGen's outputs."""

    out: Path
    e2e: Path
    reference: Path
    stage: str

    def _fresh(self, name: str) -> Options:
        """A folder without a checkpoint, of a job that isn't done, holds nothing that can be continued."""
        folder = self.out / "models" / name
        if not (resume := (folder / CHECKPOINT).exists()):
            shutil.rmtree(folder, ignore_errors=True)
        return {"file": _corpus(self.e2e / "trainset.csv"), "out": folder, "resume": resume}

    def label(self) -> None:
        analyser = softmask.Analyser("en_core_web_sm")
        softmask.label(self.e2e / "trainset.csv", self.out / "labels.jsonl", analyser=analyser, limit=LABELLED)

    def teach(self) -> None:
        softmask.train_teacher(**self._fresh("teacher"), dev=self.e2e / "devset.csv", steps=TEACHER_STEPS)

    def train(self, name: str, **options: Any) -> None:
        softmask.train(**self._fresh(name), dev=self.e2e / "devset.csv", batch_tokens=BATCH, **options)

    def steer(self, name: str, seed: int) -> None:
        model, labels = self.out / "models" / f"{name}-denoiser", self.out / "labels.jsonl"
        softmask.train_steering(**self._fresh(name), labels=labels, model=model, steps=STEPS, seed=seed)

    def join(self, size: int) -> None:
        members = [self.out / "models" / f"lstm-reversed-{seed}" for seed in range(size)]
        softmask.ensemble(members, self._fresh(f"lstm-ensemble-{size}")["out"])

    def score(self, name: str, rows: list[Options]) -> None:
        """A model or teacher that the study's folder lacks is the shipped one."""
        own, taught = self.out / "models" / name, self.out / "models" / "teacher"
        model, teacher = own if own.exists() else name, taught if taught.exists() else SHIPPED
        results = self.out / "results" / f"{name}.json"
        for row in rows:
            softmask.evaluate(model, out=results, e2e=self.e2e, teacher=teacher, stage=self.stage, **row)

    def _diffusion(self) -> Iterator[Job]:
        rows = {name: _control_rows(samples=FEWER_SAMPLES) for name in ROWS}
        rows |= {name: _control_rows("content", "pos", "length", samples=FEWER_SAMPLES) for name in _TABLE_4_ALONE}
        rows |= {name: _control_rows() for name in ("soft-mask", "gaussian")}
        for name in _ON_PUBLISHED:
            rows[name] += [row | {"published": self.reference} for row in rows[name] if row["tasks"] in _PUBLISHED]
        default = {"steering": "default", "candidates": 8}
        rows["soft-mask"] += [{"tasks": task, **default} for task in SAMPLES] + [_TEST | default]
        for name, some in MODEL_CARD.items():
            rows[name] += some
        for name, options in ROWS.items():
            yield Job(f"train {name}", (), partial(self.train, f"{name}-denoiser", steps=STEPS, **options))
            yield Job(f"steer {name}", (f"train {name}", "label"), partial(self.steer, name, options.get("seed", 0)))
        for name, some in rows.items():
            needs = ("teach", f"steer {name}") if name in ROWS else ("teach",)
            yield Job(f"score {name}", needs, partial(self.score, name, some))
        for name, steps in ((name, steps) for name in TIMED for steps in LADDER):
            run = f"{name}-{steps}"
            yield Job(f"train {run}", (), partial(self.train, run, steps=steps, **ROWS[name]))
            yield Job(f"score {run}", ("teach", f"train {run}"), partial(self.score, run, _control_rows("length")))

    def _left_to_right(self) -> Iterator[Job]:
        base, labels = self.out / "models" / "transformer", self.out / "labels.jsonl"
        yield Job("train transformer", (), partial(self.train, base.name, system="transformer", steps=STEPS))
        guides: dict[str, tuple[Options, list[Options]]] = {
            "fudge": ({"labels": labels, "steps": 1500}, _control_rows()),
            "pplm": ({"steps": 400}, _control_rows("content")),
        }
        for name, (options, rows) in guides.items():
            work = partial(self.train, name, system=name, base=base, **options)
            yield Job(f"train {name}", ("train transformer", "label"), work)
            yield Job(f"score {name}", ("teach", f"train {name}"), partial(self.score, name, rows))
        searches = [_TEST | {"search": search} for search in ("beam", "greedy", "sample")]
        for name in CONDITIONAL:
            work = partial(self.train, name, system=name, reverse=name == "lstm-seq2seq", steps=2400)
            yield Job(f"train {name}", (), work)
            rows = searches + _control_rows("content")
            yield Job(f"score {name}", ("teach", f"train {name}"), partial(self.score, name, rows))
        for way, seed in _LSTMS:
            name, options = f"lstm-{way}-{seed}", {"reverse": way == "reversed", "seed": seed, "steps": 800}
            yield Job(f"train {name}", (), partial(self.train, name, system="lstm-seq2seq", **options))
            if seed < 3:
                yield Job(f"score {name}", (f"train {name}",), partial(self.score, name, searches[:2]))
        for size in (2, 5):
            name, members = f"lstm-ensemble-{size}", tuple(f"train lstm-reversed-{seed}" for seed in range(size))
            yield Job(f"join {name}", members, partial(self.join, size))
            yield Job(f"score {name}", (f"join {name}",), partial(self.score, name, searches[:1]))
        outputs = {"outputs": self.reference / "tgen-test-outputs.tsv", "split": "test"}
        yield Job("score tgen", (), partial(self.score, "tgen", [outputs]))

    def jobs(self) -> list[Job]:
        return [Job("label", (), self.label), Job("teach", (), self.teach), *self._diffusion(), *self._left_to_right()]


def run(jobs: list[Job], done: Path, workers: int) -> list[str]:
    """Start each job in turn once its needs have their files in `done`. Returns those that failed or never could."""
    os.environ["OMP_NUM_THREADS"] = "1"
    done.mkdir(parents=True, exist_ok=True)
    left, running = [job for job in jobs if not (done / job.name).exists()], dict[Future[object], tuple[str, float]]()
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        while True:
            ready = [job for job in left if all((done / need).exists() for need in job.needs)]
            for job in ready[: workers - len(running)]:
                running[pool.submit(job.work)] = job.name, time.perf_counter()
                left.remove(job)
            if not running:
                return [job.name for job in jobs if not (done / job.name).exists()]
            for future in wait(running, 1, "FIRST_COMPLETED").done:
                name, began = running.pop(future)
                if error := future.exception():
                    traceback.print_exception(error)
                else:
                    (done / name).touch()
                print(f"{name}: {'failed' if error else 'done'} in {time.perf_counter() - began:.0f} s", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["*"], help="patterns, such as 'train lstm-*' (default: all)")
    for name in ("out", "e2e", "reference"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--stage", choices=("all", "draw"), default="all", help="as in softmask evaluate")
    arguments = parser.parse_args()
    study = Study(arguments.out, arguments.e2e, arguments.reference, arguments.stage)
    jobs = [job for job in study.jobs() if any(fnmatch(job.name, pattern) for pattern in arguments.jobs)]
    if unfinished := run(jobs, study.out / "done", arguments.workers):
        sys.exit(f"Unfinished: {', '.join(unfinished)}.")


if __name__ == "__main__":
    main()
