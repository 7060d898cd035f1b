"""Semantic content: fields of a record, and the value that the sentence should give for each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from softmask.base.errors import InputError, as_meant
from softmask.controls.control import Outline, typed
from softmask.controls.goal import Fields
from softmask.text.mentions import words_of
from softmask.text.records import read_pairs

_EXAMPLE = "food=Japanese"
_FIELD_NAMES = {
    "rating": "customer rating",
    "price": "priceRange",
    "type": "eatType",
    "cuisine": "food",
    "kid friendly": "familyFriendly",
    "child friendly": "familyFriendly",
}
_VALUE_NAMES = {"city center": "city centre", "true": "yes", "false": "no", "£20 to £25": "£20-25", "£20-£25": "£20-25"}


def _meant(name: str, value: str, fields: Fields) -> tuple[str, str]:
    field = as_meant("a field", name, fields, _FIELD_NAMES)
    without_article = {known.removeprefix("The "): known for known in fields[field]}
    return field, as_meant(
        f"a value of {field} that the model knows", value, fields[field], _VALUE_NAMES | without_article
    )


@dataclass(frozen=True)
class Content:
    """Typed as text, listed as texts, or mapped from field to value."""

    name: ClassVar[str] = "content"
    pairs: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, value: object) -> Self:
        if isinstance(value, Mapping):
            value = [f"{field}={wanted}" for field, wanted in value.items()]
        texts = value if isinstance(value, list | tuple) else [value]
        pairs = [pair for text in texts for pair in read_pairs(typed("The content", text, _EXAMPLE))]
        if texts and not pairs:
            raise InputError(f"The content is empty. Write it as {_EXAMPLE}")
        return cls(tuple(pairs))

    def shape(self, outline: Outline) -> None:
        if self.pairs and not outline.goal.fields:
            raise InputError(
                "This model knows no content fields. `softmask train --classifiers` learns them from a corpus's label "
                "columns or records."
            )
        record: dict[str, str] = {}
        for field, value in (_meant(*pair, outline.goal.fields) for pair in self.pairs):
            if record.setdefault(field, value) != value:
                raise InputError(f"The content gives {field} two values, {record[field]} and {value}. Keep one.")
        if "near" in record and record["near"] == record.get("name"):
            raise InputError(f"{record['near']} can't be near itself. Choose another name or another landmark.")
        in_order = {field: record[field] for field in outline.goal.fields if field in record}
        outline.goal = replace(outline.goal, content=in_order)
        outline.need_length(sum(len(words_of(value)) for value in outline.goal.spoken), self.name)
