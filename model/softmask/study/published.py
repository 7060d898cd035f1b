"""Reading the results that ship with softmask."""

import json

from pydantic import TypeAdapter

from softmask.runtime.folders.common import shipped_models
from softmask.study.results_file import read_results
from softmask.study.settling import Settling
from softmask.support.config import Json
from softmask.support.errors import InputError, one_of, shown
from softmask.support.files import ASSETS

_FOLDER = ASSETS / "results"


def published_results() -> Json:
    """Return all the results that ship with softmask, under these keys.

    - `evaluations` has each results file of `evaluate`, by its name.
    - `targets` has the dev targets of each task.
    - `paper` has the figures that the paper printed.
    - `costs` has the times of its Table 2.
    - `orders` has the study of orders, masks and noises.
    """
    evaluations = {path.stem: read_results(path) for path in sorted(_FOLDER.glob("evaluations/*.json"))}
    others = {path.stem: json.loads(path.read_bytes()) for path in _FOLDER.glob("*.json")}
    return {"evaluations": evaluations, **others}


def published_settling(model: str, noise: str | None = None) -> Settling:
    """Return when a shipped model's words settle, as measured on free samples at its defaults and with no selection.

    `noise` names the other noise of a model that knows both.
    """
    names = shipped_models("small") + shipped_models("adapter")
    rows = read_results(_FOLDER / "evaluations" / f"{one_of('The model', model, names)}.json")["rows"]
    for row in rows:
        if "settling" in row and row["setting"]["candidates"] == 1 and row["setting"].get("noise") == noise:
            return TypeAdapter(Settling).validate_python(row["settling"])
    raise InputError(f"Nothing is published of {model} with the noise {shown(noise)}.")
