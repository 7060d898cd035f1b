"""The controls that steer, in their clean form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from softmask.syntax.trees import Span, Tree

Fields = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Goal:
    """What a sentence is steered towards. Unlike its length and its given words, these can be missed.

    `content` maps a field to its value. `fields` lists all the values that the model knows.
    """

    content: Mapping[str, str] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    tree: Tree | None = None
    spans: tuple[Span, ...] = ()
    fields: Fields = field(default_factory=dict, repr=False)

    def __bool__(self) -> bool:
        return bool(self.content or self.tags or self.tree or self.spans)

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
