"""Links that reproduce a result. Their parameters are named as the command line's flags, and stay so."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from softmask import CONTROLS, SAMPLER_SETTINGS, InputError, Sample
from softmask_app.reel import typed

_NUMERIC_SETTINGS = ("n", "seed", "steps", "temperature", "candidates", "lambda", "compare", "beam", "plain")
# Of a run, in a link and at the endpoint.
SETTINGS = ("model", *_NUMERIC_SETTINGS, *SAMPLER_SETTINGS, "steering", "sampler", "noise", "order", "search")
_NUMBERS = {*_NUMERIC_SETTINGS, *SAMPLER_SETTINGS, "sample", "buckets", "step"}
# A browser holds no larger whole number.
_LARGEST = 2**53


def query(parameters: Mapping[str, object]) -> str:
    return urlencode(parameters, safe=",:*()")


def query_of(sample: Sample, request: Mapping[str, Any] | None = None) -> str:
    """Of the sample's own request, unless there is another."""
    parameters: dict[str, object] = {}
    for name, value in (request or sample.request).items():
        if name == "template" and isinstance(value, list):  # Its tokens would be split otherwise, were they typed.
            parameters["tokens"] = json.dumps(value, ensure_ascii=False)
        elif name != "target":
            parameters[name.rstrip("_")] = int(value) if isinstance(value, bool) else typed(name, value)
    if other := sample.versus:
        parameters |= {"versus": other.request.get("model"), "versus_search": other.request.get("search", "sample")}
    return query(parameters)


def read(parameters: Mapping[str, str], names: tuple[str, ...]) -> dict[str, Any]:
    """Those of `names` that the link has. Others, such as a tracker's, are passed over."""
    found: dict[str, Any] = {}
    for name in (name for name in names if name in parameters):
        found[name] = text = parameters[name]
        if name in _NUMBERS or name == "tokens" or (name in CONTROLS and not isinstance(CONTROLS[name].example, str)):
            with suppress(ValueError, RecursionError):
                found[name] = json.loads(text)
            number = isinstance(found[name], int | float) and abs(found[name]) <= _LARGEST
            if not (isinstance(found[name], list) if name == "tokens" else number):
                raise InputError(f"The link's {name} can't be {text[:40]!r}. Ask for the whole link again.")
    return found
