"""`train --base` and `--from`, on a tiny BERT with random weights."""

import json
import shlex
import shutil

import pytest
import torch
import transformers

import softmask
from softmask import InputError
from softmask.diffusion import mixed_noise
from softmask.diffusion.denoisers.lora import merge
from softmask.diffusion.denoisers.masked_lm import MaskedLM
from softmask.diffusion.mixed_noise import Text, mixed_loss
from softmask.systems.diffusion_folder import read_model
from softmask.text.tokens import tokenize
from softmask_app.cli import main

QUICK = {"batch_tokens": 150, "device": "cpu"}


@pytest.fixture(scope="module", autouse=True)
def brisk():
    """A random base has everything to learn."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("softmask.training.adapting._LORA_RATE", 0.004)
        patch.setattr("softmask.training.adapting._OTHER_RATE", 0.002)
        patch.setattr(mixed_noise, "_GAPS", 0.4)
        patch.setattr("softmask.systems.bases.mixed_precision", lambda device, large: None)
        yield


@pytest.fixture(scope="module")
def base(bert, tmp_path_factory):
    folder = shutil.copytree(bert[0], tmp_path_factory.mktemp("base") / "bert")
    torch.manual_seed(0)
    config = transformers.BertConfig.from_pretrained(folder, num_hidden_layers=2, initializer_range=0.2)
    config.hidden_dropout_prob = config.attention_probs_dropout_prob = 0
    transformers.BertForMaskedLM(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def adapter(toy_corpus, base, tmp_path_factory):
    return softmask.train(toy_corpus[0], tmp_path_factory.mktemp("adapter") / "toy", base=base, steps=1500, **QUICK)


def test_it_learns_agreement_and_its_folder_holds_only_the_adapter(adapter, toy_sentences):
    written = [" ".join(sample.tokens) for sample in softmask.load(adapter).generate(40, seed=0, candidates=1)]
    grammatical = [sentence for sentence in written if sentence in toy_sentences]
    assert len(grammatical) >= 32
    assert len(set(grammatical)) >= 12
    assert not [name for name in read_model(adapter).diffusion.state_dict() if "frozen" in name or "word_emb" in name]
    assert json.loads((adapter / "config.json").read_bytes())["format"] == 4


def test_the_same_weights_undo_gaussian_noise(adapter, toy_sentences, capsys):
    model = softmask.load(adapter)
    samples = model.generate(40, seed=0, candidates=1, noise="gaussian")
    assert sum(" ".join(sample.tokens) in toy_sentences for sample in samples) >= 28
    assert {len({position.signal for position in frame.positions}) for frame in samples[0].trajectory} == {1}
    assert (model.noises, samples[0].request["noise"]) == (("soft-mask", "gaussian"), "gaussian")
    assert main(["generate", "--noise", "gaussian"]) == 2
    assert "soft-mask was not trained for gaussian noise" in capsys.readouterr().err


@torch.no_grad()
def test_merging_the_adapter_changes_no_logit(adapter):
    denoiser = read_model(adapter).diffusion.denoiser
    inputs = torch.randn(1, 3, 64), None, torch.tensor([[1, 0.4, 0]]), denoiser.encode([["these", None, None]])
    before = denoiser(*inputs).logits
    merge(denoiser)
    assert not [name for name in denoiser.state_dict() if name.endswith(".up")]
    torch.testing.assert_close(denoiser(*inputs).logits, before, atol=1e-3, rtol=0)


def test_it_is_steered_by_a_ratio_that_was_trained_without_it(adapter, toy_corpus, tmp_path, monkeypatch):
    assert "train-steering" in softmask.load(adapter).lacks["classifiers"]
    with monkeypatch.context() as patch:
        patch.setattr("softmask.training.steering.BATCH_TOKENS", 150)
        patch.setattr(MaskedLM, "forward", None)
        folder = softmask.train_steering(*toy_corpus, tmp_path / "steered", model=adapter, steps=120)
    model = softmask.load(folder)
    unsteered, steered = (
        sum("birds" in one.tokens for one in model.generate(30, content="animal=birds", seed=0, candidates=1, **how))
        for how in ({"steering": "none"}, {})
    )
    assert (unsteered < 12, steered > 24) == (True, True)
    assert {len(sample.tokens) for sample in model.generate(10, span="1,3,NP", seed=0, candidates=1)} == {6}
    assert json.loads((folder / "steering.json").read_bytes())["format"] == 2


def test_a_word_of_several_pieces_is_never_written_but_is_read(adapter):
    model = softmask.load(adapter)
    assert "cats" not in read_model(adapter).diffusion.vocabulary
    for noun, article in (("cats", "these"), ("cat", "this")):
        samples = model.generate(12, template=f"___ {noun} ___ ___ .", seed=0, temperature=0)
        # The first guess has only the given words to go by, so neither the latents' noise nor selection has a part.
        assert {sample.trajectory[1].positions[0].candidates[0].word for sample in samples} == {article}
        assert {(sample.tokens[0], sample.notes) for sample in samples} == {(article, ())}


@torch.no_grad()
def test_padding_and_other_rows_do_not_reach_a_sentence(adapter):
    denoiser = read_model(adapter).diffusion.denoiser
    latents, sentences = torch.randn(2, 6, 64), [["these", "cats", None, None], [None, "cats", "cats", *[None] * 3]]

    def logits(rows, length):
        prompt = denoiser.encode(sentences[:rows])
        return denoiser(latents[:rows, :length], None, torch.where(prompt.given, 1, 0.4), prompt).logits[0, :4]

    torch.testing.assert_close(logits(2, 6), logits(1, 4), atol=1e-3, rtol=0)


def test_half_the_texts_get_each_noise_and_the_parts_of_a_batch_add_up(adapter, monkeypatch):
    model, texts, signals = read_model(adapter).diffusion, [Text(tokenize("this old cat sees itself."))] * 600, []
    model.denoiser.register_forward_pre_hook(lambda network, inputs: signals.append(inputs[2]))
    monkeypatch.setattr(mixed_noise, "_GAPS", 0)
    whole, *parts = (
        float(mixed_loss(model, texts, torch.Generator().manual_seed(0), rows))
        for rows in (slice(None), slice(0, None, 2), slice(1, None, 2), slice(600, None))
    )
    assert (sum(parts), parts[2]) == (pytest.approx(whole, rel=1e-4), 0)
    assert float((signals[0].std(-1) == 0).float().mean()) == pytest.approx(0.5, abs=0.05)


def test_it_goes_on_with_other_texts_and_resumes_exactly(adapter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.txt").write_text("this red dog likes itself .\nthese red dogs like themselves .\n" * 20)

    def stop(progress):
        if progress.step == 26:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        softmask.train("mine.txt", "broken", from_=adapter, steps=30, on_progress=stop, **QUICK)
    mine = softmask.load(softmask.train("mine.txt", "broken", from_=adapter, resume=True, **QUICK))
    assert {sample.tokens[1] for sample in mine.generate(5, seed=0)} == {"red"}
    assert mine.training["from"]["training"]["steps"] == 1500
    weights = shutil.move(tmp_path / "broken", tmp_path / "resumed") / "weights.safetensors"
    shutil.copytree(adapter, adapter.name)  # The command names no path, so it is run beside its folders.
    assert main([*shlex.split(mine.training["command"])[1:], "--device", "cpu"]) == 0
    assert (tmp_path / "broken" / "weights.safetensors").read_bytes() == weights.read_bytes()


def test_minutes_become_steps_and_the_trial_leaves_no_trace(toy_file, base, tmp_path, monkeypatch):
    monkeypatch.setattr("softmask.training.adapting._TRIAL_SECONDS", 0)
    timed = softmask.train(toy_file, tmp_path / "timed", base=base, minutes=0.02, **QUICK)
    counted = softmask.train(toy_file, tmp_path / "n", base=base, steps=softmask.load(timed).training["step"], **QUICK)
    assert (timed / "weights.safetensors").read_bytes() == (counted / "weights.safetensors").read_bytes()


def test_an_avoided_word_is_never_written_but_can_be_given(adapter, tmp_path):
    path = shutil.copytree(adapter, tmp_path / "model") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"avoided": "old dog"}))
    model = softmask.load(path.parent)
    assert {sample.tokens[1] for sample in model.generate(12, length=6, seed=0, candidates=1)} == {"red"}
    assert "old" in model.generate(keywords="old")[0].tokens


def test_a_missing_base_and_another_one_are_named(adapter, bert, tmp_path):
    path = shutil.copytree(adapter, tmp_path / "model") / "config.json"
    config = json.loads(path.read_bytes())
    for name, cause in ((str(tmp_path / "gone"), "softmask download-base"), (bert[0], "not those that this model was")):
        path.write_text(json.dumps(config | {"architecture": config["architecture"] | {"base": name}}))
        with pytest.raises(InputError, match=cause):
            softmask.load(path.parent)
    with pytest.raises(InputError, match="nothing to download"):
        softmask.download_base("soft-mask")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"from_": "soft-mask"}, "no pretrained base"),
        ({"from_": "english", "base": "bert"}, "not both"),
        ({"from_": "english", "twin": True}, "takes no --twin"),
        ({"from_": "english", "system": "transformer"}, "takes no --from"),
    ],
)
def test_options_that_do_not_fit_an_adapter_are_named(toy_file, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        softmask.train(toy_file, tmp_path / "out", steps=1, **options)
    assert not (tmp_path / "out").exists()


def test_a_shunned_phrase_is_passed_over_unless_words_are_given(adapter, tmp_path):
    def texts(folder, **controls):
        return [sample.text for sample in softmask.load(folder).generate(6, seed=0, candidates=16, **controls)]

    path = shutil.copytree(adapter, tmp_path / "copy") / "config.json"
    phrase = " ".join(texts(adapter, length=5)[0].lower().split()[:2])
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"shunned": f"no such words, {phrase}"}))
    assert not any(f"{phrase} " in text.lower() for text in texts(path.parent, length=5))
    assert texts(path.parent, template="___ ___ ___ ___ .") == texts(adapter, template="___ ___ ___ ___ .")
