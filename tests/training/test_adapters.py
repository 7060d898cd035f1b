"""`train --base` and `--from`, on a tiny BERT with random weights."""

import json
import shlex
import shutil

import numpy as np
import pytest
import torch
import transformers

import softmask
from softmask import InputError
from softmask.core.masked_lm import MaskedLM, merge_lora
from softmask.diffusion.pieces.reading import PieceReader
from softmask.runtime.folders.diffusion import read_model
from softmask.support.passes import watched_by
from softmask_app.cli import main

QUICK = {"batch_tokens": 150, "device": "cpu"}
# All words are drawn in one step, so they often disagree.
HASTY = {"steps": 1, "plain": True, "temperature": 1}


@pytest.fixture(scope="module", autouse=True)
def brisk():
    """A random base has everything to learn."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("softmask.training.adapter_run._LORA_RATE", 0.004)
        patch.setattr("softmask.training.adapter_run._OTHER_RATE", 0.002)
        patch.setattr("softmask.training.exercises._SHARES_ALONE", np.cumsum([0.4, 0.3, 0.2, 0.1]))
        patch.setattr("softmask.runtime.folders.bases.mixed_precision", lambda device, large: None)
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
    assert json.loads((adapter / "config.json").read_bytes())["format"] == 5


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
    model = read_model(adapter).diffusion
    denoiser = model.denoiser
    inputs = torch.randn(1, 3, 64), None, torch.tensor([[1, 0.4, 0]]), model.alphabet.encode([["these", None, None]])
    before = denoiser(*inputs).logits
    merge_lora(denoiser)
    assert not [name for name in denoiser.state_dict() if name.endswith(".up")]
    torch.testing.assert_close(denoiser(*inputs).logits, before, atol=1e-3, rtol=0)


def test_it_is_steered_by_a_ratio_that_was_trained_without_it(adapter, toy_corpus, tmp_path, monkeypatch):
    assert "train-steering" in softmask.load(adapter).lacks["classifiers"]
    with monkeypatch.context() as patch:
        patch.setattr("softmask.training.steering_run.BATCH_TOKENS", 150)
        patch.setattr(MaskedLM, "forward", None)
        folder = softmask.train_steering(*toy_corpus, tmp_path / "steered", model=adapter, steps=120)
    model = softmask.load(folder)
    unsteered, steered = (
        sum("birds" in one.tokens for one in model.generate(30, content="animal=birds", seed=0, candidates=1, **how))
        for how in ({"steering": "none"}, {})
    )
    assert (unsteered < 12, steered > 24) == (True, True)
    assert {len(sample.tokens) for sample in model.generate(10, span="1,3,NP", seed=0, candidates=1)} == {6}
    assert json.loads((folder / "steering.json").read_bytes())["format"] == 4


def test_a_word_of_several_pieces_is_written_and_read(adapter):
    model = softmask.load(adapter)
    assert "cats" not in read_model(adapter).words
    written = model.generate(100, complete="these ... see themselves .", seed=0, temperature=1)
    written = [sample for sample in written if "cats" in sample.tokens]
    assert len(written) >= 3
    last = written[0].trajectory[-1].positions
    assert [position.word for position in last] == written[0].tokens
    assert 0 < last[written[0].tokens.index("cats")].confidence <= 1
    for noun, article in (("cats", "these"), ("cat", "this")):
        samples = model.generate(12, template=f"___ {noun} ___ ___ .", seed=0, temperature=0)
        # The first guess has only the given words to go by, so neither the latents' noise nor selection has a part.
        assert {sample.trajectory[1].positions[0].candidates[0].word for sample in samples} == {article}
        assert {(sample.tokens[0], sample.notes) for sample in samples} == {(article, ())}


@torch.no_grad()
def test_padding_and_other_rows_do_not_reach_a_sentence(adapter):
    model = read_model(adapter).diffusion
    denoiser = model.denoiser
    latents, sentences = torch.randn(2, 6, 64), [["these", "cats", None, None], [None, "cats", "cats", *[None] * 3]]

    def logits(rows, length):
        texts = model.alphabet.encode(sentences[:rows])
        return denoiser(latents[:rows, :length], None, torch.where(texts.given, 1, 0.4), texts).logits[0, :4]

    torch.testing.assert_close(logits(2, 6), logits(1, 4), atol=1e-3, rtol=0)


@pytest.mark.parametrize("text", ["this old cat ... itself .", "these red dogs like ...", "this old ..."])
def test_a_gaps_length_takes_one_pass(adapter, text):
    """The grammar leaves room for one, two and four tokens, so no count that ignores the text can pass."""
    model = softmask.load(adapter)
    passes = []
    with watched_by(passes.append):
        outline = model._system.outline({"complete": text})  # noqa: SLF001
        plans = [model._system.planned(outline, np.random.default_rng(seed)) for seed in range(20)]  # noqa: SLF001
    assert len(passes) == 1
    assert sum(plan.length == 6 for plan in plans) >= 12


def test_a_gap_whose_lengths_are_all_as_likely_is_more_often_short(adapter, monkeypatch):
    """Even chances of 1 to 26 tokens have the mean 13.5. With 0.08 nats a token at temperature 0.8, it is 8.4."""
    monkeypatch.setattr(PieceReader, "sizes", lambda self, slots, gaps: dict.fromkeys(gaps, np.zeros(40)))
    system = softmask.load(adapter)._system  # noqa: SLF001
    outline = system.outline({"complete": "this ... itself ."})
    sizes = [system.planned(outline, np.random.default_rng(seed)).length - 3 for seed in range(400)]
    assert np.mean(sizes) == pytest.approx(8.4, abs=0.8)


@pytest.mark.parametrize(
    ("text", "size"),
    [("It ran. ... It sat.", 5), ("It ran? ... It sat.", 5), ("It ran. ... sat.", 1), ("I ... Tom", 1)],
)
def test_only_a_gap_between_two_sentences_gets_room_for_a_sentence(adapter, monkeypatch, text, size):
    prefers_short = -20.0 * np.arange(40)
    monkeypatch.setattr(PieceReader, "sizes", lambda self, slots, gaps: dict.fromkeys(gaps, prefers_short))
    system = softmask.load(adapter)._system  # noqa: SLF001
    plan = system.planned(system.outline({"complete": text}), np.random.default_rng(0))
    assert list(plan.slots).count(None) == size


def test_given_words_focus_the_draw_unless_the_request_says_otherwise(adapter):
    model = softmask.load(adapter)

    def texts(**asked):
        return [sample.text for sample in model.generate(12, seed=0, temperature=3, looks=0, **asked)]

    loose = {"cooling": 1, "rarity": 0.4}
    focused = {"cooling": 0.6, "rarity": 0.1}
    given = {"template": "this ___ ___ ___ ___ ___"}
    assert texts(length=6) == texts(length=6, **loose) != texts(length=6, **focused)
    assert texts(**given) == texts(**given, **focused) != texts(**given, **loose)
    assert texts(**given, plain=True) == texts(**given, plain=True, cooling=1)


def test_typed_text_stays_as_typed(adapter):
    text = "These  cats' 20°C\n\nthis ... itself.\tC# "
    (sample,) = softmask.load(adapter).generate(complete=text, seed=0)
    assert sample.text.startswith("These  cats' 20°C\n\nthis")
    assert sample.text.endswith(" itself.\tC# ")


def test_the_streamed_frames_are_those_of_the_trajectory(adapter):
    model = softmask.load(adapter)
    lengths = set()
    for seed in range(6):
        reports = []
        (sample,) = model.generate(length=6, seed=seed, on_progress=reports.append, looks=2, **HASTY)
        streamed = reports[-1].frames
        assert [(frame.t, frame.note) for frame in streamed] == [(frame.t, frame.note) for frame in sample.trajectory]
        assert streamed[-1] == sample.trajectory[-1]
        assert {len(report.frames) for report in reports} >= {1, len(streamed)}
        lengths.add(len(streamed))
    assert len(lengths) > 1  # Some second looks changed a word.


def test_the_second_look_mends_words_that_were_drawn_at_once(adapter, toy_sentences):
    model = softmask.load(adapter)
    hasty, looked = (model.generate(60, length=5, seed=0, looks=looks, **HASTY) for looks in (0, 4))
    right = [sum(" ".join(sample.tokens) in toy_sentences for sample in samples) for samples in (hasty, looked)]
    assert right[1] > right[0]
    mended = next(after for before, after in zip(hasty, looked, strict=True) if before.tokens != after.tokens)
    taken_back, anew = mended.trajectory[-2:]
    (hole,) = (at for at, token in enumerate(taken_back.tokens) if token is None)
    assert f"“{mended.trajectory[-3].tokens[hole]}” fits badly, and is taken back" in taken_back.note
    assert f"“{mended.tokens[hole]}” fits better" in anew.note
    assert sum(position.masked for position in taken_back.positions) == 1
    assert [position.word for position in anew.positions] == mended.tokens


def test_a_full_device_halves_the_batch_and_one_text_too_many_is_named(adapter, monkeypatch):
    model = softmask.load(adapter)
    roomy = [sample.text for sample in model.generate(9, length=5, seed=0)]
    forward = MaskedLM.forward
    room = 2

    def cramped(denoiser, latents, *rest, **more):
        if len(latents) > room:
            raise torch.OutOfMemoryError
        return forward(denoiser, latents, *rest, **more)

    monkeypatch.setattr(MaskedLM, "forward", cramped)
    assert [sample.text for sample in model.generate(9, length=5, seed=0)] == roomy
    room = 0
    with pytest.raises(InputError, match="too little free memory for even this one text"):
        model.generate(9, length=5, seed=0)
    room = 2
    assert model.generate(length=5, seed=0)[0].text == roomy[0]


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


def test_a_run_that_has_its_shipped_parents_name_resumes_with_the_same_command(adapter, toy_file, monkeypatch):
    monkeypatch.chdir(toy_file.parent)
    monkeypatch.setattr("softmask.runtime.folders.common._shipped_folders", lambda *kinds: {"english": adapter})

    def stop(progress):
        if progress.step == 26:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        softmask.train(toy_file, "english", from_="english", steps=30, on_progress=stop, **QUICK)
    child = softmask.load(softmask.train(toy_file, "english", from_="english", resume=True, **QUICK))
    assert (child.training["step"], child.training["from"]["training"]["steps"]) == (30, 1500)


def test_a_run_cannot_start_from_its_own_folder(adapter, toy_file, tmp_path):
    mine = shutil.copytree(adapter, tmp_path / "mine")
    with pytest.raises(InputError, match="--from and --out both name mine"):
        softmask.train(toy_file, mine, from_=mine, resume=True, **QUICK)
    assert (mine / "weights.safetensors").read_bytes() == (adapter / "weights.safetensors").read_bytes()


def test_minutes_become_steps_and_the_trial_leaves_no_trace(toy_file, base, tmp_path, monkeypatch):
    monkeypatch.setattr("softmask.training.adapter_run._TRIAL_SECONDS", 0)
    timed = softmask.train(toy_file, tmp_path / "timed", base=base, minutes=0.02, **QUICK)
    counted = softmask.train(toy_file, tmp_path / "n", base=base, steps=softmask.load(timed).training["step"], **QUICK)
    assert (timed / "weights.safetensors").read_bytes() == (counted / "weights.safetensors").read_bytes()


def test_an_avoided_word_is_never_written_but_can_be_given(adapter, tmp_path):
    path = shutil.copytree(adapter, tmp_path / "model") / "config.json"
    config = json.loads(path.read_bytes())
    path.write_text(json.dumps(config | {"avoided": "old"}))
    with pytest.raises(InputError, match=r"avoided.*not permitted"):
        softmask.load(path.parent)
    path.write_text(json.dumps(config | {"writing": config["writing"] | {"avoided": "old, cats, dog*"}}))
    model = softmask.load(path.parent)
    samples = model.generate(12, length=6, seed=0, temperature=0.2)
    assert sum(sample.tokens[1] == "red" for sample in samples) >= 10
    assert not any("old" in sample.tokens for sample in samples)
    assert any("a ban changed it" in sample.trajectory[-1].positions[1].note for sample in samples)
    assert not any(sample.trajectory[-1].positions[0].note for sample in samples)
    free = model.generate(40, seed=0)
    assert not {"old", "cats", "dog", "dogs"} & {token for sample in free for token in sample.tokens}
    assert "old" in model.generate(keywords="old")[0].tokens


def test_a_child_does_not_inherit_the_bans(adapter, toy_file, tmp_path):
    path = shutil.copytree(adapter, tmp_path / "model") / "config.json"
    config = json.loads(path.read_bytes())
    path.write_text(json.dumps(config | {"writing": config["writing"] | {"avoided": "old", "shunned": "red"}}))
    child = softmask.load(softmask.train(toy_file, tmp_path / "child", from_=path.parent, steps=1, **QUICK))
    assert {sample.tokens[1] for sample in child.generate(20, length=6, seed=0)} >= {"old", "red"}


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


def test_a_shunned_phrase_is_taken_back_unless_words_are_given(adapter, tmp_path):
    def texts(folder, **controls):
        return [sample.text for sample in softmask.load(folder).generate(6, seed=0, **controls)]

    path = shutil.copytree(adapter, tmp_path / "copy") / "config.json"
    phrase = " ".join(texts(adapter, length=5)[0].lower().split()[:2])
    config = json.loads(path.read_bytes())
    path.write_text(json.dumps(config | {"writing": config["writing"] | {"shunned": f"no such words, {phrase}"}}))
    assert not any(f"{phrase} " in text.lower() for text in texts(path.parent, length=5))
    assert texts(path.parent, template="___ ___ ___ ___ .") == texts(adapter, template="___ ___ ___ ___ .")
