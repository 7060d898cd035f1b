import errno
import json
import os
import signal
import subprocess
import sys

import pytest

import softmask
from softmask import InputError
from softmask.runtime.folders.common import CHECKPOINT
from softmask.support.tensors import write_tensors
from softmask.training.checkpoint import read_checkpoint

OPTIONS = {"steps": 60, "batch_tokens": 64, "device": "cpu"}
PAPERS_VARIANT = {"order": "importance", "entropy": "surprisal", "rounds": False, "encoder": None, "importance": None}


def tensors(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.safetensors")}


@pytest.fixture(scope="module")
def unbroken(toy_corpus, tmp_path_factory):
    return tensors(softmask.train(toy_corpus[0], tmp_path_factory.mktemp("unbroken"), **OPTIONS))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_step_that_it_arrives_in(toy_corpus, tmp_path, unbroken, number):
    def stop(progress):
        if progress.step == 31:
            signal.raise_signal(number)

    before = signal.getsignal(number)
    with pytest.raises(KeyboardInterrupt):
        softmask.train(toy_corpus[0], tmp_path, on_progress=stop, **OPTIONS)
    assert (read_checkpoint(tmp_path).record["step"], signal.getsignal(number)) == (32, before)
    assert tensors(softmask.train(toy_corpus[0], tmp_path, resume=True, batch_tokens=64, device="cpu")) == unbroken


def test_a_kill_in_the_middle_of_a_write_leaves_the_last_checkpoint(toy_corpus, tmp_path, unbroken):
    code = f"""
import os, softmask
def arm(progress):
    if progress.step == 49:
        os.fsync = lambda file: (os.ftruncate(file, 100), os._exit(9))
softmask.train({str(toy_corpus[0])!r}, {str(tmp_path)!r}, on_progress=arm, **{OPTIONS})
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert (tmp_path / "checkpoint.safetensors.partial").stat().st_size == 100
    assert softmask.load(tmp_path).training["step"] == 25
    assert tensors(softmask.train(toy_corpus[0], tmp_path, resume=True, **OPTIONS)) == unbroken
    assert not list(tmp_path.glob("*.partial"))


def test_a_full_disk_is_named_and_costs_no_checkpoint(toy_corpus, tmp_path, unbroken, monkeypatch):
    def full(file):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill(progress):
        if progress.step == 30:
            monkeypatch.setattr(os, "fsync", full)

    with pytest.raises(InputError, match="No space left"):
        softmask.train(toy_corpus[0], tmp_path, on_progress=fill, **OPTIONS)
    monkeypatch.undo()
    assert tensors(softmask.train(toy_corpus[0], tmp_path, resume=True, **OPTIONS)) == unbroken


def test_a_run_that_is_stopped_in_every_stage_ends_as_an_unbroken_one(toy_corpus, tmp_path):
    options = {"steps": 4, "twin": True, "classifiers": True, "device": "cpu"}
    stages = ["Training the proofreader", "Training with gaussian", "texts to label", "Training classifiers", "Sharpen"]

    def stop(progress):
        if stages[0] in (progress.message or ""):
            raise KeyboardInterrupt(stages.pop(0))

    for attempt in range(len(stages)):
        with pytest.raises(KeyboardInterrupt):
            softmask.train(toy_corpus[0], tmp_path / "broken", on_progress=stop, resume=attempt > 0, **options)
    broken = softmask.train(toy_corpus[0], tmp_path / "broken", resume=True, **options)
    assert tensors(broken) == tensors(softmask.train(toy_corpus[0], tmp_path / "whole", **options))


def test_a_damaged_checkpoint_is_named(toy_corpus, tmp_path):
    (tmp_path / "checkpoint.safetensors").write_bytes(b"\x08\0\0\0\0\0\0\0{}")
    with pytest.raises(InputError, match=r"checkpoint\.safetensors is damaged"):
        softmask.train(toy_corpus[0], tmp_path, resume=True)


def test_a_second_run_beside_a_live_one_is_refused_and_harms_nothing(toy_file, tmp_path):
    refusals = []

    def intrude(progress):
        if progress.step == 2:
            with pytest.raises(InputError, match="Another run is training") as refusal:
                softmask.train(toy_file, tmp_path / "model", resume=True)
            refusals.append(refusal)

    folder = softmask.train(toy_file, tmp_path / "model", steps=3, on_progress=intrude)
    assert (bool(refusals), softmask.load(folder).training["step"], [*folder.glob("*.partial")]) == (True, 3, [])


@pytest.mark.parametrize("variant", [{}, {"variant": {"order": "both"}}])
def test_an_older_checkpoint_is_read_with_the_newest_record(tmp_path, variant):
    stored = {"step": 3, "recipe": {"objective": {}, **variant}}
    write_tensors(tmp_path / CHECKPOINT, {}, {"format": "1", "record": json.dumps(stored)})
    record = read_checkpoint(tmp_path).record
    assert record == {"step": 3, "least_texts": 1, "recipe": {"objective": {}, "variant": PAPERS_VARIANT}}
