"""What a visitor sees before any setting, on a desktop, a phone and a slow machine."""

import re

from playwright.sync_api import expect

import softmask

# Gradio's client parses each message that the server pushes.
KEEP_WHAT_IS_PUSHED = """() => {
  window.pushed = "";
  const parse = JSON.parse;
  JSON.parse = (text, ...rest) => {
    if (String(text).startsWith('{"msg"')) window.pushed += text.slice(0, 40);
    return parse(text, ...rest);
  };
}"""


def test_the_first_screen_has_one_box_and_the_run_and_the_rest_is_one_click_away(page):
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("button", name="Settings")).to_be_focused()
    expect(page.locator("textarea:visible")).to_have_count(1)
    expect(page.locator("#own-words")).to_contain_text("no chatbot")
    expect(page.locator("#generate-player .sm-tile").first).to_be_in_viewport()
    expect(page.get_by_label("Seed", exact=True)).to_be_hidden()
    expect(page.get_by_label("Restaurants, from BERT")).to_be_hidden()

    page.keyboard.press("Enter")
    expect(page.get_by_label("Restaurants, from BERT")).to_be_visible()
    shown = page.get_by_role("tabpanel").first.inner_text()
    assert [name for name in softmask.shipped_models() if name in shown] == []
    page.get_by_label("Keywords").check()
    expect(page.locator("#settings-toggle")).to_have_text("Settings · Keywords")


def test_on_a_phone_the_controls_stand_next_to_the_run(page):
    page.get_by_role("button", name="Close").click()
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_role("button", name="Settings").click()
    control = page.get_by_label("Length", exact=True)
    tile = page.locator("#generate-player .sm-tile").first
    for part in (control, tile):
        expect(part).to_be_in_viewport(ratio=1)
    assert tile.bounding_box()["y"] < page.locator("#settings").bounding_box()["y"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_question_gets_a_hint(page):
    page.get_by_label("Your own words").fill("What is <i>Zizzi</i>?")
    page.locator("#generate").click()
    expect(page.locator("#generate-notes")).to_contain_text("“<i>Zizzi</i> is ...”")


def test_locked_and_avoided_words_reach_the_model_and_the_link(window, server, model):
    text = "The Mill is a cheap pub near the river."
    window.goto(f"{server}/?rewrite={text}&strength=0.9&lock=river&avoid=cheap&seed=1&steps=8&candidates=1")
    expect(window.get_by_label("Words to avoid")).to_have_value("cheap")
    expect(window.get_by_label("Words to lock")).to_have_value("river")
    window.get_by_label("Words to lock").fill("Mill, pub")
    window.get_by_label("Words to lock").press("Enter")
    (sample,) = model.generate(
        rewrite=text, strength=0.9, lock="Mill, pub", avoid="cheap", seed=1, steps=8, candidates=1
    )
    expect(window).to_have_url(re.compile(r"lock=Mill,\+pub.*avoid=cheap"))
    expect(window.locator("#generate-player .sm-sentence")).to_have_text([sample.text])

    player = window.locator("#generate-player")
    player.get_by_role("button", name="Pick words").click()
    player.locator(".sm-tile").first.click()
    player.get_by_role("button", name="Regenerate").click()
    expect(window).to_have_url(re.compile("template=___.*avoid=cheap"))


def test_a_slow_browser_is_sent_only_the_progress_that_it_asks_for(page):
    open_questions = set()
    most_open = [0]

    def note(request):
        if "component_server" in request.url and request.post_data_json["fn_name"] == "progress":
            open_questions.add(request)
            most_open[0] = max(most_open[0], len(open_questions))

    page.get_by_role("tab", name="Noise").click()
    page.get_by_role("tab", name="Race").click()
    expect(page.locator("#race-player .sm-title")).to_have_count(4)
    page.evaluate(KEEP_WHAT_IS_PUSHED)
    page.on("request", note)
    page.on("response", lambda response: open_questions.discard(response.request))
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 6})

    page.get_by_role("button", name="Race again").click()
    expect(page.locator("#race-takeaway input")).to_have_value(re.compile("seed=1"))
    expect(page.locator(".progress-line")).to_have_count(0)
    assert most_open == [1]
    pushed = page.evaluate("window.pushed")
    assert '"msg":"process_completed"' in pushed
    assert '"msg":"progress"' not in pushed
