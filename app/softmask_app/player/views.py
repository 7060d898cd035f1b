"""A sample as the values of the player and the reports, for the page and for the exports alike."""

import json
from collections.abc import Mapping
from typing import Any

from softmask import CONTROLS, Sample
from softmask_app.player import data
from softmask_app.summary import key_frames, masked_text
from softmask_app.verdicts import tally, verdict_blocks


def typed(name: str, value: object) -> str:
    """A control of a sample's `request`, as one would type it."""
    if not isinstance(value, list):
        return str(value)
    return {"template": " ", "span": "; "}.get(name, ", ").join("___" if part is None else str(part) for part in value)


def target(controls: Mapping[str, Any]) -> str:
    """A target of the evaluation, which has one control."""
    (value,) = controls.values()
    return ", ".join(f"{field}={wanted}" for field, wanted in value.items()) if isinstance(value, dict) else str(value)


def asked(sample: Sample) -> str:
    controls = [f"{name}: {typed(name, sample.request[name])}" for name in CONTROLS if name in sample.request]
    return "; ".join(controls) or "no control"


def origin(sample: Sample) -> str:
    settings = [f"{name.rstrip('_')} {value}" for name, value in sample.request.items() if name not in CONTROLS]
    return f"Made by softmask with {asked(sample)}. Settings: {', '.join(settings)}."


def buckets_of(sample: Sample) -> int:
    return max(3, *(position.bucket or 0 for position in sample.trajectory[-1].positions))


def titled(sample: Sample, marks: bool = True) -> list[tuple[str, Sample]]:
    """The sample and its unsteered run, each under its heading. Not every font has the `marks` ✓ and ✗."""
    runs = [("Steered" if sample.goal and sample.request.get("steering") != "none" else "", sample)]
    runs += [("Same noise, not steered", sample.unsteered)] if sample.unsteered else []
    return [
        (": ".join(filter(None, [title, tally(run.verdicts).lstrip("" if marks else "✓✗ ")])), run)
        for title, run in runs
    ]


def playback(
    sample: Sample,
    autoplay: bool = False,
    pickable: bool = False,
    start: int | None = None,
    other: Sample | None = None,
) -> str:
    """`other` is what another system wrote under the same controls."""
    lanes, runs = [], titled(sample)
    if other:
        runs[0] = (", ".join(filter(None, [str(sample.request.get("model", "")), runs[0][0].lower()])), sample)
        runs.insert(
            1, (": ".join(filter(None, [f"{other.request['model']}, left to right", tally(other.verdicts)])), other)
        )
    for title, run in runs:
        confidence = {CONTROLS[name].label: [round(p, 3) for p in course] for name, course in run.confidence.items()}
        extras = {"text": run.text, "given": run.given, "confidence": confidence or None}
        lanes.append(data.lane(run.trajectory, title, noising=data.lane(run.noising[:-1])["frames"], **extras))
    return data.playback(*lanes, buckets=buckets_of(sample), autoplay=autoplay, pickable=pickable, start=start or 0)


def brief(sample: Sample) -> data.Json:
    rows = [(f"t = {frame.t}", masked_text(frame)) for frame in key_frames(sample.trajectory)]
    return data.table("The run in brief, as in the paper's Table 6", ("Time", "Sentence"), rows)


def story(sample: Sample) -> str:
    """What goes below a player that stands alone."""
    return data.blocks(*json.loads(verdict_blocks(sample)), brief(sample), data.message(origin(sample), "text"))
