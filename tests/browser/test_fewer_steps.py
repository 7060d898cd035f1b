import re

from playwright.sync_api import expect


def test_the_slider_writes_one_request_in_fewer_steps_and_has_a_link(window, server, model):
    texts = [model.generate(length=14, seed=2, steps=steps, candidates=1)[0].text for steps in (3, 1)]
    window.goto(f"{server}/?tab=steps&steps=3&seed=2")
    titles = window.locator(".sm-pass-title")
    expect(titles).to_have_text(["Diffusion took 3 passes", "GPT would need at least 14 passes"])
    expect(window.locator(".sm-by-diffusion bdi")).to_have_count(14)

    window.get_by_label("range slider for Steps to write it in").press("Home")
    expect(titles.first).to_have_text("Diffusion took 1 pass")
    expect(window.locator(".sm-ladder dd")).to_have_text(texts)
    expect(window).to_have_url(re.compile("steps=1&"))
    window.reload()
    expect(window.locator("#steps-player .sm-sentence")).to_have_text(texts[1:])

    window.get_by_label("number input for Steps to write it in").fill("99")
    expect(window.locator("#steps-notices")).to_contain_text("at most 32")
    expect(window.locator(".sm-ladder dd")).to_have_text(texts[1:])
