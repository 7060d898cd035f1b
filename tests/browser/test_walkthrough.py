import math
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import softmask

TEXT = "Zizzi is a cheap pub."


@pytest.fixture(scope="module")
def default_model():
    return softmask.load()


def open_walk(window, server, text):
    window.goto(f"{server}/?{urlencode({'tab': 'how', 'text': text, 'model': 'soft-mask'})}")
    expect(window.locator(".sm-loop")).to_be_visible(timeout=120_000)  # A first visit also loads the model.
    return window.locator("#walkthrough")


def test_it_opens_on_the_loop_with_what_the_model_held(window, server, default_model):
    (run,) = default_model.generate(rewrite=TEXT, strength=0.34, seed=0, candidates=1, keep_arrays=True)
    walk = open_walk(window, server, TEXT)
    expect(walk.locator("[data-station=source] bdi")).to_have_text(run.noising[0].tokens)

    walk.get_by_label("Step of the loop").fill("20")
    before, after = run.trajectory[20:22]
    for station, frame in (("held", before), ("kept", after)):
        expect(walk.locator(f"[data-station={station}] .sm-word")).to_have_text([w or "mask" for w in frame.tokens])
    expect(walk.locator("[data-station=guesses] .sm-held bdi")).to_have_text([one.word for one in after.positions])
    stripes = walk.locator("[data-station=latents] .sm-stripes span")
    below_zero = stripes.evaluate_all("stripes => stripes.map(stripe => stripe.matches('.sm-below'))")
    assert below_zero == (run.arrays.latents[20, :, :16].round(3) < 0).flatten().tolist()

    walk.get_by_label("Step of the loop").fill(str(len(run.trajectory) - 3))
    walk.locator(".sm-loop-play").click()
    expect(walk.locator(".sm-loop-story")).to_contain_text(f"The model wrote: {run.text}")
    walk.get_by_role("button", name="It guesses every word").click()
    expect(walk.get_by_role("heading", name="4. The network")).to_be_focused()


def test_every_step_shows_the_models_own_numbers_and_says_what_it_shows(window, server, default_model):
    text = "Zizzi is a cheap xylophone pub."
    run = default_model.corrupt(text)
    guesses = default_model.guess(text)
    walk = open_walk(window, server, text)
    caption = walk.locator(".sm-look:visible")
    expect(walk.locator(".sm-vectors bdi")).to_have_text(run.tokens)
    shown = walk.locator(".sm-vectors .sm-quiet").first.text_content().replace("−", "-")
    assert [*map(float, shown.split(" …")[0].split(","))] == pytest.approx(run.embeddings[0, :3], abs=0.006)

    walk.get_by_role("button", name="2. Noise").click()
    expect(walk.locator(".sm-drawn .sm-tile:not(.sm-masked)")).to_be_visible()
    walk.get_by_label("Noise", exact=True).fill("90")
    expect(caption).to_contain_text("draw it as a mask, as here")
    expect(walk.locator(".sm-drawn .sm-masked")).to_be_visible()

    walk.get_by_role("button", name="4. The network").click()
    tops = walk.locator(".sm-guessed > .sm-meter:nth-child(2) bdi")
    expect(tops).to_have_text([position.candidates[0].word for position in guesses[7].positions])
    walk.get_by_label("Time of the guess").fill("20")
    expect(walk.locator(".sm-guesses :is(.sm-held bdi, b.sm-held)")).to_have_text(run.tokens)

    walk.get_by_role("button", name="5. The guess").click()
    named = re.findall(r"t = \d+", caption.text_content())
    assert named == re.findall(r"t = \d+", walk.locator(".sm-reverse .sm-time").text_content()) == ["t = 170"]

    walk.get_by_role("button", name="6. Training").click()
    window.reload()
    losses = walk.locator(".sm-losses td:last-child")
    expect(losses.first).to_be_visible()
    wanted = {one.word: -math.log(one.confidence) for one in guesses[7].positions if one.confidence}
    figures = [float(loss) for loss in losses.all_text_contents() if loss != "–"]
    assert figures == pytest.approx([*wanted.values()], abs=0.011)
    expect(caption).to_contain_text(f"highest for “{max(wanted, key=wanted.get)}”")
    expect(caption).to_contain_text("no loss for “xylophone”")


def test_without_distilgpt2_the_page_offers_to_fetch_it(window, server):
    window.goto(f"{server}/?tab=left-to-right")
    expect(window.locator("#left-to-right-player .sm-sentence")).to_contain_text(["in the city centre."])
    expect(window.get_by_role("button", name="Download DistilGPT2")).to_be_visible()
