"""The results that ship with softmask."""

import json
from importlib.resources import files
from pathlib import Path

from softmask.evaluation.results import Json, read_results


def published_results() -> Json:
    """`evaluations` has each results file of `evaluate`, by name. `targets` has the dev targets by task, `paper` the
    figures that the paper printed, and `costs` Table 2's times, or None if there are none.
    """
    folder = Path(str(files("softmask_assets"))) / "results"
    evaluations = {path.stem: read_results(path) for path in sorted((folder / "evaluations").glob("*.json"))}
    paths = (folder / f"{name}.json" for name in ("costs", "targets", "paper"))
    others = {path.stem: json.loads(path.read_bytes()) if path.exists() else None for path in paths}
    return {"evaluations": evaluations, **others}
