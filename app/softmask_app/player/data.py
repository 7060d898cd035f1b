"""Results to the JSON that the player and the reports read."""

import base64
import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from softmask import MASK_RULE, Frame, Position, Span
from softmask_app.palette import bucket_name

Json = dict[str, Any]


def _cell(position: Position) -> list[object]:
    """The order is that of `readCell` in player.js."""
    confidence = None if position.confidence is None else round(position.confidence, 3)
    candidates = [[word, round(probability, 3)] for word, probability in position.candidates]
    return [position.word, position.masked, round(position.signal, 3), position.bucket, confidence, candidates]


def lane(frames: Sequence[Frame], title: str = "", **extras: object) -> Json:
    """One sentence over time. Extras: `text`, `given` (a flag a position), `points`, `confidence` and `noising`."""
    rows = [{"t": frame.t, "cells": [_cell(position) for position in frame.positions]} for frame in frames]
    if any(frame.hypotheses for frame in frames):
        extras["beams"] = [[(one.text, round(one.score, 2), one.ended) for one in frame.hypotheses] for frame in frames]
    return {"title": title, "frames": rows, **extras}


def _legend(buckets: int) -> list[str]:
    return [bucket_name(bucket, buckets) for bucket in range(1, buckets + 1)]


def playback(*lanes: Json, buckets: int = 3, autoplay: bool = False, pickable: bool = False, start: int = 0) -> str:
    """Lanes that share one scrubber. Without `autoplay`, the player rests on the time `start`."""
    options = {"legend": _legend(buckets), "rule": MASK_RULE, "autoplay": autoplay, "pickable": pickable}
    return json.dumps({"lanes": lanes, "start": start, **options}, separators=(",", ":"))


def file(name: str, content: bytes) -> Json:
    """Its id tells a second download of the same file from the first."""
    return {"name": name, "content": base64.b64encode(content).decode(), "id": secrets.token_hex(4)}


def takeaway(query: str | None, buttons: Mapping[str, str | Json], download: Json | None = None) -> str:
    """A button has its `file`, or the kind of file to ask the server for. A `download` starts at once."""
    return json.dumps({"query": query, "buttons": list(buttons.items()), "file": download})


def blocks(*parts: Json) -> str:
    return json.dumps(parts)


def message(text: str, kind: str = "note") -> Json:
    """`kind` is text, note or error."""
    return {"kind": kind, "text": text}


def table(caption: str, head: Sequence[str], rows: Iterable[Sequence[str]], key: str = "") -> Json:
    """`key` says how to read a cell."""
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
