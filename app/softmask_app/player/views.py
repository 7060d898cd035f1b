"""Results as blocks of a report, for the page and for the exports alike."""

from collections.abc import Mapping
from typing import Any

from softmask_app.player import data
from softmask_app.reel import Reel
from softmask_app.summary import key_rows


def target(controls: Mapping[str, Any]) -> str:
    """A target of the evaluation, which has one control."""
    (value,) = controls.values()
    return ", ".join(f"{field}={wanted}" for field, wanted in value.items()) if isinstance(value, dict) else str(value)


def samples(row: data.Json) -> data.Json:
    """Those that a row of results keeps, each beside its target."""
    shown, scored = row["examples"], "score" in row["examples"][0]
    lines = [[f"{one['score']:.0%}" if scored else "–", target(one["target"]), one["text"]] for one in shown]
    caption = (
        f"{len(shown)} of the {row['samples']:,} samples, each beside its target. They were not picked for quality."
    )
    return data.table(caption, ("Met", "Target", "Sample"), lines)


def brief(reel: Reel) -> list[data.Json]:
    """As in the paper's Table 6."""
    rows = ([(f"t = {t}", text) for t, text in key_rows(lane)] for lane in reel.lanes)
    return [data.table(lane.title, ("Time", "Sentence"), own) for lane, own in zip(reel.lanes, rows, strict=True)]
