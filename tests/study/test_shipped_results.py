"""The published results belong to what ships, and the shipped baselines keep their promises."""

import runpy
from pathlib import Path

import pytest
import torch

import softmask
from softmask.baselines.teacher import ADAPTER, SHIPPED, find_teacher
from softmask.runtime.folders.common import find_model
from softmask.runtime.loading import load_system
from softmask.study.record_to_text import bleu, references_in
from softmask.study.results_file import checksum_of
from softmask.study.row_stages import samples_for
from softmask.support.files import sha256_of

ROOT = Path(__file__).parents[2]
RESULTS = softmask.published_results()["evaluations"]


@pytest.mark.parametrize("name", softmask.shipped_models("small") + softmask.shipped_models("baseline"))
def test_a_shipped_model_has_the_weights_that_were_scored(name):
    assert RESULTS[name]["model"]["checksum"] == checksum_of(find_model(name))
    record = softmask.load(name).training
    assert f"--steps {record['step']} --seed {record['seed']}" in record["command"]


def redrawn(name):
    """Whether each example of some of a system's published rows is still what it writes."""
    system, rows = load_system(find_model(name), torch.device("cpu")), RESULTS[name]["rows"]
    rows = [
        row for row in rows if row["setting"]["task"] in ("length", "content") and row["setting"]["candidates"] == 1
    ]
    for row in {row["setting"]["task"]: row for row in reversed(rows)}.values():
        examples = row["examples"][:4]
        samples = samples_for(system, row["setting"] | {"samples": 1}, [one["target"] for one in examples])
        yield from (sample.text == one["text"] for sample, one in zip(samples, examples, strict=True))


@pytest.mark.parametrize("name", softmask.shipped_models("small") + softmask.shipped_models("baseline"))
def test_the_published_results_are_not_stale(name):
    """Another CPU rounds differently, which now and then changes one sample."""
    same = list(redrawn(name))
    assert sum(same) >= max(3, len(same) - 1), (
        f"The published results of {name} are stale: it no longer writes their samples. Score it again with "
        "scripts/study.py, as in docs/results.md."
    )


def test_a_change_to_the_sampler_shows_as_stale(monkeypatch):
    monkeypatch.setattr("softmask.diffusion.corrections.take_turns", lambda held, proposed, *_: proposed)
    assert list(redrawn("soft-mask")).count(False) > 1


def test_every_perplexity_is_the_shipped_teachers():
    settings = (row["setting"] for results in RESULTS.values() for row in results["rows"] if "variety" in row)
    assert {setting["teacher"] for setting in settings} == {sha256_of(find_teacher(SHIPPED) / ADAPTER)}


def test_every_variant_of_the_study_is_published_with_one_budget():
    study = runpy.run_path(str(ROOT / "scripts" / "study.py"))
    for name in study["ROWS"]:
        model = RESULTS[name]["model"]
        assert (model["training"]["step"], model["steering"]["step"]) == (study["STEPS"], study["STEPS"])
        assert f"--preset standard --batch-tokens {study['BATCH']} " in model["training"]["command"]


def test_the_results_page_is_up_to_date():
    script = runpy.run_path(str(ROOT / "scripts" / "write_results.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"]()


def test_tgens_outputs_get_their_published_bleu(e2e, tmp_path):
    outputs = e2e.parent / "reference" / "tgen-test-outputs.tsv"
    if not outputs.is_file():
        pytest.skip(f"TGen's outputs from the E2E challenge are not at {outputs}")
    (row,) = softmask.evaluate(outputs=outputs, out=tmp_path / "tgen.json", e2e=e2e, split="test")["rows"]
    assert row["bleu"] == 65.93
    assert row["fields"] == RESULTS["tgen"]["rows"][0]["fields"]


def test_the_lstm_writes_dev_records_well(e2e, device):
    references = dict(list(references_in(e2e, "dev").items())[::8])
    found = softmask.load("lstm-seq2seq", device).generate_batch(
        [{"content": one} for one in references], search="beam"
    )
    assert bleu([sample.text for _, sample in found], list(references.values()))["bleu"] >= 64


@pytest.mark.parametrize("name", [name for name in softmask.shipped_models("baseline") if name != "pplm"])
def test_one_field_is_enough(name, device):
    model = softmask.load(name, device)
    steered, free = (
        sum("Italian" in sample.tokens for sample in model.generate(16, seed=0, content="food=Italian", steering=mode))
        for mode in ("paper", "none")
    )
    assert free <= 5 < 10 <= steered


def test_fudge_meets_a_span(device):
    options = {"seed": 0, "span": "4,6,NP", "compare": True, "judge": softmask.Analyser()}
    samples = softmask.load("fudge", device).generate(10, **options)
    steered, free = (sum(one.verdicts[0].met for one in some) for some in (samples, [s.unsteered for s in samples]))
    assert steered >= free + 4
