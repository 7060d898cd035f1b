"""Compare orders, masks and noises on english, as docs/results.md lays down. The same command continues a run."""

import json
import random
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import softmask
from softmask.runtime.folders.common import find_model
from softmask.study.equal_variety import Point, loss_at, point_of, ratio_and_interval, relative
from softmask.study.results_file import checksum_of
from softmask.study.scoring import fluency_judge
from softmask.support.config import write_json

Json = dict[str, Any]
SAMPLES, LENGTHS, HUMAN_SETS, SEED = 60, (8, 9, 10, 11, 12), 10, 0
STEPS, TEMPERATURES, VARIETY = (4, 8, 16), (0.6, 0.8, 1.0), 0.9
# A curve that doesn't enclose the variety gets more temperatures, this far apart and within these ends.
STRIDE, COLDEST, HOTTEST = 0.2, 0.2, 2.0
ORDERS = ("importance", "random", "confidence", "left-to-right")
_PLAIN: dict[str, Json] = {f"soft {order}": {"sampler": "fading", "order": order} for order in ORDERS}
_PLAIN |= {f"hard {order}": {"sampler": "unmasking", "order": order} for order in ORDERS if order != "random"}
_PLAIN |= {"remasking importance": {"sampler": "remasking"}, "gaussian": {"noise": "gaussian"}}
SYSTEMS: dict[str, tuple[Json, Sequence[int]]]
SYSTEMS = {name: (keywords | {"plain": True}, STEPS) for name, keywords in _PLAIN.items()}
SYSTEMS |= {"soft tuned": ({}, (16,)), "gaussian tuned": ({"noise": "gaussian"}, (16,))}


class Study:
    def __init__(self, dev: Path, out: Path) -> None:
        self.out, self.lengths = out, [LENGTHS[number % len(LENGTHS)] for number in range(SAMPLES)]
        texts, by_length = softmask.read_corpus(dev, fields=[]).texts, defaultdict(list)
        for text in random.Random(SEED).sample(texts, len(texts)):
            by_length[len(text)].append(text)
        sets = ([by_length[length].pop() for length in self.lengths] for _ in range(HUMAN_SETS))
        self.humans = [self._human(number, some) for number, some in enumerate(sets)]

    @cached_property
    def model(self) -> softmask.Model:
        return softmask.load("english")

    def _human(self, number: int, texts: Sequence[Sequence[str]]) -> Point:
        if not (path := self.out / f"human {number}.json").exists():
            write_json(path, fluency_judge().score(texts, ends=False), None)
        return point_of(texts, json.loads(path.read_bytes()))

    def measure(self, name: str, **keywords: Any) -> tuple[Point, Json]:
        """The samples of one setting are drawn once, and kept under `name`."""
        if not (path := self.out / f"{name}.json").exists():
            targets = [{"length": length} for length in self.lengths]
            samples = [one for _, one in self.model.generate_batch(targets, seed=SEED, candidates=1, **keywords)]
            texts, lead = [one.tokens for one in samples], softmask.settling(samples).shown.lead
            nats, examples = fluency_judge().score(texts, ends=False), [one.text for one in samples[:5]]
            write_json(path, {"texts": texts, "nats": nats, "lead": lead, "examples": examples}, None)
        kept = json.loads(path.read_bytes())
        point = relative(point_of(kept["texts"], kept["nats"]), self.humans)
        figures = {"perplexity": ratio_and_interval(point.loss), "variety": round(point.variety[0], 3)}
        print(name, figures, flush=True)
        return point, figures | {"lead": kept["lead"], "examples": kept["examples"]}

    def curve(self, name: str, steps: int) -> tuple[np.ndarray | None, list[Json]]:
        """The loss at equal variety, and each temperature's figures."""
        keywords, found, wanted = SYSTEMS[name][0], {}, list(TEMPERATURES)
        sampler = softmask.SAMPLERS[keywords.get("sampler", "ancestral" if "noise" in keywords else "fading")]
        if sampler.spare_steps is not None:  # It has no use for many more steps than words.
            steps = min(steps, max(LENGTHS) + sampler.spare_steps)
        while wanted and COLDEST <= (heat := round(wanted.pop(), 2)) <= HOTTEST:
            found[heat] = self.measure(f"{name} {steps} {heat}", steps=steps, temperature=heat, **keywords)
            points = [found[heat][0] for heat in sorted(found)]
            if not wanted and loss_at(points, VARIETY) is None:
                wanted = [min(found) - STRIDE if points[0].variety[0] > VARIETY else max(found) + STRIDE]
        return loss_at(points, VARIETY), [{"temperature": heat, **found[heat][1]} for heat in sorted(found)]

    def results(self) -> Json:
        curves = {(name, steps): self.curve(name, steps) for name, (_, some) in SYSTEMS.items() for steps in some}
        losses = {key: loss for key, (loss, _) in curves.items() if loss is not None}

        def over(one: str, other: str) -> Json | None:
            shared = [steps for steps in STEPS if (one, steps) in losses and (other, steps) in losses]
            logs = [losses[one, steps] - losses[other, steps] for steps in shared]
            return {"steps": shared, "ratio": ratio_and_interval(np.mean(logs, 0))} if shared else None

        rows = [
            {"system": name, "steps": steps, "points": points}
            | {"at_equal_variety": None if loss is None else ratio_and_interval(loss)}
            for (name, steps), (loss, points) in curves.items()
        ]
        bases = ("soft importance", "soft tuned")
        about = {"format": 1, "samples": SAMPLES, "lengths": LENGTHS, "variety": VARIETY, "device": self.model.device}
        return about | {
            "checksum": checksum_of(find_model("english")),
            "curves": rows,
            "ratios": {base: {name: over(base, name) for name in SYSTEMS if name != base} for base in bases},
            "defaults": {order: self.measure(f"default {order}", order=order)[1] for order in ORDERS},
        }


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("dev", type=Path, help="held-out texts")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the samples, and for orders.json")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    write_json(arguments.out / "orders.json", Study(arguments.dev, arguments.out).results(), 1)


if __name__ == "__main__":
    main()
