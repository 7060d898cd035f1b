"""The results that ship with softmask."""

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
    """`evaluations` has each results file of `evaluate`, by name. `targets` has the dev targets by task, `paper` the
    figures that the paper printed, `costs` Table 2's times, and `orders` the study of orders, masks and noises.
    """
    evaluations = {path.stem: read_results(path) for path in sorted(_FOLDER.glob("evaluations/*.json"))}
    others = {path.stem: json.loads(path.read_bytes()) for path in _FOLDER.glob("*.json")}
    return {"evaluations": evaluations, **others}


def published_settling(model: str, noise: str | None = None) -> Settling:
    """The measurement that ships with a model: free samples at its default settings, with no selection.

    `noise` names the other noise of a model that knows both.
    """
    names = shipped_models("small") + shipped_models("adapter")
    rows = read_results(_FOLDER / "evaluations" / f"{one_of('The model', model, names)}.json")["rows"]
    free = next(
        (
            row
            for row in rows
            if "settling" in row and (row["setting"]["candidates"], row["setting"].get("noise")) == (1, noise)
        ),
        None,
    )
    if free is None:
        raise InputError(f"Nothing is published of {model} with the noise {shown(noise)}.")
    return TypeAdapter(Settling).validate_python(free["settling"])
