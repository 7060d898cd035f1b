"""A goal gathers the controls that steer, in their clean form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from softmask.syntax.trees import Span, Tree
from softmask.text.label_judge import LabelJudge

Fields = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Goal:
    """What a sentence is steered towards. Unlike its length and its given words, a goal can be missed."""

    content: Mapping[str, str] = field(default_factory=dict)  # The wanted value of some fields.
    tags: tuple[str, ...] = ()  # The wanted part of speech of each token.
    tree: Tree | None = None
    spans: tuple[Span, ...] = ()
    fields: Fields = field(default_factory=dict, repr=False)  # All the values that the model knows.
    # The judge of each field that describes the whole text, as a sentiment does.
    labels: Mapping[str, LabelJudge] = field(default_factory=dict, repr=False, compare=False)

    def __bool__(self) -> bool:
        return bool(self.content or self.tags or self.tree or self.spans)

    @property
    def spoken(self) -> list[str]:
        """The wanted values that the text should mention. A label is not among them."""
        return [value for field, value in self.content.items() if field not in self.labels]

    @property
    def steered(self) -> list[str]:
        """The names of the controls that need steering. Spans within a tree need none of their own."""
        return [control for control in self.controls if control != "span" or not self.tree]

    @property
    def controls(self) -> dict[str, object]:
        """The goal in the form of keywords of `generate`, which is also that of a batch line."""
        typed = {
            "content": [f"{field}={value}" for field, value in self.content.items()],
            "pos": " ".join(self.tags),
            "tree": str(self.tree or ""),
            "span": [str(span) for span in self.spans],
        }
        return {name: value for name, value in typed.items() if value}
