"""Any pretrained masked LM as a hard-mask diffusion model."""

import json
import shutil

import pytest
import torch
import transformers

import softmask
from softmask import InputError

SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}


@pytest.fixture(scope="module")
def bare(bert):
    return softmask.load(bert[0])


def saved(kind, model_type, bert, folder, **sizes):
    """A random network of another type, with the test BERT's tokenizer."""
    specials = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3, "cls_token_id": 2, "sep_token_id": 3}
    config = transformers.AutoConfig.for_model(model_type, vocab_size=len(bert[2]), **SIZES | specials | sizes)
    torch.manual_seed(0)
    network = getattr(transformers, kind).from_config(config).eval()
    torch.nn.init.normal_(network.get_input_embeddings().weight, std=0.3)
    network.save_pretrained(shutil.copytree(bert[0], folder / model_type))
    return folder / model_type, network


def test_it_writes_under_hard_masks_and_says_what_it_lacks(bare):
    (sample,) = bare.generate(template="this ___ ___ itself", seed=0)
    assert [sample.tokens[0], len(sample.tokens), sample.tokens[3]] == ["this", 4, "itself"]
    assert {position.signal for frame in sample.trajectory for position in frame.positions} == {0, 1}
    assert set(bare.lacks) == {"training", "classifiers", "twin"}
    assert "/" not in bare.name + bare.base
    assert softmask.load(bare.base).generate(length=4, seed=1) == bare.generate(length=4, seed=1)
    with pytest.raises(InputError, match="has no classifiers"):
        bare.generate(pos="DET NOUN")


@pytest.mark.parametrize("model_type", ["roberta", "modernbert", "albert"])
def test_its_predictions_are_the_networks_own(model_type, bert, tmp_path):
    folder, network = saved("AutoModelForMaskedLM", model_type, bert, tmp_path)
    ids = [bert[2][piece] for piece in ("[CLS]", "this", "[MASK]", "sees", "itself", "[SEP]")]
    logs = network(torch.tensor([ids])).logits[0, 2].log_softmax(-1)
    read = softmask.load(folder).surprisals("this dog sees itself")
    assert read[1].nats == pytest.approx(-logs[bert[2]["dog"]].item(), abs=0.1)


@pytest.mark.parametrize(
    ("kind", "model_type", "cause"),
    [("AutoModelForCausalLM", "gpt2", "its type is 'gpt2'"), ("AutoModel", "bert", "no trained layers that predict")],
)
def test_a_model_that_is_no_masked_lm_is_named_as_such(kind, model_type, cause, bert, tmp_path):
    with pytest.raises(InputError, match=f"is not a masked language model.*{cause}"):
        softmask.load(saved(kind, model_type, bert, tmp_path)[0])


def test_a_models_own_code_is_never_run(bert, tmp_path):
    folder = shutil.copytree(bert[0], tmp_path / "remote")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForMaskedLM": "own.Network"}
    (folder / "config.json").write_text(json.dumps(config))
    assert softmask.load(folder).generate(length=3)
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "llada"}))
    with pytest.raises(InputError, match="needs code of its own"):
        softmask.load(folder)
    assert not (tmp_path / "ran").exists()


def test_the_base_of_english_fills_a_blank_and_keeps_to_the_same_bans(english):
    base = softmask.load(english.base)
    assert base.name == base.base == english.base
    assert base.generate(template="The capital of France is ___.", seed=0)[0].text == "The capital of France is Paris."
    assert "bomb" not in base.generate(template="They dropped the atomic ___ on the city.", temperature=0)[0].tokens
