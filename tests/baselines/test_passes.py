"""Every pass of a left-to-right network or a judge is counted, and can be stopped."""

from contextlib import contextmanager
from functools import cache

import pytest
import torch

import softmask
from softmask.baselines.networks import Writer
from softmask.diffusion.proofreader import Proofreader, ProofreaderShape
from softmask.runtime.folders.common import find_model
from softmask.runtime.loading import load_system
from softmask.support.passes import watched_by
from softmask.text.statistics import CorpusStatistics
from softmask.text.vocabulary import Vocabulary

FOOD = {"content": "food=Indian"}
SHORT = {"seed": 0, "steps": 6}


class Stop(Exception):
    pass


def stop(_):
    raise Stop


@contextmanager
def counted():
    passes = []
    with watched_by(passes.append):
        yield passes


@cache
def system_named(name):
    return load_system(find_model(name), torch.device("cpu"))


def run(name, controls, **settings):
    """Return the estimated tokens, the estimated seconds, and the tokens of each pass."""
    system = system_named(name)
    outline, request = system.outline(controls), system.request(**settings)
    with counted() as passes:
        list(system.run([outline], request))
    return system.tokens_read(outline, request), system.cost(outline, request), passes


@pytest.mark.parametrize(
    ("name", "controls", "settings"),
    [
        ("lstm-seq2seq", FOOD, {"n": 8}),
        ("csm-rnn", FOOD, {"search": "beam"}),
        ("ngram-additive", FOOD, {"candidates": 4, "compare": True}),
        ("fudge", {}, {"n": 3}),
        ("fudge", {"length": 8}, {"n": 2}),
        ("fudge", {"length": 4}, {"steering": "none", "n": 2}),
        ("fudge", {"pos": "DET NOUN VERB"}, {"search": "beam", "compare": True}),
        ("pplm", FOOD, {"steps": 6, "compare": True}),
        ("pplm", FOOD, {"steps": 6, "steering": "none"}),
    ],
)
def test_an_estimate_is_within_a_small_factor_of_the_counted_work(name, controls, settings):
    estimate, _, passes = run(name, controls, seed=0, **settings)
    assert 1 / 2 < estimate / sum(passes) < 2


def test_steering_costs_what_its_passes_add():
    _, plain_seconds, plain = run("pplm", {}, **SHORT)
    _, steered_seconds, steered = run("pplm", FOOD, **SHORT)
    assert steered_seconds / plain_seconds == pytest.approx(sum(steered) / sum(plain), rel=0.3)
    fudge = softmask.load("fudge")
    assert fudge.cost(8, **FOOD) > 3 * fudge.cost(8)


@pytest.mark.parametrize("name", ["lstm-seq2seq", "fudge", "pplm"])
def test_no_word_is_read_without_a_report_before_it(name):
    """The hook is on the layer that every pass ends in. So it also sees a pass that nobody reported."""
    system = system_named(name)
    writer = next(module for module in system.network.modules() if isinstance(module, Writer))
    layers = [getattr(writer, "norm", writer.exit), *([system.network.guide.reader] if name == "fudge" else [])]
    events = []
    hooks = [layer.register_forward_hook(lambda *_: events.append("pass")) for layer in layers]
    with watched_by(lambda tokens: events.append("report")):
        list(system.run([system.outline(FOOD)], system.request(**SHORT)))
    for hook in hooks:
        hook.remove()
    assert events.count("pass") > 5
    assert "pass pass" not in " ".join(["pass", *events])


def test_a_request_stops_between_two_passes_of_one_word():
    reports = []

    def stop_at_the_fifth(progress):
        reports.append(progress)
        if len(reports) == 5:
            raise Stop

    with pytest.raises(Stop):
        softmask.load("pplm").generate(2, on_progress=stop_at_the_fifth, **FOOD, **SHORT)
    assert [(report.step, report.tokens) for report in reports] == [(0, 2), (0, 4), (2, 4), (2, 6), (2, 8)]


def test_the_proofreader_reads_many_texts_in_several_passes():
    statistics = CorpusStatistics.count([["a", "b"]])
    proofreader = Proofreader(Vocabulary(["a", "b"]), statistics, ProofreaderShape(4, 4))
    with counted() as passes:
        scores = proofreader.roughness([[0, 1, 1]] * 199 + [[1, 0, 0]])
    assert passes == [128 * 3, 72 * 3]
    assert scores[-2:] == pytest.approx(proofreader.roughness([[0, 1, 1], [1, 0, 0]]))


def test_the_parser_reads_long_sentences_in_small_passes():
    texts = [["dogs"] * 40] * 20 + [["It", "works"]]
    with counted() as passes:
        trees = softmask.Analyser().trees(texts)
    assert passes == [2 + 18 * 40, 2 * 40]
    assert [tree.length for tree in trees] == [*map(len, texts)]
    with watched_by(stop), pytest.raises(Stop):
        softmask.Analyser().tags(texts)


def test_the_outside_judges_report_their_passes(judges):
    with counted() as passes:
        judges.tags([["It", "works"]] * 65)
        judges.trees([["It", "works", "."]] * 2)
    assert passes == [128, 2, 3, 3]


def test_gpt2_reads_each_piece_once_and_can_be_stopped(distilgpt2):
    reports = []
    softmask.complete_with_gpt2("the dog and " * 30 + "...", on_progress=reports.append)
    counts = [report.tokens for report in reports]
    assert counts == [64, *range(91, 90 + len(counts))]
    with pytest.raises(Stop):
        softmask.complete_with_gpt2("It is ...", on_progress=stop)
