"""Left-to-right systems, trained here on toy corpora."""

import itertools
import json
import shutil

import pytest

import softmask
from softmask import InputError
from softmask.baselines.systems import SYSTEMS
from softmask.runtime.folders.common import find_model

CONDITIONAL = [name for name, system in SYSTEMS.items() if system.conditional]
NAMES = [f"{first} {second}" for first in ("Old", "Red", "Big", "New") for second in ("Mill", "Oak", "Inn")]
FOODS = ["Thai", "Greek", "Irish"]
QUICK = {"batch_tokens": 150, "min_count": 1, "device": "cpu"}


def text_of(name, food, view):
    return f"{name} serves {food} food by the {view}."


@pytest.fixture(scope="module")
def venues(tmp_path_factory):
    """Old Mill never serves Irish food."""
    records = (one for one in itertools.product(NAMES, FOODS, ["sea", "park"]) if one[:2] != ("Old Mill", "Irish"))
    rows = ['"name[{}], food[{}], view[{}]",{}'.format(*record, text_of(*record)) for record in records]
    path = tmp_path_factory.mktemp("venues") / "venues.csv"
    path.write_text("\n".join(["mr,ref", *rows * 2]))
    return path


@pytest.fixture(scope="module")
def ngram(venues):
    return softmask.train(venues, venues.parent / "ngram", system="ngram-additive", steps=120, **QUICK)


@pytest.fixture(scope="module")
def transformer(toy_corpus):
    return softmask.train(toy_corpus[0], toy_corpus[0].parent / "base", system="transformer", steps=50, **QUICK)


@pytest.mark.parametrize("system", CONDITIONAL)
def test_it_learns_to_say_a_record_whole_or_partial_and_with_a_new_pair_of_values(venues, tmp_path, system, device):
    options = QUICK | {"system": system, "reverse": system == "lstm-seq2seq", "device": device}
    model = softmask.load(softmask.train(venues, tmp_path / "model", steps=200, **options), device)
    record = {"name": "Old Mill", "food": "Irish", "view": "sea"}
    for search in ("greedy", "beam"):
        assert model.generate(content=record, search=search)[0].text == text_of(*record.values())
    texts = [sample.text for sample in model.generate(20, seed=0, content="food=Greek")]
    assert sum("Greek" in text for text in texts) >= 16
    assert len(set(texts)) > 1


def test_a_beams_hypotheses_are_in_its_frames_and_in_its_saved_file(ngram, tmp_path):
    (sample,) = softmask.load(ngram).generate(content="name=Red Oak", search="beam", beam=3)
    scores = [[hypothesis.score for hypothesis in frame.hypotheses] for frame in sample.trajectory[2:]]
    assert {len(some) for some in scores} == {3}
    assert scores[-1] == sorted(scores[-1], reverse=True)
    assert sample.trajectory[-1].hypotheses[0].text == sample.text
    for frame in sample.trajectory:
        assert frame.tokens == sorted(frame.tokens, key=lambda token: token is None)
    sample.save(tmp_path / "beam.json")
    opened = softmask.open_sample(tmp_path / "beam.json")
    assert [one.text for one in opened.trajectory[4].hypotheses] == [
        one.text for one in sample.trajectory[4].hypotheses
    ]


def test_a_sample_depends_on_its_seed_and_not_on_the_others(ngram):
    model, options = softmask.load(ngram), {"seed": 3, "temperature": 2}
    few, many = ([sample.text for sample in model.generate(n, **options)] for n in (3, 70))
    assert few == many[:3]
    assert len(set(many)) > 20


def test_fudge_learns_to_steer(toy_corpus, transformer, tmp_path, device):
    options = {"base": transformer, "labels": toy_corpus[1], "batch_tokens": 150, "device": device}
    fudge = softmask.load(softmask.train(toy_corpus[0], tmp_path / "f", system="fudge", steps=160, **options), device)

    def share(met, **control):
        runs = (fudge.generate(20, seed=0, steering=mode, **control) for mode in ("paper", "none"))
        steered, unsteered = (sum(met(sample.tokens) for sample in samples) for samples in runs)
        return steered >= 18 and unsteered <= 14

    assert share(lambda tokens: "dogs" in tokens, content="animal=dogs")
    assert share(lambda tokens: len(tokens) == 5, length=5)
    assert share(lambda tokens: tokens[1] not in ("old", "red"), pos="DET NOUN VERB PRON PUNCT")
    assert share(lambda tokens: tokens[1] not in ("old", "red"), tree="(S (NP * *) (VP * (NP *)) *)")


def test_pplm_trains_its_attribute_model_alone(toy_corpus, transformer, tmp_path, device):
    options = {"system": "pplm", "base": transformer, "batch_tokens": 150, "device": device}
    pplm = softmask.load(softmask.train(toy_corpus[0], tmp_path / "pplm", steps=50, **options))
    assert pplm.training["dev_loss"][-1][1] < 2  # Knowing only that one value in six is there gives 2.7.
    free, base = ([s.text for s in model.generate(8, seed=0)] for model in (pplm, softmask.load(transformer)))
    assert free == base


def test_pplm_moves_towards_a_value_and_its_kl_term_holds_it_back(tmp_path, device):
    path = shutil.copytree(find_model("pplm"), tmp_path / "pplm") / "config.json"
    config = json.loads(path.read_bytes())

    def met(**strengths):
        path.write_text(json.dumps(config | {"strengths": config["strengths"] | strengths}))
        samples = softmask.load(path.parent, device).generate(16, seed=0, steps=20, content="area=riverside")
        return sum("riverside" in sample.tokens for sample in samples)

    assert met() > max(met(updates=0), met(kl=100)) + 3


def test_a_resumed_run_equals_an_unbroken_one(venues, tmp_path):
    def interrupt(progress):
        if progress.step == 26:
            raise KeyboardInterrupt

    options = {"system": "csm-rnn", "steps": 29, **QUICK}
    with pytest.raises(KeyboardInterrupt):
        softmask.train(venues, tmp_path / "broken", on_progress=interrupt, **options)
    folders = [softmask.train(venues, tmp_path / name, resume=name == "broken", **options) for name in ("broken", "b")]
    assert len({(folder / "weights.safetensors").read_bytes() for folder in folders}) == 1


def test_an_ensemble_averages_its_members_probabilities(venues, ngram, tmp_path):
    other = softmask.train(venues, tmp_path / "other", system="ngram-additive", steps=2, seed=1, **QUICK)
    joined = softmask.ensemble([ngram, other], tmp_path / "joined")
    # An empty text is one prediction: its end.
    one, two, both = (1 / softmask.load(folder).perplexity([[]], [{}]) for folder in (ngram, other, joined))
    assert both == pytest.approx((one + two) / 2, rel=1e-3)
    assert two > 2 * one
    unlike = softmask.train(venues, tmp_path / "unlike", system="ngram-multiplicative", steps=1, **QUICK)
    for models, cause in (([ngram], "2 to 16"), ([ngram, unlike], "differ"), ([ngram, "soft-mask"], "from a record")):
        with pytest.raises(InputError, match=cause):
            softmask.ensemble(models, tmp_path / "refused")
    assert not (tmp_path / "refused").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pos": "DET NOUN"}, "can't take tags: it takes content"),
        ({"template": "A ___"}, "can't take blanks"),
        ({"content": "food=Welsh"}, "Welsh"),
        ({"search": "deep"}, "sample, greedy, beam"),
        ({"search": "greedy", "candidates": 2}, "always finds the same"),
        ({"beam": 3}, "--search beam"),
        ({"search": "beam", "beam": 0}, "from 1 to 32"),
    ],
)
def test_what_a_system_cannot_do_is_named(ngram, options, cause):
    with pytest.raises(InputError, match=cause):
        softmask.load(ngram).generate(**options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"system": "rnn"}, "lstm-seq2seq"),
        ({"system": "csm-rnn", "reverse": True}, "takes no --reverse"),
        ({"system": "csm-rnn", "twin": True}, "takes no --twin"),
        ({"reverse": True}, "diffusion takes no --reverse"),
        ({"system": "pplm"}, "--base"),
        ({"system": "fudge", "base": "fudge"}, "--labels"),
        ({"system": "csm-rnn"}, "no records"),
    ],
)
def test_options_that_do_not_fit_the_system_are_named(toy_file, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        softmask.train(toy_file, tmp_path / "out", steps=1, **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "change", [{"system": "rnn"}, {"members": 0}, {"copied": ["age"]}, {"fields": []}, {"decoding": {"beam": -1}}]
)
def test_a_damaged_config_is_named(ngram, tmp_path, change):
    path = shutil.copytree(ngram, tmp_path / "model") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(InputError, match=r"config\.json is damaged"):
        softmask.load(path.parent)
