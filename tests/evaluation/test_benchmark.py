from dataclasses import replace

import pytest
import torch
import transformers

import softmask
from softmask.evaluation import benchmark


def test_works_take_turns_and_the_warm_up_is_left_out(monkeypatch):
    now, durations = [0], iter([100, 100, 1, 7, 2, 5, 9, 6])
    monkeypatch.setattr("time.perf_counter", lambda: now[0])

    def work():
        now[0] += next(durations)

    assert benchmark.medians({"a": work, "b": work}, 3, torch.device("cpu"), lambda _: None) == {"a": 2, "b": 6}


def short(model):
    model._stored = replace(model._stored, sampler=replace(model._stored.sampler, steps=3))
    return model


def test_the_figures_are_the_ratios_of_its_times(tmp_path, monkeypatch, device):
    """Against tiny rivals: no speed is asserted."""
    config = transformers.GPT2Config(vocab_size=50, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    for name, value in (("MANY", 2), ("_MATRIX", 64), ("DIFFUSION_LM", benchmark.DIFFUSION_LM | {"layers": 1})):
        monkeypatch.setattr(benchmark, name, value)
    monkeypatch.setattr(benchmark, "load", lambda *names: short(softmask.load(*names)))
    found = softmask.benchmark(rounds=1, gpt2=str(tmp_path), device=device)
    seconds = found["seconds"]
    assert found["vs_gpt2_fifty"] == seconds["gpt2_fifty"] / seconds["fifty"]
    assert found["vs_diffusion_lm"] == 200 * seconds["diffusion_lm_step"] / seconds["fifty"]
    assert list(found["control_cost"]) == ["template", "content", "pos", "tree", "span"]
    # A weight takes a multiplication and an addition a token. Attention adds a little, and the word tables count twice.
    flops = found["matmul_share"] * seconds["fifty"] * 2 * 64**3 / seconds["matmul"]
    assert flops == pytest.approx(2 * found["parameters"]["ours"] * 2 * 24 * found["steps"], rel=0.2)
