"""Results to the JSON that the player and the reports read."""

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from softmask import MASK_RULE, Frame, Position, Span
from softmask_app.names import with_titles
from softmask_app.palette import bucket_name
from softmask_app.reel import Lane, Reel

Json = dict[str, Any]


def _cell(position: Position) -> list[object]:
    """The order is that of `readCell` in player.js."""
    confidence = None if position.confidence is None else round(position.confidence, 3)
    candidates = [[word, round(probability, 3)] for word, probability in position.candidates]
    signal = round(position.signal, 3)
    cell: list[object] = [position.word, position.masked, signal, position.bucket, confidence, candidates]
    return [*cell, position.note] if position.note else cell


def frames(course: Sequence[Frame]) -> list[Json]:
    """A position that is as it was in the frame before is sent as null. In a long text, most are."""
    sent = []
    before: Sequence[Position | None] = ()
    for frame in course:
        if len(before) != len(frame.positions):
            before = [None] * len(frame.positions)
        cells = [None if now == then else _cell(now) for now, then in zip(frame.positions, before, strict=True)]
        sent.append({"t": frame.t, "cells": cells} | ({"note": frame.note} if frame.note else {}))
        before = frame.positions
    return sent


def _layout(lane: Lane) -> Json:
    """Return what `layOut` in words.js needs, and which words are given."""
    return {"given": lane.given, "spaces": lane.spaces, "long": lane.long}


def live_frames(course: Sequence[Frame], given: Sequence[Sequence[bool]]) -> list[Json]:
    """The finished text isn't known yet, so a frame brings its own layout, unless the frame before has the same."""
    sent = frames(course)
    before = None
    for entry, frame, flags in zip(sent, course, given, strict=True):
        layout = _layout(Lane([frame], given=flags))
        if layout != before:
            entry["layout"] = layout
        before = layout
    return sent


def _lane(lane: Lane) -> Json:
    parts: Json = {"title": lane.title, "text": lane.text, "layout": _layout(lane)}
    parts |= {"frames": frames(lane.frames), "noising": frames(lane.noising)}
    parts |= {"steps": lane.steps, "forks": [fork[:2] for fork in lane.forks], "leftToRight": lane.left_to_right}
    if lane.differing:
        parts["differing"] = {str(t): positions for t, positions in lane.differing.items()}
    if lane.confidence:
        parts["confidence"] = {name: [round(p, 3) for p in course] for name, course in lane.confidence.items()}
    if lane.points is not None:
        parts["points"] = lane.points.astype(float).round(3).tolist()
    if any(frame.hypotheses for frame in lane.frames):
        parts["beams"] = [[(text, round(p, 2), ended) for text, p, ended in frame.hypotheses] for frame in lane.frames]
    return parts


def _legend(buckets: int) -> list[str]:
    return [bucket_name(bucket, buckets) for bucket in range(1, buckets + 1)]


def playback(reel: Reel, autoplay: bool = False, start: int | None = None, buckets: int | None = None) -> Json:
    """Lanes that share one scrubber. Without `autoplay`, the player rests on the time `start`, or on the sentence."""
    options = {"legend": _legend(buckets or reel.buckets), "rule": MASK_RULE, "autoplay": autoplay, "start": start or 0}
    return {"lanes": [*map(_lane, reel.lanes)], "outcome": reel.outcome, **options}


def packed(value: object) -> str:
    """Gradio passes a string on many times faster than an object."""
    return json.dumps(value, separators=(",", ":"))


def file(name: str, content: bytes) -> Json:
    return {"name": name, "content": base64.b64encode(content).decode()}


def takeaway(query: str | None, files: Mapping[str, Json] | None = None) -> str:
    """A link's query, and a button for each `file`."""
    return packed({"query": query, "files": list((files or {}).items())})


def blocks(*parts: Json) -> str:
    return json.dumps(parts)


def message(text: str, kind: str = "note") -> Json:
    """`kind` is heading, text, note, error, or old: a note that the result beside it is an earlier one."""
    return {"kind": kind, "text": with_titles(text) if kind == "error" else text}


def table(caption: str, head: Sequence[str], rows: Iterable[Sequence[str | Json]], key: str = "") -> Json:
    """`key` says how to read a cell. A cell is a text, or a `fold`."""
    return {"kind": "table", "caption": caption, "key": key, "head": head, "rows": list(rows)}


def words(entries: Iterable[tuple[str, int, bool]], buckets: int, lane: Lane) -> Json:
    """A text of (word, bucket, known), coloured by bucket, and laid out as the `lane` of the same words is."""
    return {"kind": "words", "words": list(entries), "legend": _legend(buckets), **_layout(lane)}


def marked(lane: Lane, flags: Iterable[bool]) -> Json:
    """Return a lane's text with its own spacing, in which the words that have a flag are highlighted."""
    return {"kind": "marked", "words": lane.words, "spaces": lane.spaces, "flags": list(flags)}


def aligned(columns: Iterable[Sequence[str]], states: Iterable[str], rows: Sequence[str] = ()) -> Json:
    """Numbered columns, one a token, each with a line for each of `rows`. A state is marked, wrong or empty."""
    return {"kind": "aligned", "columns": list(columns), "states": list(states), "rows": rows}


def tree(caption: str, leaves: Sequence[str], spans: Iterable[Span], states: Iterable[str] | None = None) -> Json:
    """`spans` has parents before their children, and each has a state as in `aligned`."""
    pairs = ((span, "") for span in spans) if states is None else zip(spans, states, strict=True)
    return {"kind": "tree", "caption": caption, "leaves": leaves, "spans": [[*span, state] for span, state in pairs]}


def verdict(met: bool | None, title: str, finding: str, *parts: Json) -> Json:
    return {"kind": "verdict", "met": met, "title": title, "finding": finding, "parts": parts}


def fold(summary: str, *parts: Json) -> Json:
    """Its parts show on a click."""
    return {"kind": "fold", "summary": summary, "parts": parts}


def picture(svg: bytes, description: str) -> Json:
    return {"kind": "picture", "svg": svg.decode(), "description": description}
