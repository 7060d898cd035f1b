import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import softmask
from softmask import InputError, Position
from softmask.runtime.folders.common import find_model
from softmask.runtime.folders.diffusion import read_model
from softmask.support.devices import choose_device
from softmask.text.spacing import detokenize


def texts(samples):
    return [sample.text for sample in samples]


@pytest.mark.parametrize("length", [1, 7, 64])
def test_the_length_is_exact(model, length):
    assert [len(sample.tokens) for sample in model.generate(2, length=length, steps=4, seed=0)] == [length] * 2


def test_given_words_stay_in_every_frame_even_unknown_ones(model):
    (sample,) = model.generate(template="<b>Zork</b> isn’t ___ 🍕", steps=8, seed=0)
    given = [token for token, fixed in zip(sample.tokens, sample.given, strict=True) if fixed]
    assert "".join(given) == "<b>Zork</b>isn’t🍕"
    for frame in sample.trajectory:
        assert [token for token, fixed in zip(frame.tokens, sample.given, strict=True) if fixed] == given
    assert "🍕" in sample.notes[0]
    assert "n’t" not in sample.notes[0]


def test_regenerating_changes_only_the_picked_words(model):
    (first,) = model.generate(template="The ___ serves ___ food .", seed=0)
    others = model.generate(8, template=first.template([3]), seed=1)
    assert all(other.template([3]) == first.template([3]) for other in others)
    assert len({other.tokens[3] for other in others}) > 1


def test_the_unknown_word_never_shows_however_hot(model):
    for sample in model.generate(20, temperature=3, steps=6, seed=0):
        assert all(sample.tokens)
        assert all(position.word for frame in sample.trajectory[1:] for position in frame.positions)


def test_a_seed_gives_the_same_run_whatever_else_is_running(model):
    def run(seed):
        torch.manual_seed(seed + 99)
        return model.generate(2, seed=seed, steps=10)

    alone = [run(seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, [0, 1, 2] * 2)) == alone * 2
    assert len({samples[0].text for samples in alone}) == 3


def test_a_run_without_a_seed_can_be_repeated(model):
    samples = model.generate(2, steps=5)
    assert model.generate(2, steps=5, seed=samples[0].seed) == samples


def test_equal_targets_of_a_batch_get_different_sentences(model):
    results = list(model.generate_batch([{"length": 12}, {"length": 12}, {"length": 5}], 2, seed=0, steps=10))
    assert [(target, len(s.tokens)) for target, s in results] == [(0, 12), (0, 12), (1, 12), (1, 12), (2, 5), (2, 5)]
    assert len({sample.text for _, sample in results}) == 6


def test_a_trajectory_runs_from_masks_to_the_sentence(model):
    for sample in model.generate(3, steps=20, seed=0):
        frames = sample.trajectory
        assert (len(frames), frames[0].t, frames[-1].t) == (21, 500, 0)
        assert frames[0].tokens == [None] * len(sample.tokens)
        assert frames[-1].tokens == sample.tokens
        for position in (position for frame in frames[1:] for position in frame.positions):
            chances = [candidate.probability for candidate in position.candidates]
            assert len(chances) == 5
            assert chances == sorted(chances, reverse=True)
            assert 0 <= position.confidence <= chances[0] <= sum(chances) < 1.001
        # In the middle third, the signal is that of the held word's own bucket.
        fading = 1 - math.sqrt(3 * frames[9].t / 500 - 1 + 1e-4)
        for position in frames[9].positions:
            assert position.signal == pytest.approx([0, fading, 0.99][position.bucket - 1], abs=1e-5)


def test_the_sampler_ranks_as_the_importance_tab_does(model):
    (sample,) = model.generate(template="The ___ is an Indian restaurant .", seed=0)
    ranked = softmask.importance(" ".join(sample.tokens))
    assert [position.bucket for position in sample.trajectory[-1].positions] == [w.bucket for w in ranked.words]


@pytest.mark.parametrize(
    ("signal", "confidence", "masked"),
    [(0, 1, True), (0.1, 0.4, True), (0.1, None, True), (0.1, 0.5, False), (0.3, 0, False)],
)
def test_the_mask_rule(signal, confidence, masked):
    assert Position("pub", signal, 1, confidence).masked == masked


@pytest.mark.parametrize(
    "faulty",
    [
        "The Mill is an pub near Burger King .",
        "The Mill is a pub near Burger Boat .",
        "The Mill , a pub near Burger King that",
    ],
)
def test_the_proofreader_prefers_a_sound_sentence(faulty):
    stored = read_model(find_model("soft-mask"))
    candidates = [faulty, "The Mill is a pub near Burger King .", faulty]
    roughness = stored.proofreader.roughness([stored.diffusion.vocabulary.encode(text.split()) for text in candidates])
    assert roughness.index(min(roughness)) == 1


def test_selection_keeps_the_lengths_and_changes_some_sentences(model):
    chosen, plain = (model.generate(4, seed=0, steps=8, candidates=count) for count in (5, 1))
    assert [len(sample.tokens) for sample in chosen] == [len(sample.tokens) for sample in plain]
    assert texts(chosen) != texts(plain)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"n": 0}, "samples"),
        ({"seed": -1}, "seed"),
        ({"steps": 501}, "Steps"),
        ({"temperature": math.nan}, "temperature"),
        ({"temperature": -1}, "temperature"),
        ({"candidates": 0}, "candidates"),
        ({"sampler": "fast"}, "redrawing, clamping"),
    ],
)
def test_a_bad_setting_is_refused(model, option, cause):
    with pytest.raises(InputError, match=cause):
        model.generate(**option)


@pytest.mark.parametrize(("cuda", "mps", "best"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_auto_takes_the_best_device_and_a_missing_one_is_refused(monkeypatch, cuda, mps, best):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr("softmask.support.devices._fault", lambda name: None)
    assert choose_device("auto").type == best
    if not cuda:
        with pytest.raises(InputError, match="no cuda device"):
            choose_device("cuda")


def test_every_public_name_exists():
    assert [name for name in softmask.__all__ if not hasattr(softmask, name)] == []


@pytest.mark.parametrize(
    "control", [{"pos": "DET PROPN VERB ADJ NOUN PUNCT"}, {"template": "The ___ serves ___ food ."}]
)
def test_the_samples_of_one_request_differ_and_the_first_is_as_if_alone(model, control):
    samples = model.generate(8, seed=1, judge=softmask.Analyser(), **control)
    assert len({sample.text for sample in samples}) >= 7
    assert all(verdict.met for sample in samples for verdict in sample.verdicts)
    assert samples[0].text == model.generate(seed=1, **control)[0].text


def test_the_only_good_answer_is_repeated(model):
    samples = model.generate(8, seed=1, template="Zizzi is in the city ___ .")
    assert {sample.tokens[-2] for sample in samples} <= {"centre", "center"}


def test_a_gpu_that_cannot_compute_is_passed_over_with_a_note(monkeypatch):
    def no_kernel(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available\nMore advice")

    monkeypatch.setattr("softmask.support.devices.available_devices", lambda: ["cuda", "cpu"])
    monkeypatch.setattr("torch.ones", no_kernel)
    with pytest.warns(UserWarning, match="no kernel image is available. Using cpu instead"):
        assert choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match="can't compute on the cuda device"):
        choose_device("cuda")


def test_a_listed_template_has_the_limit_of_a_typed_one(model):
    with pytest.raises(InputError, match="template has 4,000 characters"):
        model.generate(template=["a" * 2000, "b" * 2000, None])


def test_a_card_that_this_build_cannot_use_is_pointed_out(monkeypatch):
    monkeypatch.setattr("softmask.support.devices.available_devices", lambda: ["cpu"])
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr(torch.version, "cuda", None)
    with pytest.warns(UserWarning, match="this build of PyTorch has no CUDA"):
        assert softmask.load().device == "CPU"
    with pytest.raises(InputError, match=r"no cuda device.*pip uninstall torch"):
        softmask.load(device="cuda")


def test_the_cost_follows_the_length_the_steering_and_the_comparison(model):
    short, steered = model.cost(length=8), model.cost(length=8, content="food=Indian")
    assert model.cost(2, length=32) == pytest.approx(8 * short)
    assert 2 * short < steered == pytest.approx(model.cost(length=8, content="food=Indian", compare=True) * 8 / 9)


def test_progress_shows_the_run_as_it_is_made():
    reports = []
    asked = {"template": "The ___ ___ ___ .", "content": "food=Indian", "steps": 9, "candidates": 1, "compare": True}
    (sample,) = softmask.load(device="cpu").generate(seed=0, on_progress=reports.append, **asked)
    frames = [detokenize([token or "___" for token in frame.tokens]) for frame in sample.trajectory[1:]]
    drafts = {report.step: report.draft for report in reports if report.step}
    assert list(drafts.values()) == frames + [sample.text] * 9
    assert (list(reports[-1].frames), list(reports[-1].given)) == (list(sample.trajectory), sample.given)
    assert "___" in frames[0]


@pytest.mark.parametrize(("capability", "build"), [((6, 1), "cu126"), ((12, 0), "cu130")])
def test_a_card_without_kernels_gets_the_cpu_and_the_command_that_mends_it(monkeypatch, capability, build):
    def no_kernel(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr("softmask.support.devices.available_devices", lambda: ["cuda", "cpu"])
    monkeypatch.setattr(torch.version, "cuda", "12.8")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.warns(UserWarning, match=f"no kernel image.*Using cpu instead.*pip install .*torch .*/{build}$"):
        assert choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match=f"no kernel image.*/{build}$"):
        choose_device("cuda")
