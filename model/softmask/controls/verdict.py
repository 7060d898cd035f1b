"""A verdict tells whether a sentence met one control."""

from dataclasses import dataclass

from softmask.syntax.trees import Tree


@dataclass(frozen=True)
class Verdict:
    """What a judge found when it held one sentence against one control."""

    control: str  # The control's name.
    wanted: str  # Its value, in its clean form.
    judge: str  # Who or what judged, in words.
    score: float  # From 0 for a miss to 1 for a control that is wholly met.
    finding: str  # The result, in words.
    marked: tuple[int, ...] = ()  # The positions, from 0, of the mention, the span, or the tags that are right.
    tags: tuple[str, ...] = ()  # The tags that the judge found, if the control needs them.
    tree: Tree | None = None  # The tree that it found, if the control needs one.
    untold: bool = False  # Whether the control counts as missed only because the judge can't tell.

    @property
    def met(self) -> bool:
        """Whether the control was wholly met."""
        return self.score == 1
