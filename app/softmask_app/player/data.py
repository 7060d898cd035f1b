"""Results to the JSON that the player and the reports read."""

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from softmask import MASK_RULE, Frame, Position, Span
from softmask_app.palette import bucket_name
from softmask_app.reel import Lane, Reel

Json = dict[str, Any]


def _cell(position: Position) -> list[object]:
    """The order is that of `readCell` in player.js."""
    confidence = None if position.confidence is None else round(position.confidence, 3)
    candidates = [[word, round(probability, 3)] for word, probability in position.candidates]
    return [position.word, position.masked, round(position.signal, 3), position.bucket, confidence, candidates]


def frames(course: Sequence[Frame]) -> list[Json]:
    return [{"t": frame.t, "cells": [_cell(position) for position in frame.positions]} for frame in course]


def _lane(lane: Lane) -> Json:
    parts: Json = {"title": lane.title, "text": lane.text, "given": lane.given}
    parts |= {"frames": frames(lane.frames), "noising": frames(lane.noising)}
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
    return {"lanes": [*map(_lane, reel.lanes)], **options}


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
    return {"kind": kind, "text": text}


def table(caption: str, head: Sequence[str], rows: Iterable[Sequence[str | Json]], key: str = "") -> Json:
    """`key` says how to read a cell. A cell is a text, or a `fold`."""
    return {"kind": "table", "caption": caption, "key": key, "head": head, "rows": list(rows)}


def words(entries: Iterable[tuple[str, int, bool]], buckets: int) -> Json:
    """A sentence of (word, bucket, known), coloured by bucket."""
    return {"kind": "words", "words": list(entries), "legend": _legend(buckets)}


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
