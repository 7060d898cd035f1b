"""A visitor's own words, on a server that has the base of english and no network."""

import pytest
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def server(serve, english):
    with serve(base=True) as address:
        yield address


def test_english_is_one_click_away_and_completes_a_text(page, english):
    page.get_by_label("english", exact=True).check()
    page.wait_for_timeout(1000)  # Choosing a model resets the sliders.
    page.get_by_role("checkbox", name="Complete", exact=True).check()
    page.get_by_label("Text to complete").fill("My <b>zebra</b> went ...")
    page.get_by_label("Seed", exact=True).fill("3")
    page.locator("#generate").click()
    (sample,) = english.generate(complete="My <b>zebra</b> went ...", seed=3)
    expect(page.locator("#generate-player .sm-sentence")).to_have_text([sample.text])
    expect(page.locator("#verdicts")).to_contain_text("Your words stand as typed")
    page.get_by_role("tab", name="Importance").click()
    expect(page.get_by_label("The corpus of english")).to_be_checked()


def test_a_rewrite_plays_both_ways_on_one_scrubber(window, server, english):
    text = "My sister bought a new bicycle yesterday."
    window.goto(f"{server}/?model=english&rewrite={text}&strength=0.5&seed=1")
    (sample,) = english.generate(rewrite=text, strength=0.5, seed=1)
    player = window.locator("#generate-player")
    expect(player.locator(".sm-sentence")).to_have_text([sample.text])
    expect(window.get_by_label("number input for Strength")).to_have_value("0.5")
    player.get_by_label("Time").fill("0")
    expect(player.locator(".sm-word")).to_have_text(sample.noising[0].tokens)
    player.get_by_label("Time").fill(str(len(sample.noising) - 1))
    expect(player.locator(".sm-masked")).to_have_count(sample.noising[-1].tokens.count(None))
    player.get_by_label("Time").press("End")
    expect(player.locator(".sm-word")).to_have_text(sample.tokens)
