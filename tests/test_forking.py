"""Reaching into a run: forks, forbidden and locked words, and why a word was written."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import softmask
from softmask import InputError
from softmask.diffusion.chance import RandomNumbers

QUICK = {"seed": 0, "length": 10, "steps": 12, "candidates": 1}


def assert_forked(fork, sample, step, position, word):
    assert fork.trajectory[:step] == sample.trajectory[:step]
    assert {frame.tokens[position] for frame in fork.trajectory[step:]} == {word}
    assert (fork.tokens[position], fork.given[position], len(fork.tokens)) == (word, True, len(sample.tokens))
    opened = softmask.open_sample(fork.export("json"))  # That checks the times, and that all parts fit.
    assert (opened.text, opened.tokens) == (fork.text, fork.trajectory[-1].tokens)


@pytest.mark.parametrize("sampler", softmask.SAMPLERS)
@pytest.mark.parametrize("step", [0, 3, 12])
def test_a_fork_keeps_the_past_and_holds_its_word(model, sampler, step):
    (sample,) = model.generate(sampler=sampler, **QUICK)
    fork = model.fork(sample, step=step, position=4, word="Indian")
    assert_forked(fork, sample, step, 4, "Indian")
    assert [frame.t for frame in fork.trajectory] == [frame.t for frame in sample.trajectory]


def test_a_fork_has_the_noise_of_the_kept_candidate_and_of_its_own_sample(model, monkeypatch):
    noises = []
    draw = RandomNumbers.noises
    monkeypatch.setattr(
        RandomNumbers, "noises", lambda *given, **more: iter(noises.append([*draw(*given, **more)]) or noises[-1])
    )
    sample = model.generate(2, **QUICK | {"candidates": 4})[1]
    model.fork(sample, step=5, position=0, word="The")
    *batches, forked = noises
    rows = [row for batch in batches for row in batch[5]]
    assert forked[5][0].equal(rows[4 + sample.origin.candidate])


def test_with_the_same_word_and_noise_the_future_is_mostly_the_same_and_another_word_changes_it(model):
    kept = Counter()
    for sample in model.generate(6, sampler="unmasking", **QUICK):
        at = next(at for at, word in enumerate(sample.trajectory[4].tokens) if word)
        reseeded = replace(sample, request={**sample.request, "seed": 1})
        for name, run, word in (
            ("same", sample, sample.tokens[at]),
            ("other noise", reseeded, sample.tokens[at]),
            ("other word", sample, "riverside"),
        ):
            fork = model.fork(run, step=4, position=at, word=word)
            kept[name] += sum(fork.tokens[other] == sample.tokens[other] for other in range(10) if other != at)
    assert kept["same"] > 5 + max(kept["other noise"], kept["other word"])


def test_a_saved_fork_is_forked_again_and_an_earlier_fork_undoes_a_later_one(model):
    (sample,) = model.generate(content="food=Chinese", **QUICK)
    first = softmask.open_sample(model.fork(sample, step=4, position=0, word="Zizzi").export("json"))
    second = model.fork(first, step=6, position=3, word="cheap", judge=softmask.Analyser())
    assert_forked(second, first, 6, 3, "cheap")
    assert (second.tokens[0], second.request["forks"]) == ("Zizzi", ["4 0 Zizzi", "6 3 cheap"])
    assert (len(second.confidence["content"]), len(second.verdicts)) == (13, 1)
    third = model.fork(second, step=2, position=5, word="pub")
    assert (third.request["forks"], np.flatnonzero(third.given).tolist()) == (["2 5 pub"], [5])
    assert third.text == model.fork(sample, step=2, position=5, word="pub").text


@pytest.mark.parametrize(
    ("asked", "fork", "cause"),
    [
        ({}, {"word": "walrus"}, "can't write 'walrus'"),
        ({}, {"word": "coffee shop"}, "one token"),
        ({}, {"word": " "}, "is empty"),
        ({}, {"step": 13}, "step must be a whole number from 0 to 12"),
        ({}, {"position": -1}, "position must be a whole number from 0 to 4"),
        ({"template": "The ___ ___ ___ ."}, {}, "fixed by the control template"),
        ({"rewrite": "Zizzi is a pub.", "lock": "zizzi"}, {}, "fixed by the control lock"),
        ({"avoid": "PUB"}, {}, "among the words to avoid"),
        ({"pos": "DET NOUN AUX ADJ PUNCT"}, {}, "ask for DET .* 'pub' is NOUN"),
    ],
)
def test_a_fork_that_cannot_be_names_its_cause(model, asked, fork, cause):
    (sample,) = model.generate(**QUICK | {"length": 5} | asked)
    with pytest.raises(InputError, match=cause):
        model.fork(sample, **{"step": 2, "position": 0, "word": "pub"} | fork)


def test_a_saved_run_cannot_name_the_fields_that_only_the_library_sets(model):
    (sample,) = model.generate(length=6, seed=0, steps=4, candidates=1)
    edited = replace(sample, request={**sample.request, "tuning": 3, "stepped": "x", "framed": 1})
    fork = {"step": 1, "position": 2, "word": "pub"}
    assert model.fork(edited, **fork).trajectory == model.fork(sample, **fork).trajectory


def test_only_the_diffusion_model_that_made_a_run_forks_it(model):
    fork = {"step": 1, "position": 0, "word": "The"}
    (sample,) = model.generate(order=lambda words: words.entropy, **QUICK)
    assert model.fork(sample, **fork).tokens[0] == "The"
    with pytest.raises(InputError, match="order was a function"):
        model.fork(softmask.open_sample(sample.export("json")), **fork)
    with pytest.raises(InputError, match="made by 'soft-mask'"):
        softmask.load("gaussian").fork(sample, **fork)
    with pytest.raises(InputError, match="left to right"):
        softmask.load("csm-rnn").fork(sample, **fork)


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"complete": "We  went to the zoo.\nThere we ... and went home."},
        {"rewrite": "My sister doesn't like her old bicycle.", "strength": 0.6},
        {"length": 6, "noise": "gaussian", "steps": 6},
    ],
)
def test_english_is_forked_with_a_word_of_several_pieces(english, asked):
    (sample,) = english.generate(seed=1, **asked)
    position = next(at for at, word in enumerate(sample.trajectory[0].tokens) if word is None)
    fork = english.fork(sample, step=1, position=position, word="giraffe")
    assert_forked(fork, sample, 1, position, "giraffe")
    if "complete" in asked:
        assert fork.text.startswith("We  went to the zoo.\nThere we giraffe")
        assert fork.text.endswith(" and went home.")


def test_an_avoided_word_is_never_held_and_the_inspector_says_where_it_would_have_been(model):
    (free,) = model.generate(**QUICK)
    words = [word for word in free.tokens if word.isalpha()][:3]
    (sample,) = model.generate(avoid=", ".join(words).upper(), **QUICK)
    positions = [position for frame in sample.trajectory[1:] for position in frame.positions]
    assert not {position.word.lower() for position in positions} & {word.lower() for word in words}
    assert any("to be avoided" in position.note for position in positions)
    marks = model.generate(avoid=['"."', '","'], **QUICK)[0]
    assert not {".", ","} & set(model.generate(avoid=marks.request["avoid"], **QUICK)[0].tokens + marks.tokens)


def test_english_avoids_a_word_of_one_piece_or_of_several(english):
    text = "The giraffe is my favourite animal. At the zoo, I always run to see the ___."
    assert english.generate(complete=text, seed=0)[0].tokens[-2].startswith("giraffe")
    assert english.generate(complete=text, seed=0, avoid="giraffe, giraffes")[0].text.count("giraffe") == 1
    (sample,) = english.generate(template="I ___ ___ know what you mean.", seed=0, avoid="n't, do")
    assert not {"n't", "do"} & set(sample.tokens)


def test_a_rewrite_keeps_its_locked_words_and_loses_its_avoided_ones(model):
    text = "The Eagle is a cheap pub near the river."
    for sample in model.generate(3, rewrite=text, strength=0.9, lock="eagle, river", seed=0, steps=8, candidates=1):
        assert (sample.tokens[1], sample.tokens[8], sample.given.count(True)) == ("Eagle", "river", 2)
    (sample,) = model.generate(rewrite=text, strength=0.05, avoid="is", seed=0, steps=8, candidates=1)
    assert "is" not in sample.tokens


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"avoid": "coffee shop"}, "single words"),
        ({"avoid": ","}, "from 1 to 50 words"),
        ({"avoid": "pub", "keywords": "Pub"}, "a keyword asks for it"),
        ({"avoid": "chinese", "content": "food=Chinese"}, "the content asks for it"),
        ({"lock": "pub"}, "Give a text to rewrite"),
        ({"rewrite": "A pub.", "lock": "inn"}, "not in the text"),
        ({"rewrite": "A pub.", "lock": "pub", "avoid": "pub"}, "a locked word asks for it"),
    ],
)
def test_lists_that_cannot_hold_are_refused(model, asked, cause):
    with pytest.raises(InputError, match=cause):
        model.generate(**asked)


def test_why_finds_the_word_that_decided(model, english):
    for writer, text, position, word, reason in (
        (model, "The Mill is family ___ and cheap.", 4, "friendly", "family"),
        (english, "She hurt ___ when she fell.", 2, "herself", "hurt"),
    ):
        (sample,) = writer.generate(template=text, seed=0, candidates=1, temperature=0.1)
        why = writer.why(sample, position=position)
        assert (why.word, why.influences[0].word, why.context[position]) == (word, reason, None)
        assert why.influences[0].nats > 1
        assert sample.trajectory[why.step].tokens[position] == word != sample.trajectory[why.step - 1].tokens[position]
        with pytest.raises(InputError, match="it was given"):
            writer.why(sample, position=0)
        with pytest.raises(InputError, match="still masked"):
            writer.why(sample, position=position, step=0)


def test_why_tells_what_steering_and_a_correction_added(model):
    asked = {"template": "It serves ___ food .", "seed": 0, "steps": 6, "candidates": 1}
    (steered,) = model.generate(content="food=Japanese", **asked)
    why = model.why(softmask.open_sample(steered.export("json")), position=2)
    assert why.word == "Japanese"
    assert why.added["steering"] > 0.5
    counts = model.statistics
    surprisal = -math.log(counts.words["Japanese"].times / counts.tokens)
    assert why.added["rarity"] == pytest.approx(0.63 * surprisal, abs=0.01)
    assert model.why(model.generate(plain=True, **asked)[0], position=2).added == {}


def test_the_candidates_before_a_negation_are_words_that_a_fork_takes(english):
    (sample,) = english.generate(template="Sorry, I ___ ___ hear you.", seed=0, looks=0)
    offered = [word for word, _ in sample.trajectory[1].positions[3].candidates]
    assert "did" in offered
    assert not {"didn", "couldn", "don"} & set(offered)
    assert english.fork(sample, step=1, position=3, word="did").tokens[3] == "did"
