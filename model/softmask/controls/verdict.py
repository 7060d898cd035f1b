"""Whether a sentence met one control."""

from dataclasses import dataclass

from softmask.syntax.trees import Tree


@dataclass(frozen=True)
class Verdict:
    """`wanted` is the control in its clean form, and `score` runs from 0 to 1. `finding` says it in words.

    `marked` holds positions from 0: the mention, the span, or the tags that are right. `tags` and `tree` are
    what the judge found, where the control needs them. An `untold` one is not met, since the judge can't tell.
    """

    control: str
    wanted: str
    judge: str
    score: float
    finding: str
    marked: tuple[int, ...] = ()
    tags: tuple[str, ...] = ()
    tree: Tree | None = None
    untold: bool = False

    @property
    def met(self) -> bool:
        return self.score == 1
