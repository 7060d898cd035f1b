import pytest
import torch
import transformers

import softmask
from softmask.study import benchmark


def test_works_take_turns_and_the_warm_up_is_left_out(monkeypatch):
    now, durations = [0], iter([100, 100, 1, 7, 2, 5, 9, 6])
    monkeypatch.setattr("time.perf_counter", lambda: now[0])

    def work():
        now[0] += next(durations)

    assert benchmark.medians({"a": work, "b": work}, 3, torch.device("cpu"), lambda _: None) == {"a": 2, "b": 6}


def test_each_figure_is_the_right_ratio_of_the_right_work(tmp_path, monkeypatch, device):
    """The works really run, against tiny rivals, but their times are given: no speed is asserted."""
    config = transformers.GPT2Config(vocab_size=50, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    for name, value in (("MANY", 2), ("_MATRIX", 100), ("DIFFUSION_LM", benchmark.DIFFUSION_LM | {"layers": 1})):
        monkeypatch.setattr(benchmark, name, value)
    seconds = {"one": 2, "gpt2_one": 10, "fifty": 4, "gpt2_fifty": 12, "diffusion_lm_step": 7, "matmul": 1}
    made = {}

    def medians(works, *_):
        made.update({name: work() for name, work in works.items()})
        return dict.fromkeys(works, 6) | seconds

    monkeypatch.setattr(benchmark, "medians", medians)
    found = softmask.benchmark(gpt2=str(tmp_path), device=device)
    assert [found[f"vs_{name}"] for name in ("gpt2_one", "gpt2_fifty", "diffusion_lm")] == [5, 3, 350]
    assert found["control_cost"] == dict.fromkeys(["template", "content", "pos", "tree", "span"], 3)
    assert found["training_tokens_per_second"] == 1584 / 6
    # A weight takes a multiplication and an addition a token. Attention adds a little, and the word tables count twice.
    assert found["matmul_share"] == pytest.approx(2 * 1.615e6 * 2 * 24 * 55 / 4 / 2e6, rel=0.2)
    # Both sides write as many tokens, and each control is really asked for.
    assert [(len(s.tokens), len(s.trajectory), len(s.rivals)) for s in made["fifty"]] == [(24, 56, 1)] * 2
    assert (made["gpt2_one"].shape, made["gpt2_fifty"].shape) == ((1, 25), (2, 25))
    assert all(name in made[name][0].request and len(made[name][0].tokens) == 24 for name in found["control_cost"])
    made.clear()
    quick = softmask.benchmark(gpt2=str(tmp_path), device=device, quick=True)
    assert (quick["vs_gpt2_fifty"], quick["rounds"], [*made]) == (3, 1, ["one", "gpt2_one", "fifty", "gpt2_fifty"])


def test_english_is_set_beside_a_plain_unmasking_loop(english, tmp_path, monkeypatch):
    config = transformers.GPT2Config(vocab_size=50, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    monkeypatch.setattr(benchmark, "load", lambda *_: english)
    made = {}

    def medians(works, *_):
        made.update({name: works[name]() for name in ("one", "plain_unmasking")})
        return dict.fromkeys(works, 2) | {"plain_unmasking": 5}

    monkeypatch.setattr(benchmark, "medians", medians)
    assert softmask.benchmark("english", gpt2=str(tmp_path))["vs_plain_unmasking"] == 2.5
    (ours,) = made["one"]
    assert (len(ours.tokens), "Second look" in ours.trajectory[-1].note) == (12, True)
    mask = english._system.model.alphabet.pieces.mask  # noqa: SLF001
    assert (len(made["plain_unmasking"]), mask in made["plain_unmasking"]) == (2 + 12, False)
