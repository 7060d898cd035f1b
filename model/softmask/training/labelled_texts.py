"""What steering learns from: labelled texts, each with the content that is true of it."""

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
_TEXTS_TO_TELL, _TEXTS_FOR_A_JUDGE = 500, 20_000


class Example(NamedTuple):
    """A text, and everything that is true of it as a goal."""

    tokens: list[str]
    truth: Goal


def label_judges(corpus: Corpus, vocabulary: Vocabulary) -> dict[str, LabelJudge]:
    """A judge for each field that describes its texts, as a sentiment does, and isn't mentioned in them."""
    fields, judges = corpus.fields, {}
    numbers = labelling_order(corpus)[:_TEXTS_FOR_A_JUDGE] if fields else []
    records = [(corpus.texts[number], corpus.record(number)) for number in numbers]
    for field, values in fields.items():
        texts = [(tokens, record[field]) for tokens, record in records if field in record]
        said = [
            MentionFinder(tokens, fields).mention(field, value).positions for tokens, value in texts[:_TEXTS_TO_TELL]
        ]
        if fmean([*map(bool, said)] or [1]) < _SPOKEN:
            judges[field] = LabelJudge.fit(values, vocabulary, texts)
    return judges


def given_content(tokens: list[str], record: Mapping[str, str], spoken: Fields) -> dict[str, str]:
    """Writers often leave out a value or put it in other words, so a text has only those that it does mention."""
    reading = MentionFinder(tokens, spoken)
    return {
        name: value for name, value in record.items() if name not in spoken or not reading.mention(name, value).fault
    }


def examples_of(labels: Labels, corpus: Corpus, spoken: Fields) -> list[Example]:
    return [
        Example(text.tokens, Goal(given_content(text.tokens, corpus.record(n), spoken), tuple(text.tags), text.tree))
        for n, text in labels.texts.items()
    ]
