"""Links that reproduce a result. Their parameters are named as the command line's flags, and stay so."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from softmask import CONTROLS, SAMPLER_SETTINGS, Fork, InputError, Layout, Sample, Token, forks_of
from softmask_app import futures
from softmask_app.reel import typed

_NUMERIC_SETTINGS = ("n", "seed", "steps", "temperature", "candidates", "lambda", "compare", "beam", "plain")
# Of a run, in a link and at the endpoint.
SETTINGS = ("model", *_NUMERIC_SETTINGS, *SAMPLER_SETTINGS, "steering", "sampler", "noise", "order", "search")
_NUMBERS = {*_NUMERIC_SETTINGS, *SAMPLER_SETTINGS, "sample", "buckets", "step"}
# Of a run that the visitor changed. An empty list is written as NOTHING, since an empty parameter can get lost.
CHANGES = ("forks", "before_forks", "before_avoid")
NOTHING = "-"
# A browser holds no larger whole number.
_LARGEST = 2**53
_SPACE = re.compile(r"[\s\u200b\u2060\u00ad\ufeff]{0,4000}")


def query(parameters: Mapping[str, object]) -> str:
    return urlencode(parameters, safe=",:*()")


def _slots_as_json(template: list[str | None]) -> str:
    """Write a template as a list. A typed word is [word, before, after], and a blank after a break [null, break]."""
    breaks = template.breaks if isinstance(template, Layout) else {}
    rows: list[object] = []
    for at, slot in enumerate(template):
        if isinstance(slot, Token):
            typed_form = [] if slot.typed == slot else [slot.typed]
            rows.append([slot, slot.before, slot.after, *typed_form])
        else:
            rows.append([None, breaks[at]] if at in breaks else slot)
    return json.dumps(rows, ensure_ascii=False, separators=(",", ":"))


def _is_space(value: object) -> bool:
    return value is None or (isinstance(value, str) and bool(_SPACE.fullmatch(value)))


def _slots_in(rows: list[Any]) -> Layout:
    """Read what `_slots_as_json` wrote. The library checks the words."""
    template = Layout()
    for at, row in enumerate(rows):
        match row:
            case [None, str(space)] if _is_space(space):
                template.breaks[at] = space
                template.append(None)
            case [str(word), before, after] if _is_space(before) and _is_space(after):
                template.append(Token(word, before, after))
            case [str(word), before, after, str(typed_form)] if _is_space(before) and _is_space(after):
                template.append(Token(word, before, after, typed_form))
            case _:
                template.append(row)
    return template


def _forks_as_text(sample: Sample) -> str:
    """No word has a space in it, so spaces can part both the forks and their three parts."""
    return " ".join(map(str, forks_of(sample)))


def forks_in(text: str) -> list[Fork]:
    """Read a link's forks: for each, a step, a position and a word."""
    parts = text.split()
    try:
        triples = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        return [Fork(int(step), int(position), word) for step, position, word in triples]
    except ValueError as error:
        raise InputError(
            f"The link's forks can't be {text[:40]!r}: each is a step, a position and a word. "
            "Ask for the whole link again."
        ) from error


def _changes(sample: Sample) -> dict[str, object]:
    """Return a sample's forks, and what its earlier future had instead, unless that lacks only the last fork."""
    changes: dict[str, object] = {"forks": _forks_as_text(sample)} if forks_of(sample) else {}
    if earlier := futures.earlier_future(sample):
        if forks_of(earlier) != forks_of(sample)[:-1]:
            changes["before_forks"] = _forks_as_text(earlier) or NOTHING
        if futures.avoided(earlier) != futures.avoided(sample):
            changes["before_avoid"] = typed("avoid", futures.avoided(earlier)) or NOTHING
    return changes


def query_of(sample: Sample, request: Mapping[str, Any] | None = None) -> str:
    """Return the link of a sample. With another `request`, it is that of a new run, which has no forks."""
    parameters: dict[str, object] = {}
    for name, value in (request or sample.request).items():
        if name == "template" and isinstance(value, list):  # Its tokens would be split otherwise, were they typed.
            forked = {fork.position for fork in forks_of(sample)}
            blanks = [at for at, given in enumerate(sample.given) if not given or at in forked]
            parameters["tokens"] = _slots_as_json(sample.template(blanks))
        elif name not in ("target", "forks"):
            parameters[name.rstrip("_")] = int(value) if isinstance(value, bool) else typed(name, value)
    if (other := sample.versus) and not futures.earlier_future(sample):
        parameters |= {"versus": other.request.get("model"), "versus_search": other.request.get("search", "sample")}
    return query(parameters if request else parameters | _changes(sample))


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
    if "tokens" in found:
        found["tokens"] = _slots_in(found["tokens"])
    return found
