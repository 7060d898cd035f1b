"""Whether a sample met its controls. No judge here has any part in steering or in choosing among candidates."""

from softmask.base.errors import InputError
from softmask.controls.content import Content
from softmask.controls.pos import judge_tags
from softmask.controls.span import judge_span
from softmask.controls.tree import judge_tree
from softmask.controls.verdict import Verdict
from softmask.samples.sample import Sample
from softmask.syntax.analyser import Analyser
from softmask.text.mentions import Reading

_CONTENT_JUDGE = "whole-word matching, with rules for roles and contradictions"


def _judge_mention(sample: Sample, field: str, value: str) -> Verdict:
    positions, fault = Reading(sample.tokens, sample.goal.fields).mention(field, value)
    finding = fault or "It is mentioned in its role, and nothing contradicts it."
    return Verdict(Content.name, f"{field}={value}", _CONTENT_JUDGE, float(not fault), finding, tuple(positions))


def _judge_label(sample: Sample, field: str, value: str) -> Verdict:
    reader = sample.goal.labels[field]
    found, telling = reader.read(sample.tokens), tuple(reader.telling(sample.tokens, value))
    name = f"naive Bayes on the corpus's words, which gets {reader.accuracy:.0%} of its held-out texts right"
    return Verdict(Content.name, f"{field}={value}", name, float(found == value), f"It reads as {found}.", telling)


def judge(sample: Sample, analyser: Analyser | None = None) -> list[Verdict]:
    """A verdict for each value, the tags, the tree and each span. Length and given words always hold."""
    goal, analyser = sample.goal, analyser or Analyser()
    if goal.content and not goal.fields:
        raise InputError("A saved sample's content can't be judged without its model. Its `verdicts` were saved.")
    verdicts = [
        _judge_label(sample, field, value) if field in goal.labels else _judge_mention(sample, field, value)
        for field, value in goal.content.items()
    ]
    if goal.tags:
        verdicts.append(judge_tags(goal.tags, analyser.tags([sample.tokens])[0], analyser.tagger_name))
    if goal.tree or goal.spans:
        found = analyser.trees([sample.tokens])[0]
        verdicts += [judge_tree(goal.tree, found, analyser.parser_name)] if goal.tree else []
        verdicts += [judge_span(span, found, analyser.parser_name) for span in goal.spans]
    return verdicts
