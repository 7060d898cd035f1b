"""The controls that steer, in their clean form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from softmask.syntax.trees import Span, Tree
from softmask.text.label_judge import LabelJudge

Fields = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Goal:
    """What a sentence is steered towards. Unlike its length and its given words, these can be missed.

    `content` maps a field to its value. `fields` lists all the values that the model knows. A field in
    `labels` describes the whole text, as a sentiment does, and comes with its judge.
    """

    content: Mapping[str, str] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    tree: Tree | None = None
    spans: tuple[Span, ...] = ()
    fields: Fields = field(default_factory=dict, repr=False)
    labels: Mapping[str, LabelJudge] = field(default_factory=dict, repr=False, compare=False)

    def __bool__(self) -> bool:
        return bool(self.content or self.tags or self.tree or self.spans)

    @property
    def spoken(self) -> list[str]:
        """The values that should stand in the text."""
        return [value for field, value in self.content.items() if field not in self.labels]

    @property
    def steered(self) -> list[str]:
        """The controls that need steering. Spans within a tree come with it."""
        return [control for control in self.controls if control != "span" or not self.tree]

    @property
    def controls(self) -> dict[str, object]:
        """The same goal as keywords of `generate`, or as a batch line."""
        typed = {
            "content": [f"{field}={value}" for field, value in self.content.items()],
            "pos": " ".join(self.tags),
            "tree": str(self.tree or ""),
            "span": [str(span) for span in self.spans],
        }
        return {name: value for name, value in typed.items() if value}
