"""A server loads a model when it is first needed, and only those that its starter chose."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import gradio as gr
import pytest

import softmask
from softmask import InputError
from softmask_app.catalogue import DeferredModel, catalogue_of
from softmask_app.tabs.models import Models
from softmask_app.tabs.race import RacePanel
from softmask_app.worker import on_worker


def check_description(model):
    described = asdict(softmask.describe(model.name))
    assert described == {attribute: getattr(model, attribute) for attribute in described}


def test_a_description_agrees_with_the_loaded_model(model):
    check_description(model)


def test_a_description_agrees_with_a_model_on_a_pretrained_base(english):
    check_description(english)


def test_a_deferred_model_is_loaded_once_and_only_when_it_is_needed(model):
    loads = []
    deferred = DeferredModel(lambda: loads.append(1) or model, name="soft-mask")
    assert (deferred.name, loads) == ("soft-mask", [])
    with ThreadPoolExecutor(4) as visitors:
        assert set(visitors.map(lambda _: deferred.noise, range(4))) == {"soft-mask"}
    assert loads == [1]
    asked = {"seed": 1, "steps": 4, "candidates": 1}
    assert deferred.generate(**asked) == model.generate(**asked)


def test_work_on_the_worker_can_be_the_first_to_need_a_model(model):
    deferred = DeferredModel(lambda: model)
    assert on_worker(lambda: deferred.noise) == "soft-mask"


def test_the_first_page_needs_neither_transformers_nor_spacy():
    script = (
        "import sys, softmask_app.page as page; page.build_page(); print({'transformers', 'spacy'} & {*sys.modules})"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "set()\n"
    )


def test_a_race_loads_no_model_that_a_visitor_names(monkeypatch):
    catalogue = catalogue_of(None, "cpu")
    monkeypatch.setattr(softmask, "load", lambda *arguments: pytest.fail("It loaded a model."))
    with gr.Blocks(analytics_enabled=False), gr.Tab() as place:
        panel = RacePanel(place, Models(catalogue.offered, gr.Radio(value="soft-mask"), False, catalogue.bases))
    for label, lane, cause in (
        ("someone/model", "untrained", "Choose a model"),
        ("soft-mask", "someone/model", "listed ways"),
        ("soft-mask", "untrained", "no pretrained network"),
    ):
        with pytest.raises(InputError, match=cause):
            panel.race("", "", 0, 2, label, lane)
