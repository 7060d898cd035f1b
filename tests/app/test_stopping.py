"""The work of every tab stops when nobody waits for it, and that of How it works is held to the limit on cost."""

import threading
from contextvars import copy_context
from functools import partial

import gradio as gr
import pytest

import softmask
from softmask import InputError
from softmask_app import limits, worker
from softmask_app.results import generate, work_on
from softmask_app.tabs.evidence import EvidencePanel
from softmask_app.tabs.left_to_right import LeftToRightTab
from softmask_app.tabs.models import Models
from softmask_app.tabs.noise import NoiseTab
from softmask_app.tabs.race import RacePanel
from softmask_app.tabs.walkthrough import WalkthroughTab

GAPS = "The Mill ... near the river, and ... food."
TEXT = "Zizzi is a cheap pub near the river. " * 7


@pytest.fixture(scope="module")
def tab(model):
    with gr.Blocks(analytics_enabled=False), gr.Tab() as place:
        return WalkthroughTab(place, Models({"soft-mask": model}, gr.Radio(value="soft-mask"), False), "")


def test_a_text_that_costs_too_much_is_refused(tab, model, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", model.cost(rewrite=TEXT, candidates=1))
    assert tab.walk_through("Zizzi is cheap.", "soft-mask", 0)
    with pytest.raises(InputError, match="Follow a shorter text"):
        tab.walk_through(TEXT, "soft-mask", 0)


@pytest.mark.parametrize("text", [None, " \n"])
def test_an_empty_box_asks_for_a_sentence(tab, text):
    with pytest.raises(InputError, match="Type a sentence to follow"):
        tab.walk_through(text, "soft-mask", 0)


def test_it_stops_before_its_last_part_begins(tab, model, monkeypatch):
    monkeypatch.setattr(model, "generate", lambda **keywords: pytest.fail("It went on to the rewrite."))
    request = copy_context()
    request.run(worker.visitor.set, worker.Visitor(wanted=lambda: False))
    with pytest.raises(worker.Stopped):
        request.run(tab.walk_through, TEXT, "soft-mask", 0)


@pytest.fixture(scope="module")
def requests(model, device, tab):
    """A request of each tab, by name."""
    with gr.Blocks(analytics_enabled=False), gr.Tab() as place:
        twins = {"soft-mask": model, "gaussian": softmask.load("gaussian", device)}
        models = Models(twins, gr.Radio(value="soft-mask"), False)
        noise = NoiseTab(place, models, "")
        return {
            "generate": partial(generate, model, complete=GAPS),
            "how": partial(tab.walk_through, TEXT, "soft-mask", 0),
            "left to right": partial(LeftToRightTab(place, models).ask_both, GAPS, 0, "soft-mask"),
            "forward": partial(noise.corrupt, TEXT, 0, "soft-mask"),
            "reverse": partial(noise.generate_both, 20, 0, "soft-mask"),
            "race": partial(RacePanel(place, models).race, GAPS, "", 0, 0, "soft-mask", "hard-confidence", "gaussian"),
            "evidence": partial(EvidencePanel(place, models).measure_anew, "soft-mask"),
        }


def reports_until_stopped(work, allowed):
    """Press Stop after the `allowed` number of reports from the worker, and return how many there were in all."""
    reports = []

    def wanted():
        if threading.current_thread() is not threading.main_thread():
            reports.append(None)
        return len(reports) <= allowed

    request = copy_context()
    request.run(worker.visitor.set, worker.Visitor(wanted=wanted))
    with pytest.raises(worker.Stopped):
        request.run(work)
    return len(reports)


@pytest.mark.parametrize("name", ["generate", "how", "left to right", "forward", "reverse", "race", "evidence"])
def test_every_tab_stops_at_the_next_report(requests, name):
    assert reports_until_stopped(requests[name], allowed=1) == 2


def test_gpt2_stops_between_two_of_its_words(distilgpt2):
    work = partial(work_on, "She opened the ...", softmask.complete_with_gpt2, 1)
    assert reports_until_stopped(work, allowed=2) == 3
