"""Results to the JSON that the player and the reports read."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from softmask import MASK_RULE, Frame, Position
from softmask_app.palette import bucket_name

Json = dict[str, Any]


def _cell(position: Position) -> list[object]:
    """The order is that of `readCell` in player.js."""
    confidence = None if position.confidence is None else round(position.confidence, 3)
    candidates = [[word, round(probability, 3)] for word, probability in position.candidates]
    return [position.word, position.masked, round(position.signal, 3), position.bucket, confidence, candidates]


def lane(frames: Sequence[Frame], title: str = "", **extras: object) -> Json:
    """One sentence over time. Extras: `text`, `given` (a flag a position) and `points` (for the charts)."""
    rows = [{"t": frame.t, "cells": [_cell(position) for position in frame.positions]} for frame in frames]
    return {"title": title, "frames": rows, **extras}


def _legend(buckets: int) -> list[str]:
    return [bucket_name(bucket, buckets) for bucket in range(1, buckets + 1)]


def playback(*lanes: Json, buckets: int = 3, autoplay: bool = False, pickable: bool = False) -> str:
    """Lanes that share one scrubber. Without `autoplay`, the player rests on the clean sentence."""
    options = {"legend": _legend(buckets), "rule": MASK_RULE, "autoplay": autoplay, "pickable": pickable}
    return json.dumps({"lanes": lanes, **options}, separators=(",", ":"))


def blocks(*parts: Json) -> str:
    return json.dumps(parts)


def message(text: str, kind: str = "note") -> Json:
    """`kind` is text, note or error."""
    return {"kind": kind, "text": text}


def table(caption: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> Json:
    return {"kind": "table", "caption": caption, "head": head, "rows": list(rows)}


def words(entries: Iterable[tuple[str, int, bool]], buckets: int) -> Json:
    """A sentence of (word, bucket, known), coloured by bucket."""
    return {"kind": "words", "words": list(entries), "legend": _legend(buckets)}
