"""The samplers, over a denoiser that is exactly right: Bayes' rule on a language of a few sentences."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from softmask.core.denoiser import Denoiser, Prediction
from softmask.core.orders import ORDERS
from softmask.core.samplers import ancestral, fade, fresh_randomness, pure_noise, redraw, unmask
from softmask.core.schedule import NOISES
from softmask.core.transformer import Architecture
from softmask.diffusion.alphabet import Alphabet
from softmask.diffusion.chance import RandomNumbers
from softmask.diffusion.guided import Rules
from softmask.diffusion.likelihood import draw_masks, likelihood_bound
from softmask.diffusion.model import Diffusion
from softmask.diffusion.run import Reversal, run as run_batch
from softmask.diffusion.samplers import SAMPLERS
from softmask.diffusion.settings import PlainSettings, SamplerSettings
from softmask.text.statistics import CorpusStatistics
from softmask.text.vocabulary import Vocabulary

PLAIN = SamplerSettings(steps=60, pace=1, cooling=1, margin=1e3, rarity=0, revision=0, echo=0, persistence=0)
ANIMALS = {"the cat purrs": 5, "the dog barks": 3, "the owl hoots": 2}


class Oracle(Denoiser):
    """p(sentence | x) ∝ p(sentence) · Π N(x; √ᾱ·e(w), 1 − ᾱ). It keeps what it was shown."""

    def __init__(self, language):
        super().__init__()
        self.vocabulary = Vocabulary(sorted({word for text in language for word in text.split()}))
        self.shape = Architecture(latent=len(self.vocabulary))
        self.table = torch.nn.Parameter(5 * torch.eye(len(self.vocabulary)))
        self.sentences = torch.tensor([self.vocabulary.encode(text.split()) for text in language])
        self.prior, self.shown = torch.tensor(list(language.values())).log(), []

    def embeddings(self):
        return self.table

    def forward(self, latents, time, signal, texts):
        self.shown.append((latents, time, signal))
        level = signal[:, None]
        distances = (latents[:, None] - level.sqrt()[..., None] * self.table[self.sentences]).square().sum(-1)
        posterior = (self.prior - (distances / (2 * (1 - level).clamp_min(1e-3))).sum(-1)).softmax(-1)
        spelled = torch.nn.functional.one_hot(self.sentences, len(self.vocabulary)).float()
        return Prediction(torch.einsum("bs,spw->bpw", posterior, spelled).clamp_min(1e-20).log(), latents)


def exact_model(language, noise="soft-mask"):
    oracle = Oracle(language)
    texts = [text.split() for text, times in language.items() for _ in range(times)]
    return Diffusion(oracle, Alphabet(oracle.vocabulary), CorpusStatistics.count(texts), NOISES[noise])


@torch.no_grad()
def run(language, count, sampler="redrawing", noise="soft-mask", settings=PLAIN, slots=None, order=None):
    """The texts, the steps, and what the denoiser was shown."""
    model = exact_model(language, noise)
    oracle = model.denoiser
    length = oracle.sentences.shape[1]
    start = pure_noise(model.alphabet.encode([slots or [None] * length] * count), model.schedule)
    random = RandomNumbers([np.random.default_rng(row) for row in range(count)], [length] * count, model.device)
    how = Reversal(model.schedule, SAMPLERS[sampler], ORDERS[order or "importance"], settings)
    steps = list(run_batch(model, how, start, random, Rules()))
    written = Counter(" ".join(oracle.vocabulary.words[word] for word in row) for row in steps[-1].ids.tolist())
    return written, steps, oracle


@pytest.mark.parametrize("noise", NOISES)
def test_redrawing_one_word_keeps_its_distribution(noise):
    """Noising a draw from the posterior, and drawing again, is a Gibbs step."""
    written, _, _ = run({"yes": 7, "no": 2, "maybe": 1}, 2000, noise=noise)
    assert {word: count / 2000 for word, count in written.items()} == pytest.approx(
        {"yes": 0.7, "no": 0.2, "maybe": 0.1}, abs=0.03
    )


def test_redrawing_under_gaussian_noise_writes_each_sentence_as_often_as_the_language_does():
    written, _, _ = run(ANIMALS, 1000, noise="gaussian")
    assert [written[text] / 1000 for text in ANIMALS] == pytest.approx([0.5, 0.3, 0.2], abs=0.04)


def test_ranking_the_drawn_words_keeps_to_the_language_but_favours_its_commonest_sentence():
    """Of two drawn words, the commoner gets its signal first. That is the drift which rarity is there to correct."""
    plain, corrected = (run(ANIMALS, 1000, settings=replace(PLAIN, rarity=rarity))[0] for rarity in (0, 0.63))
    assert min(sum(written[text] for text in ANIMALS) for written in (plain, corrected)) >= 990
    assert plain["the cat purrs"] > 650
    assert 500 < corrected["the cat purrs"] < plain["the cat purrs"] - 50


def test_fading_has_no_such_drift_and_begins_with_the_word_that_it_expects_to_be_easy():
    written, steps, _ = run(ANIMALS, 1000, "fading", settings=replace(PLAIN, steps=12))
    assert [written[text] / 1000 for text in ANIMALS] == pytest.approx([0.5, 0.3, 0.2], abs=0.04)
    assert steps[2].signal[0].tolist() == pytest.approx([0.875, 0, 0], abs=0.01)
    assert steps[5].signal[0].sort().values.tolist() == pytest.approx([0, 0.875, 1], abs=0.01)
    assert max(int(((step.signal > 0) & (step.signal < 0.98)).sum(-1).max()) for step in steps) == 2


def test_a_plain_fade_rises_evenly():
    _, steps, _ = run(ANIMALS, 10, "fading", settings=PlainSettings(steps=12))
    assert steps[2].signal[0].sort().values.tolist() == pytest.approx([0, 0, 0.5], abs=0.01)


@pytest.mark.parametrize(
    ("sampler", "noise", "order"),
    [
        ("ancestral", "gaussian", None),
        *((sampler, "soft-mask", "random") for sampler in ("fading", "unmasking", "remasking")),
        ("unmasking", "soft-mask", "left-to-right"),
    ],
)
def test_the_plain_loop_writes_each_sentence_as_often_as_the_language_does(sampler, noise, order):
    written, _, _ = run(ANIMALS, 1000, sampler, noise, PlainSettings(steps=60), order=order)
    assert [written[text] / 1000 for text in ANIMALS] == pytest.approx([0.5, 0.3, 0.2], abs=0.04)


def test_confidence_favours_the_commonest_sentence_and_words_that_appear_together_clash():
    pairs = {"cats purr": 3, "dogs bark": 2}
    assert run(pairs, 1000, "unmasking", settings=PlainSettings(steps=2), order="confidence")[0]["cats purr"] > 790
    assert 430 < sum(run(pairs, 1000, "unmasking", settings=PlainSettings(steps=1))[0][text] for text in pairs) < 580


def test_a_hard_mask_is_all_or_nothing_and_only_remasking_takes_a_word_back():
    for sampler, takes_back in (("unmasking", False), ("remasking", True)):
        signal = torch.stack([step.signal for step in run(ANIMALS, 50, sampler, settings=PlainSettings(steps=9))[1]])
        assert signal.unique().tolist() == [0, 1]
        assert signal.sum(-1).T.unique(dim=0).tolist() == [[0, 1, 1, 1, 2, 2, 2, 3, 3]]
        assert (signal.diff(dim=0) < 0).any() == takes_back


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_given_word_decides_the_others(sampler):
    assert run(ANIMALS, 50, sampler, slots=[None, None, "hoots"])[0] == {"the owl hoots": 50}


@pytest.mark.parametrize(("sampler", "persistence"), [("redrawing", 0), ("redrawing", 0.7), ("clamping", 0)])
def test_the_denoiser_is_shown_the_forward_process_of_the_sentence_held(sampler, persistence):
    _, steps, oracle = run(
        {"the cat purrs": 1}, 2000, sampler, settings=replace(PLAIN, steps=10, persistence=persistence)
    )
    assert [round(500 * float(time)) for _, time, _ in oracle.shown] == list(range(500, 0, -50))
    for step, (latents, time, signal) in zip(steps, oracle.shown[1:], strict=False):
        torch.testing.assert_close(signal, NOISES["soft-mask"].signal(500 * time, step.buckets))
        noise = (latents - signal.sqrt()[..., None] * oracle.table[step.ids].detach()) / (1 - signal).sqrt()[..., None]
        assert noise.mean(0).abs().max() < 0.1
        assert float(noise.var()) == pytest.approx(1, abs=0.05)


def test_the_easy_word_has_its_signal_while_the_others_are_still_noise():
    _, steps, _ = run(ANIMALS, 20)
    assert steps[19].signal[:, 0].min() > 0.9
    assert steps[18].signal[:, 1:].max() == 0
    assert run(ANIMALS, 20, noise="gaussian")[1][19].signal.unique().tolist() == pytest.approx(
        [1 - (2 / 3) ** 0.5], abs=0.01
    )


def test_the_margin_rules_out_an_unlikely_word_and_rarity_favours_it():
    def share(**settings):
        return (
            run({"yes": 9, "no": 1}, 500, settings=replace(PLAIN, steps=2, **settings))[1][0].ids.eq(1).float().mean()
        )

    assert [share(margin=2), share(), share(rarity=1)] == pytest.approx([0, 0.1, 0.5], abs=0.05)


@pytest.mark.parametrize(
    ("sample", "noise"), [(redraw, "gaussian"), (ancestral, "gaussian"), (fade, "soft-mask"), (unmask, "soft-mask")]
)
@torch.no_grad()
def test_a_sampler_of_the_core_needs_nothing_else_to_write_the_language(sample, noise):
    torch.manual_seed(0)
    model = exact_model(ANIMALS, noise)
    texts = model.alphabet.encode([[None] * 3] * 1000)
    start = pure_noise(texts, model.schedule)
    chances = fresh_randomness(texts, model.denoiser.shape.latent)
    *_, last = sample(model.denoiser, model.schedule, model.ranker, start, range(490, -1, -10), chances)
    shares = (last.texts.ids[:, None] == model.denoiser.sentences).all(-1).float().mean(0)
    assert shares.tolist() == pytest.approx([0.5, 0.3, 0.2], abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_of_an_exact_denoiser_is_the_true_log_probability(seed):
    language = {"the cat purrs here": 5, "the cat sleeps there": 1, "a cat sleeps here": 2, "a dog sleeps there": 2}
    model = exact_model(language)
    bounds = [likelihood_bound(model, model.vocabulary.encode(text.split()), 2000, seed) for text in language]
    assert bounds == pytest.approx(np.log([0.5, 0.1, 0.2, 0.2]), abs=0.06)


def test_a_few_draws_are_unbiased_too():
    masks = [masked for seed in range(3000) for masked in draw_masks(4, 3, seed)]
    # Each size has a quarter of the draws, which its 4, 6, 4 or 1 sets share evenly.
    for masked, count in Counter(map(tuple, masks)).items():
        assert count / len(masks) == pytest.approx(1 / 4 / math.comb(4, len(masked)), abs=0.01)
