"""Pieces that are drawn one by one make whole words and whole contractions."""

import re

import pytest
import torch

BROKEN = re.compile(r"(?<!n)'t\b|\b(?:don|didn|doesn|isn|wasn)\b(?!'t)|'\w+'\w")


def best_allowed(english, left, right, wanted):
    """Return which of the `wanted` pieces, from the likeliest down, is written between two pieces."""
    alphabet = english._system.model.alphabet  # noqa: SLF001
    spellings = alphabet.pieces.spellings
    showing = torch.tensor([[spellings.index(left), alphabet.pieces.mask, spellings.index(right)]])
    logits = torch.full((1, 1, len(spellings)), -30.0)
    for rank, spelling in enumerate(wanted):
        logits[0, 0, spellings.index(spelling)] = -rank
    forbidden = alphabet.spelling.forbidden(showing, torch.tensor([[1]]), torch.tensor([[0]]))
    return spellings[int(alphabet.spelling.enforce(logits, forbidden).argmax())]


@pytest.mark.parametrize(
    ("left", "right", "wanted", "written"),
    [
        (" didn", " go", [" really", "'s", "'t"], "'t"),
        (" don", " go", ["ot", "'t"], "'t"),
        (" I", "ot", [" don", " can"], " can"),
        (" does", " go", ["'t", " not"], " not"),
        (" I", "'t", [" do", " don"], " don"),
        (" I", " go", [" didn", " can"], " can"),
        ("'re", " here", ["'t", "'s", "n", " not"], " not"),
        (" do", " you", ["'", ","], ","),
        (" boys", " bikes", ["'", ","], "'"),
        (" can", " go", ["'t", " not"], "'t"),
    ],
)
def test_no_contraction_is_broken_however_likely_the_denoiser_finds_it(english, left, right, wanted, written):
    assert best_allowed(english, left, right, wanted) == written


@pytest.mark.parametrize("asked", [{}, {"noise": "gaussian", "steps": 8}, {"sampler": "unmasking"}])
def test_hot_draws_around_a_negation_stay_whole(english, asked):
    samples = english.generate(16, template="No, I ___ ___ know.", seed=0, temperature=1.2, **asked)
    texts = [sample.text for sample in samples]
    assert any("n't" in text for text in texts)
    assert [text for text in texts if BROKEN.search(text)] == []


def test_a_low_temperature_does_not_make_a_negation_of_every_third_sentence(english):
    """After "I" and a mask, 't is the likeliest piece, though most such sentences are no negations."""
    asked = {"template": "I ___ ___ ___ ___ ___ .", "seed": 0, "steps": 2, "temperature": 0.55, "looks": 0}

    def negations(**more):
        first_draws = [sample.trajectory[1].positions[2].word for sample in english.generate(16, **asked, **more)]
        return sum(word.endswith("'t") for word in first_draws)

    assert negations() < negations(plain=True) / 2
