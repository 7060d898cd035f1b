"""Scoring any samples, comparing at equal variety, and the study that does both."""

import math

import numpy as np
import pytest

import softmask
from softmask import InputError
from softmask.runtime.folders.common import find_model
from softmask.study.equal_variety import Point, loss_at, point_of, ratio_and_interval, relative
from softmask.study.results_file import checksum_of
from softmask_app.findings import orders
from softmask_app.findings.claims import FAILED, HELD, UNTOLD


def test_texts_are_scored_too_but_have_no_settling(english):
    """It asks for english so as to share a process, and GPT-2, with the notebook."""
    good, bad = softmask.score(["The cat sat.", "The cat saw a cat."]), softmask.score(["Sat cat the.", "A saw cat."])
    assert (good.samples, good.words, good.pairs, good.repeats, good.settling) == (2, 6 / 10, 7 / 8, 0.5, None)
    assert good.perplexity_interval[0] < good.perplexity < good.perplexity_interval[1] < bad.perplexity


@pytest.mark.parametrize("samples", [[], "One text.", None, [7], [""]])
def test_what_is_no_list_of_samples_is_refused(samples):
    with pytest.raises(InputError, match=r"one or more samples|is empty"):
        softmask.score(samples)


def test_a_point_leaves_out_each_text_in_turn():
    point = point_of([["a", "b"], ["A", "c"]], [(6, 2), (2, 2)])
    assert np.array(point).tolist() == [[2, 1, 3], [0.75, 1, 1]]
    assert np.array(relative(point, [point, point])).tolist() == [[0, 0, 0], [1, 1, 1]]


def test_a_curve_is_read_between_its_temperatures_and_never_beyond():
    curve = [Point(np.array([loss]), np.array([variety])) for loss, variety in ((0, 0.5), (1, 0.8), (3, 1))]
    assert loss_at(curve, 0.9) == pytest.approx([2])
    assert loss_at(curve, 0.4) is loss_at(curve, 1.1) is None


def test_the_jackknife_of_a_mean_is_students_interval():
    values = np.array([1.0, 2, 4, 5, 8])
    margin = 2.776 * values.std(ddof=1) / math.sqrt(5)
    found = ratio_and_interval(np.array([4, *((20 - values) / 4)]))
    assert np.log(found) == pytest.approx([4, 4 - margin, 4 + margin], abs=0.01)


@pytest.mark.parametrize(
    ("ratio", "verdict"), [([0.7, 0.5, 0.99], HELD), ([0.7, 0.5, 1], UNTOLD), ([2, 1.01, 4], FAILED)]
)
def test_a_verdict_follows_the_interval(monkeypatch, ratio, verdict):
    monkeypatch.setitem(orders.study()["ratios"]["soft importance"], "soft random", {"steps": [4], "ratio": ratio})
    assert orders.order_verdicts().rows[0][:2] == ["Easy first beats a random order", verdict]


def test_the_study_is_of_the_shipped_english_and_no_order_writes_rubbish():
    assert orders.study()["checksum"] == checksum_of(find_model("english"))
    assert [one["perplexity"][0] < 2.5 for one in orders.study()["defaults"].values()] == [True] * 4
