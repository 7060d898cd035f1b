"""What is on screen is what every export and link holds, on each tab that has a player."""

import io
import json
import re
from dataclasses import replace
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest
from PIL import Image
from playwright.sync_api import expect

import softmask

QUICK = {"seed": 3, "steps": 6, "candidates": 1}
# By name: the stage, its link, and the place on the scrubber at which the visitor pauses.
SCREENS = {
    "steered": ("generate", QUICK | {"content": "food=French", "length": 8, "versus": "lstm-seq2seq"}, 4),
    "being noised": ("generate", QUICK | {"rewrite": "Zizzi is a cheap pub near the river.", "strength": 1}, 0),
    "forked": ("generate", QUICK | {"length": 8, "forks": "1 2 pub 3 5 river"}, 4),
    "forbidden": ("generate", QUICK | {"length": 8, "avoid": "a, is", "before_avoid": "a"}, 4),
    "left to right": ("left-to-right", {"tab": "left-to-right", "text": "The Mill ___ ___ pub.", "seed": 1}, 2),
    "forward": ("forward", {"tab": "forward", "text": "Zizzi is a cheap pub.", "seed": 2}, 30),
    "reverse": ("reverse", {"tab": "reverse", "length": 5, "seed": 2}, 30),
    "race": ("race", {"tab": "race", "text": "The Mill ___ ___ ___ pub.", "seed": 2, "steps": 4}, 2),
}
# It has too many tokens for a row of large tiles, and few enough for the restaurant models.
PARAGRAPHS = (
    "Zizzi  is a pub - it's -5°C at 3pm, near the boys' bikes.\nThe Mill serves \"cheap\" food in the city centre.\n\n"
    "\tAromi is a coffee shop by the river, and it is family friendly, with a high rating."
)


def fetch(stage, label):
    stage.get_by_text("Save as").click()
    with stage.page.expect_download() as started:
        stage.get_by_role("button", name=label, exact=True).click()
    return started.value.path().read_bytes()


def screen(player, index):
    """Return the time and each lane's words at a place on the scrubber."""
    player.get_by_label("Time").fill(str(index))
    lanes = [lane.locator(".sm-word").all_text_contents() for lane in player.locator(".sm-lane").all()]
    return player.locator(".sm-time").text_content(), lanes


def as_tiles(player):
    """Return each lane's words as they look on screen, where given tokens with no space between them share a tile."""
    lanes = []
    for lane in player.locator(".sm-lane").all():
        words = []
        read = "all => all.map(tile => [tile.firstChild.textContent, tile.matches('.sm-given + .sm-given')])"
        for word, clings in lane.locator(".sm-tile:not(.sm-unwritten)").evaluate_all(read):
            words.append(words.pop() + word if clings else word)
        lanes.append(words)
    return lanes


def tiles(svg):
    """Return a picture's first line, and the words of its tiles, which are centred and larger than their numbers."""
    texts = list(ElementTree.fromstring(svg).iterfind("{*}text"))
    return texts[0].text, [one.text for one in texts if one.get("text-anchor") and int(one.get("font-size")) > 11]


def holds(words, part):
    return "\0".join(part) in "\0".join(words)


@pytest.mark.parametrize("name", SCREENS)
def test_every_file_and_the_link_hold_what_is_on_screen(window, server, browser, tmp_path, name):
    part, query, paused = SCREENS[name]
    window.goto(f"{server}/?{urlencode(query)}")
    stage = window.locator(f"#{part}-stage")
    player = stage.locator(".sm-player")
    link = stage.get_by_label("Link to this result")
    expect(link).to_have_value(re.compile(f"seed={query['seed']}"))
    last = int(player.get_by_label("Time").get_attribute("max"))
    _, clean = screen(player, 0 if part == "forward" else last)
    clean_tiles = as_tiles(player)
    time, lanes = screen(player, paused)
    assert lanes != clean

    assert tiles(fetch(stage, "SVG of this step")) == (time, [word for lane in as_tiles(player) for word in lane])
    assert Image.open(io.BytesIO(fetch(stage, "GIF"))).n_frames == last + 1
    by_time = tiles(fetch(stage, "Words by time"))[1]
    table = re.sub(r"\s", "", fetch(stage, "LaTeX").decode())
    for words in clean_tiles:
        assert holds(by_time, words)
        assert f"$t=0$&{''.join(words)}\\\\" in table
    if part not in ("forward", "race"):
        saved = json.loads(fetch(stage, "JSON"))
        assert [run["tokens"] for run in (saved, saved.get("versus"), saved["unsteered"]) if run] == clean

    (tmp_path / "run.html").write_bytes(fetch(stage, "HTML player"))
    with browser.new_page(offline=True) as alone:
        alone.goto((tmp_path / "run.html").as_uri())
        assert screen(alone.locator(".sm-player"), paused) == (time, lanes)

    address = link.input_value()
    assert window.url == address
    window.goto(address)
    expect(link).to_have_value(address)
    assert screen(player, paused) == (time, lanes)


def as_shown(place):
    """Return the text of a row of tiles: its words and the spaces between them."""
    return "".join(place.locator(".sm-tiles").first.locator(".sm-word, .sm-space").all_text_contents())


def test_a_text_of_several_lines_stays_as_typed_on_every_tab(page):
    page.get_by_label("Your own words").fill(PARAGRAPHS)
    page.get_by_label("Rewrite them").check()
    page.get_by_label("number input for Strength").fill("0")
    page.locator("#generate").click()
    stage = page.locator("#generate-stage")
    expect(stage.locator(".sm-sentence")).to_contain_text("Aromi")
    assert as_shown(stage) == stage.locator(".sm-sentence").text_content() == PARAGRAPHS
    assert stage.locator(".sm-quoted").text_content() == PARAGRAPHS
    assert json.loads(fetch(stage, "JSON"))["text"] == PARAGRAPHS
    page.reload()
    expect(page.get_by_label("Your own words")).to_have_value(PARAGRAPHS)

    for tab, field, button, result in (
        ("Importance", "Sentence", "Rank the words", "#importance-words"),
        ("Noise", "Sentence to corrupt", "Corrupt", "#forward-player"),
        ("How it works", "A sentence to follow", "Follow it", "#walkthrough .sm-forward"),
    ):
        page.get_by_role("tab", name=tab).click()
        page.get_by_label(field, exact=True).fill(PARAGRAPHS)
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator(result)).to_contain_text("Aromi")
        assert as_shown(page.locator(result)) == PARAGRAPHS

    gapped = PARAGRAPHS.replace("city centre", "___ ___")
    for tabs, field, button, result in (
        (["Why not left to right?"], "A text with a gap", "Ask both", "#left-to-right-player"),
        (["Noise", "Race"], "A text to complete in every lane", "Race", "#race-player"),
    ):
        for tab in tabs:
            page.get_by_role("tab", name=tab).click()
        page.get_by_label(field).fill(gapped)
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator(result)).to_contain_text("Aromi")
        assert re.fullmatch(re.escape(gapped).replace(r"___\ ___", ".+"), as_shown(page.locator(result)))


def test_a_sentence_keeps_together_what_was_typed_together(window, server):
    text = "The boys' bikes ___ 20°C"
    window.goto(f"{server}/?{urlencode(QUICK | {'complete': text})}")
    stage = window.locator("#generate-stage")
    expect(stage.locator(".sm-sentence")).to_contain_text("20°C")
    written = stage.locator("mark").text_content()
    expected = ["The", "boys'", "bikes", written, "20°C"]
    assert as_tiles(stage) == [expected]
    assert tiles(fetch(stage, "SVG of this step"))[1] == expected
    assert tiles(fetch(stage, "Words by time"))[1][-5:] == expected

    number, degree, unit = (word.bounding_box() for word in stage.locator(".sm-word").all()[-3:])
    assert degree["x"] == pytest.approx(number["x"] + number["width"], abs=1)
    assert unit["x"] == pytest.approx(degree["x"] + degree["width"], abs=1)


def test_a_second_look_and_a_ban_are_explained_on_screen_and_in_the_picture(page, model, tmp_path):
    (sample,) = model.generate(length=5, **QUICK)
    frames = list(sample.trajectory)
    first, *rest = frames[5].positions
    frames[5] = softmask.Frame(frames[5].t, (first._replace(note="A <b>ban</b>."), *rest), note="Taken <b>back</b>.")
    file = replace(sample, trajectory=frames).save(tmp_path / "noted.json")
    page.locator("input[type=file]").first.set_input_files(file)
    stage = page.locator("#generate-stage")
    expect(stage).to_contain_text("From noted.json")

    stage.get_by_label("Time").fill("5")
    stage.locator(".sm-tile").first.click()
    expect(stage.locator(".sm-story")).to_have_text("Taken <b>back</b>.")
    expect(stage.locator(".sm-inspector")).to_contain_text("A <b>ban</b>.")
    assert b"Taken &lt;b&gt;back" in fetch(stage, "SVG of this step")
    stage.get_by_label("Time").fill("4")
    expect(stage.locator(".sm-noted")).to_have_count(0)

    file = replace(sample, versus=replace(sample, trajectory=frames)).save(tmp_path / "two.json")
    page.locator("input[type=file]").first.set_input_files(file)
    expect(stage).to_contain_text("From two.json")
    stage.get_by_label("Time").fill("5")
    expect(stage.locator(".sm-lane").last).to_contain_text("Taken <b>back</b>.")
    expect(stage.locator(".sm-lane").first).not_to_contain_text("Taken")


def test_a_heavy_export_waits_in_line_and_stop_ends_it(page, browser, server):
    with browser.new_page() as other:
        other.goto(f"{server}/?length=64&steps=350&content=food=French")
        expect(other.locator(".sm-live")).to_be_visible()
        page.locator("#generate-takeaway").get_by_text("Save as").click()
        page.get_by_role("button", name="GIF", exact=True).click()
        expect(page.locator("#generate-takeaway")).to_contain_text("waiting for its turn")
        page.get_by_role("button", name="Stop").first.click()
        expect(page.locator("#generate-takeaway")).to_contain_text("GIF: Stopped.")
        other.get_by_role("button", name="Stop").first.click()
        expect(other.locator("#generate-notices")).to_contain_text("Stopped.")
