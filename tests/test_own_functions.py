"""A researcher's own guidance and reward, and a run as arrays."""

import numpy as np
import pytest
import torch

import softmask
from softmask import InputError

QUICK = {"seed": 0, "length": 8, "steps": 8, "candidates": 1}


def without_e(words):
    return [-np.inf if "e" in word.lower() else 0 for word in words.vocabulary]


@pytest.mark.parametrize(
    "asked",
    [
        *({"sampler": sampler} for sampler in softmask.SAMPLERS),
        {"order": "confidence"},
        {"pos": "PROPN AUX DET ADJ NOUN ADP NOUN PUNCT"},
        {"keywords": "pub", "candidates": 2},
    ],
)
def test_guidance_writes_without_the_letter_e(model, asked):
    assert "e" not in " ".join(sample.text for sample in model.generate(3, guidance=without_e, **QUICK | asked)).lower()


def test_guidance_holds_in_the_second_look_of_english_and_in_a_fork(english):
    # A high temperature makes slips for the second look to find.
    samples = english.generate(3, guidance=without_e, complete="My dog ...", seed=0, temperature=1.5)
    assert any("taken back" in frame.note for sample in samples for frame in sample.trajectory)
    samples.append(english.fork(samples[0], step=1, position=2, word="ran"))
    assert "e" not in " ".join(sample.text for sample in samples).lower()


def test_guidance_is_added_at_its_position_at_every_step(model):
    seen = []

    def fifth_is_pub(words):
        seen.append(words.probabilities.shape)
        added = torch.zeros(8, len(words.vocabulary))
        added[4, words.vocabulary.index("pub")] = 100
        return added

    (sample,) = model.generate(guidance=fifth_is_pub, **QUICK)
    assert {frame.positions[4].word for frame in sample.trajectory[1:]} == {"pub"}
    assert seen == [(1, 8, len(sample.arrays.vocabulary))] * 8
    assert softmask.open_sample(sample.export("json")).request["guidance"] == "function fifth_is_pub"
    assert model.generate(guidance=lambda words: 0, **QUICK) == model.generate(**QUICK)


@pytest.mark.parametrize("name", ["soft-mask", "csm-rnn"])
def test_the_candidate_with_the_highest_reward_is_kept(name):
    scored = []
    (sample,) = softmask.load(name).generate(reward=lambda text: len(scored.append(text) or text), seed=0, steps=12)
    assert len(set(scored)) > 1
    assert (len(scored), len(sample.text)) == (8, max(map(len, scored)))
    assert sample.rivals[0].risk == -len(sample.text)


def fails_late():
    calls = iter(range(2))
    return lambda words: [next(calls)]


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"guidance": fails_late()}, "At step 3, .* given as guidance= raised StopIteration"),
        ({"guidance": lambda words: [1, 2]}, r"At step 1, .*guidance=.*\(1, 8, \d+\), not \(2,\)"),
        ({"guidance": lambda words: None}, "At step 1, .*guidance=.*not None"),
        ({"guidance": lambda words: np.nan}, "At step 1, .*guidance=.*NaN"),
        ({"guidance": lambda words: -np.inf}, "At step 1, .*guidance=.*no word to write"),
        ({"guidance": 3}, "guidance must be a function"),
        ({"order": lambda words: 1 / 0}, "At step 1, .*order= raised ZeroDivisionError"),
        ({"reward": lambda text: 1 / 0}, "last step of candidate 1, .*reward= raised ZeroDivisionError"),
        ({"reward": lambda text: np.nan}, "last step of candidate 1, .*reward=.*not NaN"),
        ({"reward": lambda text: [1, 2]}, "reward= must return one number"),
        ({"reward": lambda text: text}, "reward= must return one number"),
    ],
)
def test_a_function_that_fails_is_named_with_its_step_and_leaves_the_model_as_it_was(model, asked, cause):
    before = model.generate(**QUICK)
    with pytest.raises(InputError, match=cause):
        model.generate(**QUICK, **asked)
    assert model.generate(**QUICK) == before


def test_the_arrays_are_the_frames_and_the_large_ones_are_kept_on_request(model):
    small = model.generate(**QUICK)[0].arrays
    assert (small.probabilities, small.latents, small.entropy.shape) == (None, None, (8, 8))
    (sample,) = model.generate(keep_arrays=True, **QUICK)
    arrays = sample.arrays
    frames = sample.trajectory[1:]
    assert (arrays.probabilities.shape, arrays.latents.shape) == ((8, 8, len(arrays.vocabulary)), (8, 8, 64))
    assert arrays.times.tolist() == [frame.t for frame in frames]
    assert arrays.signal.tolist() == [[position.signal for position in frame.positions] for frame in frames]
    assert [arrays.vocabulary[word] for word in arrays.ids[-1]] == sample.tokens
    entropy = torch.distributions.Categorical(torch.from_numpy(arrays.probabilities)).entropy()
    np.testing.assert_allclose(arrays.entropy, entropy, atol=1e-3)
    assert arrays.latents[0].var() == pytest.approx(1, abs=0.2)  # The first step reads pure noise.


def test_the_arrays_of_english_have_a_position_for_each_piece(english):
    text = "The giraffe is my favourite animal. At the zoo, I always run to see the ___."
    (sample,) = english.generate(complete=text, seed=0, keep_arrays=True)
    arrays = sample.arrays
    assert len(arrays.token_of) > 1
    assert set(arrays.token_of) == {len(sample.tokens) - 2}
    assert "".join(arrays.vocabulary[piece] for piece in arrays.ids[-1]) == sample.tokens[-2]
    assert arrays.probabilities.shape[:2] == (len(sample.trajectory) - 1, len(arrays.token_of))
