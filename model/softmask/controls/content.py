"""The control `content` names fields of a record, and the value that the sentence should give for each."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from softmask.controls.control import Control, Outline, Written, typed
from softmask.controls.goal import Fields
from softmask.controls.verdict import Verdict
from softmask.support.errors import InputError, as_meant
from softmask.text.mentions import MentionFinder, words_of
from softmask.text.records import read_pairs

_EXAMPLE = "food=Japanese"
_MATCHER = "whole-word matching, with rules for roles and contradictions"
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
    """Return the field and the value that the user meant, as the model spells them."""
    field = as_meant("a field", name, fields, _FIELD_NAMES)
    without_article = {known.removeprefix("The "): known for known in fields[field]}
    aliases = _VALUE_NAMES | without_article
    return field, as_meant(f"a value of {field} that the model knows", value, fields[field], aliases)


def _apply(value: object, outline: Outline) -> object:
    """Add the content to the outline's goal. It may be a text, a list of texts, or a mapping from field to value."""
    if isinstance(value, Mapping):
        value = [f"{field}={wanted}" for field, wanted in value.items()]
    texts = value if isinstance(value, list | tuple) else [value]
    fields = outline.goal.fields
    pairs = [pair for text in texts for pair in read_pairs(typed("The content", text, _EXAMPLE))]
    if texts and not pairs:
        raise InputError(f"The content is empty. Write it as {_EXAMPLE}")
    if pairs and not fields:
        raise InputError(
            "This model knows no content fields. `softmask train --classifiers` learns them from a corpus's label "
            "columns or records."
        )
    record: dict[str, str] = {}
    for field, wanted in (_meant(*pair, fields) for pair in pairs):
        if record.setdefault(field, wanted) != wanted:
            raise InputError(f"The content gives {field} two values, {record[field]} and {wanted}. Keep one.")
    if "near" in record and record["near"] == record.get("name"):
        raise InputError(f"{record['near']} can't be near itself. Choose another name or another landmark.")
    outline.goal = replace(outline.goal, content={field: record[field] for field in fields if field in record})
    outline.need_length(sum(len(words_of(wanted)) for wanted in outline.goal.spoken), "content")
    return outline.goal.controls.get("content")


def _judge(clean: object, written: Written) -> Iterator[Verdict]:
    """Judge each wanted value: a label by its own judge, and any other by whether the text mentions it."""
    tokens = written.tokens
    goal = written.goal
    if not goal.fields:
        raise InputError("A saved sample's content can't be judged without its model. Its `verdicts` were saved.")
    for field, value in goal.content.items():
        if reader := goal.labels.get(field):
            found = reader.read(tokens)
            telling = tuple(reader.telling(tokens, value))
            name = f"naive Bayes on the corpus's words, which gets {reader.accuracy:.0%} of its held-out texts right"
            yield Verdict("content", f"{field}={value}", name, float(found == value), f"It reads as {found}.", telling)
        else:
            positions, fault, untold = MentionFinder(tokens, goal.fields).mention(field, value)
            finding = fault or "It is mentioned in its role, and nothing contradicts it."
            score = float(not fault)
            marked = tuple(positions)
            yield Verdict("content", f"{field}={value}", _MATCHER, score, finding, marked, untold=untold)


CONTROL = Control("Content", "content", "a value in its role", _EXAMPLE, _apply, _judge, steered=True, repeatable=True)
