"""The work of How it works is held to the limit on cost, and stops when nobody waits for it."""

from contextvars import copy_context

import gradio as gr
import pytest

from softmask import InputError
from softmask_app import limits, worker
from softmask_app.tabs.models import Models
from softmask_app.tabs.walkthrough import WalkthroughTab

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


def test_it_stops_before_its_last_part_begins(tab, model, monkeypatch):
    monkeypatch.setattr(model, "generate", lambda **keywords: pytest.fail("It went on to the rewrite."))
    request = copy_context()
    request.run(worker.visitor.set, worker.Visitor(wanted=lambda: False))
    with pytest.raises(worker.Stopped):
        request.run(tab.walk_through, TEXT, "soft-mask", 0)
