"""Several processes, mixed precision, the paper's preset and the time budget."""

import socket
import subprocess
import sys
from dataclasses import replace
from itertools import count

import pytest
import torch

import softmask
from softmask.core.transformer import Transformer
from softmask.runtime.folders.diffusion import read_model
from softmask.training import denoiser_run, recipe
from softmask.training.checkpoint import read_checkpoint
from softmask.training.data import prepare
from softmask.training.distributed import ONE_PROCESS
from softmask.training.time_budget import Costs
from softmask.training.trainer import Trainer


def flat(folder):
    return torch.nn.utils.parameters_to_vector(read_model(folder).diffusion.parameters())


def test_two_processes_resume_a_run_to_the_result_of_one(toy_corpus, tmp_path):
    """The one long text is a batch of its own, which leaves the second process without a row."""
    file = tmp_path / "toy.csv"
    file.write_text(toy_corpus[0].read_text() + "\n,this old red old cat sees itself .")

    def stop(progress):
        if progress.step == 25:
            raise KeyboardInterrupt

    options = {"steps": 40, "twin": True, "device": "cpu"}
    alone = softmask.train(file, tmp_path / "alone", **options)
    with pytest.raises(KeyboardInterrupt):
        softmask.train(file, tmp_path / "group", on_progress=stop, **options)
    halfway = flat(tmp_path / "group")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    train = ["-m", "softmask_app", "train", file, "--out", tmp_path / "group", "--twin", "--resume", "--device", "cpu"]
    result = subprocess.run([sys.executable, *torchrun, *train], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Open it with") == result.stderr.count("Vocabulary") == 1
    assert softmask.load(tmp_path / "group").twin.training["device"]["processes"] == 2
    # Rounding differs, and grows. Half a batch, or other noise, would be about as far off as the run has moved.
    moved = (flat(alone) - halfway).norm()
    assert (flat(tmp_path / "group") - flat(alone)).norm() < 0.05 * moved
    assert (flat(tmp_path / "group" / "twin") - flat(alone / "twin")).norm() < 0.3 * moved


def run_of(corpus, chosen, device):
    data = prepare(softmask.read_corpus(corpus), None, chosen, None, None, 0)
    return denoiser_run.DenoiserRun(data, chosen, 0, torch.device(device), ONE_PROCESS)


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
def test_mixed_precision_learns_with_float32_weights(toy_corpus, device, precision, monkeypatch):
    """Forced on, so that a GPU's path runs on the CPU too."""
    monkeypatch.setattr(denoiser_run, "mixed_precision", lambda device: precision)
    run, seen = run_of(toy_corpus[0], replace(recipe.PRESETS["small"], batch_tokens=100), device), set()
    diffusion, before = run.model.diffusion, run.dev_loss()
    diffusion.denoiser.blocks[0].feed_in.register_forward_hook(lambda layer, inputs, output: seen.add(output.dtype))
    run.trainer.run(30)
    assert (seen, diffusion.denoiser.features.dtype) == ({precision}, torch.float32)
    assert run.dev_loss() < before / 2


def test_the_papers_preset_has_its_figures():
    paper = recipe.PRESETS["paper"]
    with torch.device("meta"):
        network = Transformer(torch.zeros(1161), paper.architecture)
    assert sum(weights.numel() for weights in network.parameters()) == pytest.approx(80e6, rel=0.02)
    assert [paper.rates.factor(step, paper.steps) for step in (499, 999, 10_500)] == pytest.approx([0.5, 1, 0.5])


def test_the_papers_recipe_trains_with_dropout_and_resumes_exactly(toy_corpus, tmp_path, monkeypatch):
    paper = recipe.PRESETS["paper"]
    narrow = replace(paper, architecture=replace(paper.architecture, width=48, hidden=48, layers=1), steps=27)
    monkeypatch.setitem(recipe.PRESETS, "paper", narrow)
    run = run_of(toy_corpus[0], narrow, "cpu")
    assert [type(optimizer) for optimizer in run.trainer.optimizers] == [torch.optim.AdamW]
    assert 16 < max(map(len, run.trainer.batches.epoch(0))) <= 32

    def stop(progress):
        if progress.step == 26:
            raise KeyboardInterrupt

    options = {"preset": "paper", "device": "cpu"}
    with pytest.raises(KeyboardInterrupt):
        softmask.train(toy_corpus[0], tmp_path / "broken", on_progress=stop, **options)
    assert "--loss two-term --preset paper --steps 27" in read_checkpoint(tmp_path / "broken").record["command"]
    resumed = softmask.train(toy_corpus[0], tmp_path / "broken", resume=True, **options)
    assert flat(resumed).equal(flat(softmask.train(toy_corpus[0], tmp_path / "whole", **options)))


def test_few_labelled_texts_of_many_lengths_make_cheaper_steps():
    costs = Costs(0, 0, 0, 0, steerings=1, steering_step=(0, 1))
    alike, various = (replace(costs, lengths=lengths).seconds(20) for lengths in ((12,) * 100, (11, 13) * 50))
    assert alike == pytest.approx(2 * various)
    assert various > 0


def test_the_minutes_hold_on_a_machine_that_slows_down(toy_file, tmp_path, monkeypatch):
    """On a clock that only steps advance: each takes 0.4 seconds at first, and 0.55 once the trial is over.

    Without a correction, the run would take about a quarter too long.
    """
    now, taken, step = [0.0], count(), Trainer.step

    def ticking(trainer, *arguments):
        now[0] += 0.4 if next(taken) < 10 else 0.55
        return step(trainer, *arguments)

    monkeypatch.setattr("softmask.training.stages._LONGEST_TRIAL", 10)
    monkeypatch.setattr("time.perf_counter", lambda: now[0])
    monkeypatch.setattr(Trainer, "step", ticking)
    messages, options = [], {"batch_tokens": 64, "device": "cpu"}
    timed = softmask.train(toy_file, tmp_path / "timed", minutes=1.5, **options, on_progress=messages.append)
    assert now[0] == pytest.approx(90, rel=0.1)
    assert any("To keep to the time" in (progress.message or "") for progress in messages)
    steps = softmask.load(timed).training["steps"]
    assert flat(timed).equal(flat(softmask.train(toy_file, tmp_path / "counted", steps=steps, **options)))
