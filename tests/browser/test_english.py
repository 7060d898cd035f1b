"""A visitor's own words, on a server that has the base of english and no network."""

import pytest
from gradio_client import Client
from playwright.sync_api import expect

import softmask


@pytest.fixture(scope="module")
def server(serve, english):
    with serve(base=True) as address:
        # The server loads english on its first use, which may take longer than a test waits for the page.
        Client(address, verbose=False).predict({"model": "english", "steps": 1}, api_name="/generate")
        yield address


def test_a_link_without_a_model_means_english_and_an_endpoint_soft_mask(window, server, english):
    (saved,) = Client(server, verbose=False).predict({"seed": 2, "candidates": 1}, api_name="/generate")
    assert saved["request"]["model"] == "soft-mask"
    window.goto(f"{server}/?seed=2")
    expect(window.locator("#generate-player .sm-sentence")).to_have_text([english.generate(seed=2)[0].text])

    restaurants = softmask.load()
    window.goto(f"{server}/?tab=reverse&model=soft-mask&length=9&seed=2")
    (sample,) = restaurants.generate(length=9, seed=2, candidates=1)
    expect(window.locator("#reverse-player .sm-sentence").last).to_have_text(sample.text)
    window.get_by_role("tab", name="Generate").click()
    window.get_by_text("Expert settings").click()
    expect(window.get_by_label("number input for Steps")).to_have_value(str(restaurants.default_steps))


def test_the_noise_tab_runs_both_noises_on_english(page, english):
    page.get_by_role("tab", name="Noise").click()
    page.get_by_role("tab", name="Reverse").click()
    samples = [english.generate(length=14, seed=0, candidates=1, noise=noise)[0] for noise in ("gaussian", "soft-mask")]
    expect(page.locator("#reverse-player .sm-sentence")).to_have_text([sample.text for sample in samples])
    page.get_by_role("tab", name="Evidence").click()
    expect(page.locator("#evidence-table")).to_contain_text("from “Everyday English”")


def test_the_page_opens_on_english_and_completes_a_text(page, english):
    expect(page.get_by_label("Everyday English", exact=True)).to_be_checked()
    page.get_by_label("Your own words").fill("My <b>zebra</b> went ...")
    page.get_by_label("Seed", exact=True).fill("3")
    page.locator("#generate").click()
    (sample,) = english.generate(complete="My <b>zebra</b> went ...", seed=3)
    expect(page.locator("#generate-player .sm-sentence")).to_have_text([sample.text])
    expect(page.locator("#generate-verdicts")).to_contain_text("Your words stand as typed")
    page.get_by_role("tab", name="Importance").click()
    expect(page.get_by_label("The corpus of Everyday English")).to_be_checked()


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


def test_a_given_ending_is_put_to_both_kinds_of_model(window, server, english, distilgpt2):
    text = "She opened the ... and a cat jumped out."
    window.goto(f"{server}/?tab=left-to-right&model=english&text={text}&seed=1")
    samples = [english.generate(complete=text, seed=1)[0], softmask.complete_with_gpt2(text, 1)]
    expect(window.locator("#left-to-right-player .sm-sentence")).to_have_text([sample.text for sample in samples])
    expect(window.locator("#left-to-right-verdicts .sm-ruling")).to_contain_text(["English added", "Missed by Distil"])
    assert samples[1].text.startswith("She opened the ")


def test_the_examples_follow_the_chosen_model(page):
    page.get_by_label("Restaurants", exact=True).check()
    expect(page.get_by_role("button", name="Zizzi serves")).to_be_visible()
    expect(page.get_by_role("button", name="The capital of France")).to_be_hidden()
    page.get_by_role("tab", name="Check my sentence").click()
    expect(page.locator(".sm-checked")).to_contain_text("The Mill")


def test_the_untrained_base_races_under_the_same_request(window, server, english):
    text = "My dog ___ ___ ___ ___."
    window.goto(f"{server}/?tab=race&text={text}&steps=4&lane2=none&lane3=none&lane4=none")
    expect(window.locator("#race-player .sm-title")).to_have_count(1)
    window.get_by_role("button", name="What did training add?").click()
    asked = {"complete": text, "seed": 0, "steps": 4, "sampler": "unmasking", "order": "confidence"}
    (sample,) = softmask.load(english.base).generate(**asked)
    expect(window.locator("#race-player .sm-title").last).to_have_text("Before training", timeout=90_000)
    expect(window.locator("#race-player .sm-sentence").last).to_have_text(sample.text)
