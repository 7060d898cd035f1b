import re

import pytest
from playwright.sync_api import expect

import softmask
from softmask_app.reel import lane_of
from softmask_app.summary import key_rows


@pytest.fixture(scope="module")
def library():
    return softmask.load()


@pytest.fixture
def player(page):
    return page.locator("#generate-player")


def shown(frame):
    return [token or "mask" for token in frame.tokens]


def fill_template(page, template):
    page.get_by_label("Fill in the blanks").check()
    page.get_by_label("Template").fill(template)
    page.locator("#generate").click()


def test_it_opens_on_what_the_model_really_did(page, player, library):
    sample = library.generate(seed=int(page.get_by_label("Seed", exact=True).input_value()))[0]
    page.get_by_text("About this page").click()
    expect(page.locator("#about")).to_contain_text(f"Device: {library.device}")
    expect(player.locator(".sm-sentence")).to_have_text(sample.text)
    rows = [f"t = {t}{text}" for t, text in key_rows(lane_of(sample))]
    expect(page.locator("#generate-table tbody tr")).to_have_text(rows)
    for index in (0, 15, 30, len(sample.trajectory) - 1):
        player.get_by_label("Time").fill(str(index))
        expect(player.locator(".sm-word")).to_have_text(shown(sample.trajectory[index]))
    expect(player.locator(".sm-number")).to_have_text([str(p.bucket) for p in sample.trajectory[-1].positions])

    player.get_by_label("Time").fill("20")
    for position, point_at in ((1, "hover"), (4, "focus")):
        getattr(player.locator(".sm-tile").nth(position), point_at)()
        state = sample.trajectory[20].positions[position]
        expect(player.locator(".sm-candidate bdi")).to_have_text([word for word, _ in state.candidates])
        expect(player.locator(".sm-signal .sm-figure")).to_have_text(f"{state.signal:.0%}")


@pytest.mark.own_browser
def test_the_player_works_by_button_and_key_without_the_server(page, player, library):
    requests = ["those that the page makes as it loads"]
    page.on("request", lambda request: "gradio_api" in request.url and requests.append(request.url))
    while requests:
        requests.clear()
        page.wait_for_timeout(1500)
    scrubber, last = player.get_by_label("Time"), library.default_steps
    for action, index in (("One step back", last - 1), ("One step on", last), ("One step on", last)):
        player.get_by_label(action).click()
        expect(scrubber).to_have_value(str(index))
    for key, index in (("Home", 0), ("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1), ("End", last)):
        scrubber.press(key)
        expect(scrubber).to_have_value(str(index))

    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 10)
    player.get_by_role("button", name="Play").click()
    page.clock.run_for(1000)
    player.get_by_role("button", name="Pause").click()
    paused = int(scrubber.input_value())
    page.clock.run_for(1000)
    assert 0 < paused == int(scrubber.input_value())
    player.get_by_label("Speed").select_option("4")
    scrubber.press(" ")
    page.clock.run_for(1000)
    assert int(scrubber.input_value()) > 4 * paused
    page.clock.run_for(2000)
    expect(player.locator(".sm-time")).to_have_text("t = 0")
    expect(player.locator(".sm-play")).to_have_text("Play")
    assert requests == []


def test_settings_reach_the_model_and_each_sample_can_be_played(page, player):
    page.get_by_label("Length", exact=True).check()
    page.get_by_label("number input for Tokens").fill("9")
    page.get_by_label("number input for Samples").fill("4")
    page.get_by_label("Seed", exact=True).fill("7")
    expect(page.get_by_label("New seed each time")).not_to_be_checked()
    page.get_by_text("Expert settings").click()
    page.get_by_label("Restaurants, with Gaussian noise").check()
    gaussian = softmask.load("gaussian")
    page.get_by_label("number input for Steps").fill("20")
    page.get_by_label("number input for Temperature").fill("0.5")
    page.get_by_label("number input for Candidates").fill("2")
    page.locator("#generate").click()
    samples = gaussian.generate(4, length=9, seed=7, steps=20, temperature=0.5, candidates=2)
    expect(page.locator("#generate-samples label")).to_have_text([sample.text for sample in samples])
    page.locator("#generate-samples label").nth(3).click()
    expect(player.locator(".sm-word")).to_have_text(samples[3].tokens)
    expect(page.locator("#generate-table td").last).to_have_text(samples[3].text)


def test_picked_words_alone_are_regenerated(page, player):
    before = player.locator(".sm-word").all_text_contents()
    player.get_by_role("button", name="Pick words").click()
    regenerate = player.get_by_role("button", name="Regenerate")
    expect(regenerate).to_be_disabled()
    player.locator(".sm-tile").nth(1).click()
    player.locator(".sm-tile").nth(3).press("Enter")
    regenerate.click()
    expect(player.locator(".sm-given")).to_have_count(len(before) - 2)
    player.get_by_label("Time").press("Home")
    expect(player.locator(".sm-word")).to_have_text(["mask" if i in (1, 3) else w for i, w in enumerate(before)])


def test_an_example_fills_in_the_template(page, player):
    page.get_by_label("Fill in the blanks").check()
    page.get_by_role("button", name="try Zizzi").click()
    expect(page.get_by_label("Template")).to_have_value(re.compile("Zizzi"))
    page.locator("#generate").click()
    expect(player.locator(".sm-sentence")).to_have_text(re.compile(r"^If you .*, try Zizzi\.$"))


def test_bad_templates_get_a_message_and_the_result_stays(page, player):
    before = player.locator(".sm-sentence").text_content()
    for template, cause in (("", "is empty"), ("No blank here.", "has no blank"), ("___ " * 65, "65 tokens")):
        fill_template(page, template)
        expect(page.get_by_role("alert").filter(has_text=cause)).to_be_visible()
    expect(player.locator(".sm-sentence")).to_have_text(before)


def test_an_empty_or_impossible_length_is_refused_and_not_changed(page, player):
    page.get_by_label("Length", exact=True).check()
    page.get_by_label("number input for Tokens").fill("")
    page.locator("#generate").click()
    expect(page.locator("#generate-notices")).to_contain_text("length")
    for length in ("100", "0"):
        page.get_by_label("number input for Tokens").fill(length)
        page.locator("#generate").click()
        expect(page.locator("#generate-notices")).to_contain_text(f"from 1 to 64, not {length}")
        expect(page.get_by_text("What shows below is the earlier result.")).to_be_visible()


def test_unknown_words_and_markup_stay_text(page, player, markup):
    fill_template(page, f"{markup} is ___ 🍕")
    expect(page.locator("#generate-notes")).to_contain_text("doesn't know")
    for place in (
        player.locator(".sm-sentence"),
        page.locator("#generate-samples label").first,
        page.locator("#generate-table"),
    ):
        assert markup.replace(" ", "") in place.text_content().replace(" ", "")
    expect(page.locator("img[src^=x]")).to_have_count(0)


def test_without_its_base_the_page_says_how_to_get_english(page):
    expect(page.locator("#link-notices")).to_contain_text("softmask download-base")
    expect(page.get_by_label("Everyday English")).to_have_count(0)
