"""Reaching into a run from the inspector: forks, forbidden words, and the reasons for a word."""

import math
import re
from dataclasses import replace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import softmask

QUICK = {"length": 9, "seed": 3, "steps": 8, "candidates": 1}


@pytest.fixture
def sample(model):
    return model.generate(**QUICK)[0]


def opened(page, server, sample, **more):
    page.goto(f"{server}/?{urlencode(QUICK | more)}")
    player = page.locator("#generate-player")
    expect(player.locator(".sm-sentence")).to_have_text(sample.text)
    return player


def test_a_fork_can_be_forked_and_its_link_replays_both_futures(window, server, model, sample):
    player = opened(window, server, sample)
    player.get_by_label("Time").fill("2")
    player.locator(".sm-tile").nth(4).click()
    guess = player.locator("button.sm-candidate").last
    first = model.fork(sample, step=2, position=4, word=guess.locator("bdi").text_content())
    guess.click()
    expect(player.locator(".sm-sentence")).to_have_text([first.text, sample.text])
    differing = [word for word, old in zip(first.tokens, sample.tokens, strict=True) if word != old]
    expect(player.locator(".sm-lane").first.locator(".sm-differs .sm-word")).to_have_text(differing)

    # By the keys alone, and at an earlier step, which undoes the first fork.
    player.get_by_label("Time").fill("1")
    expect(player.locator(".sm-differs")).to_have_count(0)
    player.locator(".sm-tile").nth(7).press("Enter")
    expect(player.get_by_role("group", name="Inspector")).to_be_focused()
    player.get_by_label("A word to put here").press_sequentially("river\n")
    second = model.fork(first, step=1, position=7, word="river")
    expect(player.locator(".sm-sentence")).to_have_text([second.text, first.text])
    expect(player.locator(".sm-chosen .sm-word").first).to_have_text("river")
    expect(player.locator(".sm-player")).to_be_focused()

    link = window.get_by_label("Link to this result").input_value()
    window.locator("#generate-samples label").first.click()
    expect(player.locator(".sm-sentence")).to_have_text([sample.text])
    window.goto(link)
    expect(player.locator(".sm-sentence")).to_have_text([second.text, first.text])


def test_a_refused_fork_names_its_cause_and_leaves_the_run(window, server, sample, markup):
    player = opened(window, server, sample)
    player.locator(".sm-tile").nth(2).click()
    for word, cause in (("zebra", "can't write"), (markup, "holds one token"), (" ", "Type a word")):
        player.get_by_label("A word to put here").fill(word)
        player.get_by_role("button", name="Fork", exact=True).click()
        expect(player.get_by_role("alert")).to_contain_text(cause)
    expect(player.locator(".sm-sentence")).to_have_text([sample.text])


def test_a_piece_of_a_word_is_not_offered(page, sample, tmp_path):
    *earlier, last = sample.trajectory
    guesses = tuple(softmask.Candidate(word, 0.2) for word in ("-ing", "↵", "-", "pub"))
    frames = [replace(one, positions=tuple(p._replace(candidates=guesses) for p in one.positions)) for one in earlier]
    file = replace(sample, trajectory=[*frames, last]).save(tmp_path / "pieces.json")
    page.locator("input[type=file]").first.set_input_files(file)
    expect(page.locator("#generate-notes")).to_contain_text("From pieces.json")
    page.locator("#generate-player .sm-tile").first.click()
    expect(page.locator("#generate-player button.sm-candidate bdi")).to_have_text(["-", "pub"])


def test_a_word_is_explained_and_forbidden_by_touch(browser, server, model, sample):
    answers = [model.why(sample, position=at) for at in range(len(sample.tokens))]
    why = max(answers, key=lambda one: max((influence.nats for influence in one.influences), default=0))
    strongest = why.influences[0]
    (without,) = model.generate(**QUICK, avoid=[f'"{why.word}"'])

    with browser.new_page(viewport={"width": 390, "height": 720}, has_touch=True, reduced_motion="reduce") as phone:
        player = opened(phone, server, sample)
        player.locator(".sm-tile").nth(why.position).tap()
        player.get_by_role("button", name="Why this word?").tap()
        phone.wait_for_url(re.compile("why="))
        phone.reload()
        row = player.locator(".sm-chances li").nth(1)
        expect(row).to_contain_text(f"With “{strongest.word}” hidden")
        shown = float(row.locator(".sm-figure").text_content().strip("<%"))
        assert shown == pytest.approx(100 * why.probability * math.exp(-strongest.nats), rel=0.06, abs=0.001)

        player.get_by_role("button", name="Forbid").tap()
        expect(player.locator(".sm-sentence")).to_have_text([without.text, sample.text])
        expect(player.locator(".sm-outcome")).to_contain_text(why.word)
        assert "why=" not in phone.url
        assert phone.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_inspector_s_request_waits_in_line_and_can_be_stopped(window, browser, server, sample):
    player = opened(window, server, sample)
    player.locator(".sm-tile").nth(2).click()
    with browser.new_page() as other:
        other.goto(f"{server}/?length=64&steps=350&content=food=French")
        expect(other.locator(".sm-live")).to_be_visible()
        player.get_by_role("button", name="Forbid").click()
        player.get_by_role("button", name="Stop").click()
        expect(player.get_by_role("alert")).to_contain_text("Stopped.")
        other.get_by_role("button", name="Stop").first.click()
        expect(other.locator("#generate-notices")).to_contain_text("Stopped.")
    expect(player.locator(".sm-sentence")).to_have_text([sample.text])


def test_the_focus_stays_in_the_player_after_regenerating(window, server, sample):
    player = opened(window, server, sample)
    player.get_by_role("button", name="Pick words").press("Enter")
    player.locator(".sm-tile").nth(2).press("Enter")
    player.get_by_role("button", name="Regenerate picked words").press("Enter")
    window.wait_for_url(re.compile("template="))
    expect(player.locator(".sm-player")).to_be_focused()


def test_a_saved_player_shows_each_lane_truly_and_offers_nothing_that_needs_a_server(window, sample, tmp_path):
    (other,) = softmask.load("lstm-seq2seq").generate(content="food=French", seed=0)
    window.goto(replace(sample, versus=other).save(tmp_path / "two.html", t=250).as_uri())
    diffusion, from_the_left = window.locator(".sm-lane").all()
    hidden = diffusion.locator(".sm-masked").count()
    expect(diffusion.locator(".sm-caption")).to_contain_text(f"{hidden} of {len(sample.tokens)}")
    written = from_the_left.locator(".sm-tile:visible").count()
    assert 0 < written < len(other.tokens)
    expect(from_the_left.locator(".sm-caption")).to_contain_text(f"{written} words so far")
    expect(from_the_left).not_to_contain_text("mask")

    diffusion.locator(".sm-tile").first.click()
    expect(window.locator(".sm-candidate")).to_have_count(5)
    expect(window.locator(".sm-inspector").get_by_role("button")).to_have_text(["×"])


def test_a_race_fits_a_small_projector_with_the_inspector_and_space_plays(window, server):
    window.set_viewport_size({"width": 1280, "height": 720})
    window.goto(f"{server}/?tab=race&seed=2&steps=8&text=The Mill{' ___' * 22}")
    player = window.locator("#race-player .sm-player")
    expect(player.locator(".sm-lane")).to_have_count(4)
    player.get_by_role("button", name="Projector").click()
    assert player.evaluate("root => root.scrollHeight") <= 720
    player.locator(".sm-tile").nth(5).click()
    expect(player.locator(".sm-inspector")).to_be_in_viewport(ratio=1)
    assert player.evaluate("root => root.scrollHeight") <= 720
    window.keyboard.press("Space")
    expect(player).not_to_have_attribute("data-t", "0")
    expect(player.get_by_role("button", name="Leave")).to_be_in_viewport()


def test_a_phone_shows_all_four_lanes_of_a_race(window, server):
    window.set_viewport_size({"width": 390, "height": 720})
    window.goto(f"{server}/?tab=race&seed=2&steps=4&text=The Mill{' ___' * 16}")
    player = window.locator("#race-player")
    expect(player.locator(".sm-tiles").nth(3)).to_be_in_viewport(ratio=1)
    expect(player.get_by_label("Time")).to_be_in_viewport()
