"""The results that ship with softmask."""

import json
from importlib.resources import files
from pathlib import Path

from softmask.evaluation.results import Json, read_results


def published_results() -> Json:
    """`evaluations` has each results file of `evaluate`, by name. `costs` has Table 2's times, `targets` the dev
    targets by task, and `paper` the figures that the paper printed.
    """
    folder = Path(str(files("softmask_assets"))) / "results"
    evaluations = {path.stem: read_results(path) for path in sorted((folder / "evaluations").glob("*.json"))}
    others = {name: json.loads((folder / f"{name}.json").read_bytes()) for name in ("costs", "targets", "paper")}
    return {"evaluations": evaluations, **others}
