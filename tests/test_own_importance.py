"""A user's own importance, in the forward process, in training and in writing. A trained folder's card is here too."""

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file

import softmask
from softmask import InputError

TEXT = "The Eagle is a wonderful restaurant"


def letters(words):
    return [len(word) for word in words]


def earliest(words):
    return [-at for at in range(len(words))]


def appearing(sample):
    """The frame from which each word shows for good."""
    frames = sample.trajectory
    return [sum(frame.tokens[at] is None for frame in frames) for at in range(len(sample.tokens))]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, toy_sentences):
    path = tmp_path_factory.mktemp("private-place") / "secret-name.txt"
    path.write_text("\n".join(toy_sentences * 2))
    return path


@pytest.fixture(scope="module")
def trained(corpus):
    return softmask.train(corpus, corpus.parent / "mine", steps=3, importance=letters)


def test_it_ranks_the_forward_process():
    ranked = softmask.importance(TEXT, importance=letters).words
    assert [word.importance for word in ranked] == [3, 5, 2, 1, 9, 10]
    last = softmask.load(importance=letters).corrupt(TEXT).trajectory[-1]
    assert [position.bucket for position in last.positions] == [word.bucket for word in ranked] == [2, 2, 3, 3, 1, 1]


def test_it_is_the_order_of_writing_and_sees_the_given_words(bert):
    seen = []
    model = softmask.load(bert[0], importance=lambda words: seen.append(words) or earliest(words))
    (sample,) = model.generate(template="this ___ ___ ___", seed=0)
    assert appearing(sample) == [0, 3, 2, 1]
    assert {words[0] for words in seen} == {"this"}

    (sample,) = softmask.load(importance=earliest).generate(length=6, steps=12, candidates=1, seed=0)
    assert [position.bucket for position in sample.trajectory[-1].positions] == [1, 1, 2, 2, 3, 3]
    assert "trained on its own order" in sample.notes[0]


def test_it_changes_what_is_learned(trained, corpus, tmp_path):
    other = softmask.train(corpus, tmp_path / "other", steps=3, importance=earliest)
    own, others = (load_file(folder / "weights.safetensors")["denoiser.features"] for folder in (trained, other))
    assert not torch.equal(own, others)


def test_a_folder_keeps_each_words_mean_score_in_the_functions_place(trained):
    quickly = {"seed": 0, "steps": 6, "candidates": 1, "length": 5}
    (with_function,) = softmask.load(trained, importance=letters).generate(**quickly)
    (without,) = softmask.load(trained).generate(**quickly)
    assert list(without.trajectory) == list(with_function.trajectory)
    assert not with_function.notes
    assert "test_own_importance:letters" in without.notes[0]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda words: 1 / 0, "raised ZeroDivisionError"),
        (lambda words: [1], r"not the shape \(1,\)"),
        (lambda words: [float("nan")] * len(words), "NaN"),
    ],
)
def test_a_faulty_function_is_named_with_its_step(function, cause, corpus, tmp_path):
    model = softmask.load(importance=function)
    with pytest.raises(InputError, match=f"^At step 1, .* importance=.*{cause}"):
        model.generate(length=5)
    with pytest.raises(InputError, match=f"forward process, .* importance=.*{cause}"):
        model.corrupt(TEXT)
    with pytest.raises(InputError, match=f"first step of training, .* importance=.*{cause}"):
        softmask.train(corpus, tmp_path / "new", steps=2, importance=function)
    assert not (tmp_path / "new" / "config.json").exists()
    assert model.generate(length=5, order="random", steps=2, candidates=1)


def test_a_trained_folder_and_its_clean_copy_have_a_card_that_gives_nothing_away(trained, tmp_path):
    card = ModelCard.load(trained / "README.md")
    assert card.data.library_name == "softmask"
    assert "| Steps | 3 |" in card.text
    assert not [word for word in ("private-place", "secret-name", "themselves", "mine") if word in str(card)]
    assert (softmask.clean(trained, tmp_path / "copy") / "README.md").read_text() == str(card)
