"""A changed run beside its earlier future: its link, its limits, and what is said about it."""

from dataclasses import replace
from urllib.parse import parse_qsl

import pytest

import softmask
from softmask import InputError
from softmask_app import futures, links
from softmask_app.reel import reel_of, tally
from softmask_app.runs import MAX_FORKS, Runner
from softmask_app.verdicts import verdict_blocks

QUICK = {"seed": 3, "steps": 6, "candidates": 1}


@pytest.fixture
def runner(model):
    return Runner({model.name: model}, {}, softmask.Analyser())


def followed(runner, query):
    run = runner.linked(dict(parse_qsl(query)))
    return runner.samples(run)[0][run.chosen - 1]


@pytest.mark.parametrize(
    "controls",
    [
        {"length": 8, "n": 2, "candidates": 2},
        {"template": ["The", None, None, None, None, "."]},
        {"complete": "The Mill ___ ___ ___ ...", "avoid": "cheap"},
        {"rewrite": "Zizzi is a cheap pub near the river.", "strength": 0.9},
    ],
)
def test_the_link_of_every_change_gives_both_futures_again(runner, model, controls):
    sample = model.generate(**QUICK | controls)[-1]
    forked = runner.fork(sample, 2, 3, ";")
    later = runner.fork(forked, 3, 4, "pub")
    undone = runner.fork(later, 1, 2, "river")
    forbidden = runner.forbid(later, sample.tokens[2])
    for changed in (forked, later, undone, forbidden, runner.fork(forbidden, 1, 3, "Aromi")):
        again = followed(runner, runner.link_to(changed))
        assert (again.text, again.versus.text) == (changed.text, changed.versus.text)
        assert links.query_of(again) == links.query_of(changed)
    assert "forks" not in links.query_of(later, later.request)


@pytest.mark.parametrize(
    ("forks", "cause"),
    [
        ("1 2", "a step, a position and a word"),
        ("one 2 pub", "a step, a position and a word"),
        ("99 2 pub", "The step"),
        ("1 -2 pub", "The position"),
        ("1 2 pub " * (MAX_FORKS + 1), f"at most {MAX_FORKS} forks"),
    ],
)
def test_a_link_s_bad_forks_are_explained(runner, forks, cause):
    with pytest.raises(InputError, match=cause):
        followed(runner, links.query(QUICK | {"length": 8, "forks": forks}))


def test_a_change_obeys_the_page_s_limits_and_the_run_s_controls(runner, model):
    (sample,) = model.generate(keywords="river", **QUICK)
    with pytest.raises(InputError, match="a keyword asks for it"):
        runner.forbid(sample, "river")
    with pytest.raises(InputError, match="Steps can be at most"):
        runner.fork(replace(sample, request={**sample.request, "steps": 10**6}), 1, 0, "The")


@pytest.mark.parametrize(
    ("after", "said"),
    [
        ("It is a nice pub .", "In place of “cheap”, the model wrote “nice”."),
        ("It is a pub .", "The model left out “cheap”."),
        ("Zizzi serves French food near the river", "no one word took its place"),
    ],
)
def test_a_forbidden_word_s_successor_is_named_only_if_it_has_one(model, after, said):
    (sample,) = model.generate(**QUICK)
    earlier = replace(sample, tokens=["It", "is", "a", "cheap", "pub", "."])
    changed = replace(sample, tokens=after.split(), request={**sample.request, "avoid": ["cheap"]})
    assert said in futures.outcome(futures.beside(changed, earlier))


def test_a_word_that_only_showed_on_the_way_has_no_successor(model):
    (sample,) = model.generate(**QUICK)
    changed = replace(sample, request={**sample.request, "avoid": ["zebra"]})
    assert "not in the finished text, and forbidding it changed nothing" in futures.outcome(
        futures.beside(changed, sample)
    )


def test_what_holds_by_construction_gets_no_tick(model):
    (sample,) = model.generate(complete="The Mill ...", keywords="river", length=9, judge=softmask.Analyser(), **QUICK)
    assert [verdict.met for verdict in sample.verdicts] == [True, True]
    assert tally(sample.verdicts) == reel_of(sample).lanes[0].title == ""
    assert [block["title"] for block in verdict_blocks(sample)] == ["What the model added"]
    assert tally([replace(sample.verdicts[0], score=0.0)]) == "✗ missed"
