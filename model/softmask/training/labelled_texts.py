"""Steering learns from labelled texts, each with the tags, the tree and the content that are true of it."""

from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from softmask.controls.goal import Fields, Goal
from softmask.text.corpus.reader import Corpus
from softmask.text.label_judge import LabelJudge
from softmask.text.mentions import MentionFinder
from softmask.text.vocabulary import Vocabulary
from softmask.training.labelling import Labels, labelling_order

# A field whose value stands in fewer of its texts than this is a label. E2E's least is priceRange, at about half.
_SPOKEN = 0.4
# That share is measured on this many texts, and a label's judge learns from this many.
_TEXTS_TO_TELL = 500
_TEXTS_FOR_A_JUDGE = 20_000


class Example(NamedTuple):
    """A labelled text, with everything that is true of it in the form of a goal."""

    tokens: list[str]
    truth: Goal


def label_judges(corpus: Corpus, vocabulary: Vocabulary) -> dict[str, LabelJudge]:
    """Return a judge for each field that describes its texts, as a sentiment does, and isn't mentioned in them."""
    fields = corpus.fields
    judges = {}
    numbers = labelling_order(corpus)[:_TEXTS_FOR_A_JUDGE] if fields else []
    records = [(corpus.texts[number], corpus.record(number)) for number in numbers]
    for field, values in fields.items():
        texts = [(tokens, record[field]) for tokens, record in records if field in record]
        mentioned = [
            bool(MentionFinder(tokens, fields).mention(field, value).positions)
            for tokens, value in texts[:_TEXTS_TO_TELL]
        ]
        if mentioned and fmean(mentioned) < _SPOKEN:
            judges[field] = LabelJudge.fit(values, vocabulary, texts)
    return judges


def given_content(tokens: list[str], record: Mapping[str, str], spoken: Fields) -> dict[str, str]:
    """Return the part of a text's `record` that is true of it: its labels, and the values that it mentions.

    Writers often leave out a value, or put it in other words.
    """
    finder = MentionFinder(tokens, spoken)
    return {
        name: value for name, value in record.items() if name not in spoken or not finder.mention(name, value).fault
    }


def examples_of(labels: Labels, corpus: Corpus, spoken: Fields) -> list[Example]:
    """Return an example for each labelled text. `spoken` has the fields whose values a text may mention."""
    examples = []
    for number, text in labels.texts.items():
        content = given_content(text.tokens, corpus.record(number), spoken)
        examples.append(Example(text.tokens, Goal(content, tuple(text.tags), text.tree)))
    return examples
