"""A sample as a file: versioned JSON that opens again, and the exports that the app's package provides."""

import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from softmask.base.errors import InputError, number, one_of, shown, whole_number
from softmask.controls.goal import Goal
from softmask.controls.verdict import Verdict
from softmask.samples.sample import Candidate, Frame, Hypothesis, Position, Rival, Sample
from softmask.syntax.trees import Span, Tree
from softmask.text.corpus.decoding import open_text
from softmask.text.tokens import MAX_TOKENS

KIND, FORMAT = "softmask trajectory", 1
MAX_SAVED_BYTES, _MAX_FRAMES, _MAX_TEXT = 30 * 10**6, 1001, 20_000
CONTROLS = ("content", "pos", "tree", "span")
# The library never imports the app, so the app registers an exporter for each ending in this group.
_EXPORTERS = "softmask.exporters"
Exporter = Callable[[Sample, int | None], bytes]


def _rounded(value: object) -> object:
    """Six digits are about all that float32 has, and keep the longest run within the app's limit on an upload."""
    if isinstance(value, tuple):
        return [_rounded(part) for part in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _dumped(sample: Sample) -> dict[str, Any]:
    goal = sample.goal
    return {
        **{name: getattr(sample, name) for name in ("text", "tokens", "given", "seed", "notes", "request")},
        "goal": {"content": goal.content, "tags": goal.tags, "tree": goal.tree and str(goal.tree), "spans": goal.spans},
        "verdicts": [asdict(verdict) | {"tree": verdict.tree and str(verdict.tree)} for verdict in sample.verdicts],
        "rivals": [rival._asdict() for rival in sample.rivals],
        "confidence": sample.confidence,
        "trajectory": [
            {"t": frame.t, "positions": _rounded(frame.positions)}
            | ({"hypotheses": _rounded(frame.hypotheses)} if frame.hypotheses else {})
            for frame in sample.trajectory
        ],
        "unsteered": sample.unsteered and _dumped(sample.unsteered),
    }


def _as_json(sample: Sample, t: int | None) -> bytes:
    saved = {"kind": KIND, "format": FORMAT, **_dumped(sample)}
    return json.dumps(saved, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


def export(sample: Sample, kind: str, t: int | None = None) -> bytes:
    exporters = {point.name: point for point in entry_points(group=_EXPORTERS)}
    one_of("The file's ending", kind, ["json", *exporters])
    t = None if t is None else whole_number("The time t", t, 0, sample.trajectory[0].t)
    exporter: Exporter = _as_json if kind == "json" else exporters[kind].load()
    return exporter(sample, t)


def _text(value: object) -> str:
    if (
        not isinstance(value, str)
        or len(value) > _MAX_TEXT
        or any(unicodedata.category(c) in ("Cc", "Cs") for c in value)
    ):
        raise ValueError(f"{shown(value)} is not a line of text")
    return value


def _share(value: object) -> float:
    return number("A share", value, 0, 1.001)


def _optional(value: Any) -> float | None:
    return None if value is None else float(value)


def _listed(values: object, low: int, high: int) -> list[Any]:
    if not isinstance(values, list) or not low <= len(values) <= high:
        raise ValueError(f"{shown(values)} is not a list of {low} to {high} items")
    return values


def _position(word: object, signal: object, bucket: object, confidence: object, candidates: object) -> Position:
    return Position(
        None if word is None else _text(word),
        _share(signal),
        None if bucket is None else whole_number("A bucket", bucket, 1, MAX_TOKENS),
        None if confidence is None else _share(confidence),
        tuple(Candidate(_text(other), _share(chance)) for other, chance in _listed(candidates, 0, 20)),
    )


def _tree(text: object, length: int) -> Tree | None:
    tree = None if text is None else Tree.read(_text(text))
    if tree and tree.length != length:
        raise ValueError("a tree doesn't fit the sentence")
    return tree


def _tags(tags: Any, length: int) -> tuple[str, ...]:
    return tuple(map(_text, _listed(tags, length, length))) if tags else ()


def _verdict(saved: dict[str, Any], goal: Goal, length: int) -> Verdict:
    return Verdict(
        one_of("A control", saved["control"], CONTROLS),
        _text(saved["wanted"]),
        _text(saved["judge"]),
        _share(saved["score"]),
        _text(saved["finding"]),
        tuple(whole_number("A position", place, 0, length - 1) for place in saved["marked"]),
        _tags(saved["tags"], len(goal.tags)),
        _tree(saved["tree"], length),
    )


def _request(saved: dict[str, Any]) -> dict[str, Any]:
    for value in saved.values():
        for part in value if isinstance(value, list) else [value]:
            if not isinstance(part, int | float | None):
                _text(part)
    return {_text(name): value for name, value in saved.items()}


def _sample(saved: dict[str, Any], nested: bool = False) -> Sample:
    tokens = [_text(token) for token in _listed(saved["tokens"], 1, MAX_TOKENS)]
    length, wanted = len(tokens), saved["goal"]
    frames = [
        Frame(
            whole_number("A time", frame["t"], 0, 10**6),
            tuple(_position(*position) for position in _listed(frame["positions"], length, length)),
            tuple(
                Hypothesis(_text(text), number("A score", score, -1e6, 0), bool(ended))
                for text, score, ended in _listed(frame.get("hypotheses", []), 0, 100)
            ),
        )
        for frame in _listed(saved["trajectory"], 2, _MAX_FRAMES)
    ]
    times = [frame.t for frame in frames]
    if times[-1] or times != sorted(set(times), reverse=True) or [p.word for p in frames[-1].positions] != tokens:
        raise ValueError("its trajectory doesn't lead down to its sentence at t = 0")
    spans = tuple(Span(int(first), int(last), _text(label)) for first, last, label in wanted["spans"])
    content = {_text(field): _text(value) for field, value in wanted["content"].items()}
    goal = Goal(content, _tags(wanted["tags"], length), _tree(wanted["tree"], length), spans)
    rivals = [
        Rival(_text(rival["text"]), float(rival["risk"]), *(_optional(rival[part]) for part in Rival._fields[2:]))
        for rival in _listed(saved["rivals"], 0, 1000)
    ]
    if len({tuple(part is None for part in rival) for rival in rivals}) > 1:
        raise ValueError("its candidates' risks have different parts")
    return Sample(
        _text(saved["text"]),
        tokens,
        [bool(given) for given in _listed(saved["given"], length, length)],
        whole_number("The seed", saved["seed"], 0, 2**63),
        tuple(map(_text, _listed(saved["notes"], 0, 20))),
        frames,
        goal,
        tuple(rivals),
        {
            one_of("A control", control, CONTROLS): [
                _share(value) for value in _listed(course, len(frames), len(frames))
            ]
            for control, course in saved["confidence"].items()
        },
        _sample(saved["unsteered"], nested=True) if saved["unsteered"] and not nested else None,
        tuple(_verdict(verdict, goal, length) for verdict in _listed(saved["verdicts"], 0, 500)),
        _request(saved["request"]),
    )


def open_sample(file: str | Path, name: str | None = None) -> Sample:
    """Read a sample that was saved as JSON. It needs no model. `name` stands for the file in messages."""
    source = open_text(file, name=name, limit=MAX_SAVED_BYTES)
    text = "".join(source.lines())
    if not re.search(rf'"kind"\s*:\s*"{KIND}"', text):
        raise InputError(f"{source.name} is not a saved trajectory. `softmask generate --save FILE.json` makes one.")
    try:
        saved = json.loads(text)
        if saved["format"] <= FORMAT:
            return _sample(saved)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{source.name} is damaged ({cause}). Save it again.") from error
    raise InputError(
        f"{source.name} has format {saved['format']}, and this softmask reads up to {FORMAT}. Upgrade softmask."
    )
