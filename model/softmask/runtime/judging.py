"""Judging whether a sample met its controls. No judge has any part in steering or in choosing among candidates."""

from softmask.controls import CONTROLS
from softmask.controls.control import Written
from softmask.controls.verdict import Verdict
from softmask.samples.sample import Sample
from softmask.syntax.analyser import Analyser


def judge(sample: Sample, analyser: Analyser | None = None) -> list[Verdict]:
    """Return a verdict for each of a sample's controls that has a judge: one for each value, span or keyword."""
    asked = {name: sample.request.get(name) for name, control in CONTROLS.items() if not control.steered}
    asked |= sample.goal.controls
    source = [position.word for frame in sample.noising[:1] for position in frame.positions if position.word]
    written = Written(sample.tokens, sample.goal, analyser or Analyser(), asked, source)
    return [verdict for name in CONTROLS if asked.get(name) for verdict in CONTROLS[name].judge(asked[name], written)]
