import math

import pytest
from playwright.sync_api import expect

import softmask

TEXT = "Zizzi is a cheap pub."


def test_every_step_shows_the_models_own_numbers(window, server):
    model = softmask.load()
    run, guessed = model.corrupt(TEXT), model.guess(TEXT)[7]
    window.goto(f"{server}/?tab=how&text={TEXT}")
    walk = window.locator("#walkthrough")
    expect(walk.locator(".sm-vectors bdi")).to_have_text(run.tokens)
    shown = walk.locator(".sm-vectors .sm-quiet").first.text_content().replace("−", "-")
    assert [*map(float, shown.split(" …")[0].split(","))] == pytest.approx(run.embeddings[0, :3], abs=0.006)

    walk.get_by_role("button", name="4. The network").click()
    tops = walk.locator(".sm-guessed > .sm-meter:nth-child(2) bdi")
    expect(tops).to_have_text([position.candidates[0].word for position in guessed.positions])
    walk.get_by_role("button", name="6. Training").click()
    window.reload()
    losses = walk.locator(".sm-losses td:last-child")
    expect(losses.first).to_be_visible()
    wanted = [-math.log(position.confidence) for position in guessed.positions]
    assert [*map(float, losses.all_text_contents())] == pytest.approx(wanted, abs=0.011)


def test_without_distilgpt2_the_page_offers_to_fetch_it(window, server):
    window.goto(f"{server}/?tab=left-to-right")
    expect(window.locator("#left-to-right-player .sm-sentence")).to_contain_text(["in the city centre."])
    expect(window.get_by_role("button", name="Download DistilGPT2")).to_be_visible()
