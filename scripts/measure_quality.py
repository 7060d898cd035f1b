"""Measure a model's sentence quality on E2E, and print the results file that ships with it."""

import hashlib
import json
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path

import softmask
from softmask.evaluation.quality import Judge
from softmask.systems.folders import WEIGHTS, find_model, read_model


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("e2e", type=Path, help="the folder that `softmask download-e2e` filled")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5], help="200 samples for each")
    parser.add_argument("--brief", action="store_true", help="leave out the selected samples and the blanks")
    arguments = parser.parse_args()

    folder = find_model(arguments.model)
    model, judge = softmask.load(folder), Judge(arguments.e2e)
    runs = {seed: model.generate(200, seed=seed, candidates=1) for seed in arguments.seeds}
    results = {
        "format": 1,
        "weights_sha256": hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest(),
        "sampler": asdict(read_model(folder).sampler),
        "runs": [
            {
                "seed": seed,
                **judge.compare([sample.tokens for sample in samples]),
                "lead": softmask.settling(samples).shown.lead,
            }
            for seed, samples in runs.items()
        ],
        "settling": asdict(softmask.settling(sample for samples in runs.values() for sample in samples)),
    }
    if not arguments.brief:
        results["selected"] = judge.compare([sample.tokens for sample in model.generate(200, seed=arguments.seeds[0])])
        results["blanks"] = judge.blanks(model, 200, arguments.seeds[0])
    print(json.dumps(results))


if __name__ == "__main__":
    main()
