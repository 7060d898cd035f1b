"""What is on screen answers the latest request, and every button acts on what is on screen."""

import json
import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

import softmask

SLOW = "length=64&steps=350&content=food=French"


def fetch(page, label):
    page.locator(".sm-menu > summary:visible").click()
    with page.expect_download() as started:
        page.get_by_role("button", name=label, exact=True).click()
    return started.value.path().read_bytes()


def in_view(locator):
    expect(locator).to_be_in_viewport(ratio=0.99)


def test_it_opens_playing_unless_motion_is_unwelcome(browser, server, page):
    expect(page.locator("#generate-player .sm-time")).to_have_text("t = 0")
    with browser.new_page() as moving:
        moving.goto(server)
        expect(moving.locator("#generate-player .sm-play")).to_have_text("Pause")


def test_a_restart_loses_nothing_and_an_expired_login_says_so(browser, serve):
    with browser.new_page(reduced_motion="reduce") as page:
        with serve() as address:
            page.goto(f"{address}/?tab=importance&text=Zizzi")
            page.get_by_label("My file").check()
            upload = {"name": "a.txt", "mimeType": "", "buffer": b"Zizzi is here.\nZizzi is not."}
            page.locator("#corpus-file input[type=file]").set_input_files(upload)
            expect(page.locator("#importance-words")).to_contain_text("The first text")
            page.get_by_role("tab", name="Generate").click()
            page.get_by_label("Your own words").fill("Zizzi serves ___ food near the ___.")
            page.locator("#generate").click()
            player = page.locator("#generate-player")
            expect(player.locator(".sm-sentence")).to_contain_text("Zizzi serves")
            words = player.locator(".sm-word").all_text_contents()
        page.locator(".sm-menu > summary:visible").click()
        page.get_by_role("button", name="JSON", exact=True).click()
        expect(page.locator(".server-trouble")).to_contain_text("can't be reached")

        with serve("--port", str(urlsplit(address).port)):
            assert json.loads(fetch(page, "JSON"))["tokens"] == words
            player.get_by_role("button", name="Pick words").click()
            player.locator(".sm-tile").nth(5).click()
            player.get_by_role("button", name="Regenerate").click()
            expect(page.locator("#generate-notes")).to_contain_text("chose the same words")
            expect(player.locator(".sm-word")).to_have_text(words)
            page.get_by_role("tab", name="Importance").click()
            expect(page.locator("#importance-notices")).to_contain_text(re.compile("Upload it again.*earlier result"))

            page.route("**/queue/join*", lambda route: route.fulfill(status=401, json={"detail": "Not authenticated"}))
            page.get_by_role("button", name="Rank the words").click()
            expect(page.locator(".server-trouble")).to_contain_text("login has expired")


def test_stop_stops_a_double_click_and_a_later_request_wins(page):
    sentence = page.locator("#generate-player .sm-sentence")
    before = sentence.text_content()
    page.get_by_text("Expert settings").click()
    page.get_by_label("Length", exact=True).check()
    page.get_by_label("number input for Tokens").fill("64")
    page.get_by_label("number input for Steps").fill("500")
    page.locator("#generate").dblclick()
    page.get_by_role("button", name="Stop").first.click()
    expect(page.locator("#generate-notices")).to_contain_text("Stopped.")
    expect(sentence).to_have_text(before)

    page.locator("#generate").click()
    page.get_by_label("number input for Steps").fill("3")
    page.locator("#generate").click()
    link = page.get_by_label("Link to this result")
    expect(link).to_have_value(re.compile("steps=3&"))
    # The models have one line, so whatever was still running would answer before this does.
    page.get_by_role("tab", name="Noise").click()
    page.wait_for_selector("#forward-player .sm-tile")
    page.get_by_role("tab", name="Generate").click()
    page.wait_for_url(re.compile("steps=3&"))


def test_a_slow_ranking_does_not_overwrite_a_later_one(page, browser, server):
    page.get_by_role("tab", name="Importance").click()
    page.wait_for_selector("#importance-words .sm-tile")
    with browser.new_page() as other:  # The order by tags has to wait for this visitor.
        other.goto(f"{server}/?{SLOW}")
        expect(other.locator(".sm-live")).to_be_visible()
        page.get_by_label("Part of speech").check()
        expect(page.get_by_text("Waiting, with 1 ahead")).to_be_visible()
        page.get_by_label("Relevance", exact=True).check()
        page.wait_for_url(re.compile("order=relevance"))
        other.get_by_role("button", name="Stop").first.click()
        expect(other.locator("#generate-notices")).to_contain_text("Stopped.")
    page.wait_for_timeout(1500)
    assert "order=relevance" in page.url


def test_every_export_comes_and_holds_the_system_that_was_compared(window, server):
    window.goto(f"{server}/?content=food=Japanese&seed=2&steps=4&candidates=1&versus=lstm-seq2seq")
    expect(window.locator("#generate-player .sm-sentence")).to_have_count(3)
    files = []
    window.on("download", lambda download: files.append(download))
    for button in window.locator("#generate-takeaway .sm-item").all():
        window.locator("#generate-takeaway").get_by_text("Save as").click()
        button.click()
    while len(files) < 6:
        window.wait_for_event("download")
    texts = {file.suggested_filename.partition(".")[2]: file.path().read_bytes() for file in files}
    assert [b"An LSTM" in texts[kind] for kind in ("html", "svg", "words.svg", "tex")] == [True] * 4
    assert b"lstm-seq2seq" in texts["json"]
    assert b"food=Japanese" in texts["svg"]


def test_the_address_follows_the_result_and_noise_has_exports(page):
    page.get_by_role("tab", name="Noise").click()
    page.get_by_label("Sentence to corrupt").fill("Zizzi is cheap.")
    page.get_by_role("button", name="Corrupt", exact=True).click()
    page.wait_for_url(re.compile(r"tab=forward&text=Zizzi\+is\+cheap"))
    page.reload()
    expect(page.locator("#forward-player .sm-word").first).to_have_text("Zizzi")
    assert re.search(b"Gaussian noise.*Zizzi.*Soft-mask noise.*Zizzi", fetch(page, "LaTeX"), re.S)
    page.get_by_role("tab", name="Reverse").click()
    page.wait_for_url(re.compile("tab=reverse"))
    saved = json.loads(fetch(page, "JSON"))
    expect(page.locator("#reverse-player .sm-sentence")).to_have_text([saved["text"], saved["versus"]["text"]])


def test_an_opened_run_has_a_link_only_if_it_can_be_followed(page, tmp_path):
    for name, links in (("lstm-seq2seq", 0), ("gaussian", 1)):
        file = (
            softmask.load(name).generate(content="food=French", seed=0, candidates=1)[0].save(tmp_path / f"{name}.json")
        )
        page.locator("input[type=file]").first.set_input_files(file)
        expect(page.locator("#generate-notes")).to_contain_text(f"From {name}.json")
        expect(page.get_by_label("Link to this result")).to_have_count(links)


def test_a_phone_shows_each_result_and_both_noises_while_scrubbing(page):
    page.set_viewport_size({"width": 390, "height": 720})
    page.get_by_label("Length", exact=True).check()
    page.get_by_label("number input for Tokens").fill("99")
    page.get_by_role("button", name="Generate with these").click()
    in_view(page.locator("#generate-notices .sm-error"))
    page.goto(f"{page.url.partition('?')[0]}?tab=importance")
    page.get_by_role("button", name="Rank the words").click()
    in_view(page.locator("#importance-words .sm-tiles"))
    page.goto(f"{page.url.partition('?')[0]}?tab=forward")
    page.get_by_role("button", name="Corrupt", exact=True).click()
    for part in (".sm-scrubber", ".sm-tiles >> nth=0", ".sm-tiles >> nth=1"):
        in_view(page.locator(f"#forward-player {part}"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_position_can_be_pinned_and_the_projector_shows_only_words(page):
    page.get_by_role("tab", name="Noise").click()
    player = page.locator("#forward-player")
    player.locator(".sm-tile").nth(1).press("Enter")
    player.locator(".sm-tile").nth(3).hover()
    expect(player.locator(".sm-inspector")).to_contain_text("position 2")
    player.get_by_role("button", name="Projector").click()
    expect(player.locator(".sm-inspector")).to_contain_text("position 2")
    player.get_by_role("button", name="Close the inspector").click()
    expect(player.locator(".sm-inspector")).to_be_hidden()
    expect(player.locator("svg:visible")).to_have_count(0)
    assert player.locator(".sm-player").bounding_box()["width"] >= 1260
    page.keyboard.press("Escape")
    expect(player.locator(".sm-inspector")).to_be_visible()


def test_hebrew_runs_from_the_right(window, server):
    window.goto(f"{server}/?tab=importance&text=שלום+עולם+יפה")
    tiles = window.locator("#importance-words .sm-tile")
    expect(tiles).to_have_count(3)
    assert tiles.first.bounding_box()["x"] > tiles.last.bounding_box()["x"]
