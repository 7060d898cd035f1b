import re

import pytest
from playwright.sync_api import expect

import softmask


@pytest.fixture(autouse=True)
def opened(page):
    page.get_by_role("tab", name="Noise").click()
    page.wait_for_selector("#forward-player .sm-tile")


def test_one_scrubber_corrupts_both_sides(page):
    player = page.locator("#forward-player")
    gaussian, soft = player.locator(".sm-lane").all()

    def dots(lane):
        return lane.locator(".sm-trail + circle").evaluate_all("all => all.map(dot => dot.getAttribute('cx'))")

    start = dots(soft)
    assert dots(gaussian) == start
    player.get_by_label("Time").fill("30")
    expect(gaussian.locator(".sm-masked")).to_have_count(0)
    expect(soft.locator(".sm-word")).to_have_text(["The", "mask", "is", "mask", "mask", "restaurant", "."])
    expect(soft.locator(".sm-curve")).to_have_count(7)
    assert [now != before for now, before in zip(dots(soft), start, strict=True)] == [0, 1, 0, 1, 1, 0, 0]
    assert all(now != before for now, before in zip(dots(gaussian), start, strict=True))
    player.get_by_label("Time").press("End")
    assert dots(gaussian) == dots(soft)


def test_the_users_sentence_is_checked_and_stays_text(page, markup):
    for text, notice in (("", "is empty"), (markup, "doesn't know")):
        page.get_by_label("Sentence to corrupt").fill(text)
        page.get_by_role("button", name="Corrupt", exact=True).click()
        expect(page.locator("#forward-result")).to_contain_text(notice)
    expect(page.locator("#forward-player svg").last).to_contain_text("bold</b")
    expect(page.locator("img[src^=x]")).to_have_count(0)


def test_both_models_generate_from_the_same_seed_and_length(page):
    models = [softmask.load(name) for name in ("gaussian", "soft-mask")]
    sentences = page.locator("#reverse-player .sm-sentence")
    page.get_by_role("tab", name="Reverse").click()
    expect(sentences).to_have_text([model.generate(length=14, seed=0, candidates=1)[0].text for model in models])
    page.get_by_role("button", name="Next seed").click()
    expect(sentences).to_have_text([model.generate(length=14, seed=1, candidates=1)[0].text for model in models])


def test_the_evidence_is_shown_and_can_be_measured_again(page):
    page.get_by_role("tab", name="Evidence").click()
    table = page.locator("#evidence-table")
    expect(table.locator("tbody tr").nth(2)).to_contain_text(
        f"{softmask.published_settling('soft-mask').shown.lead:.0%}"
    )
    for noise in ("gaussian", "soft-mask"):
        expect(page.locator(f"#settling-{noise} .scatterlayer .trace")).to_have_count(3)
    page.get_by_role("button", name="new samples").click()
    expect(table).to_contain_text("30 samples of each noise, generated just now")
    checked = table.text_content()
    page.goto(page.locator("#evidence-takeaway input").input_value())
    expect(table).to_have_text(checked)


def test_a_lane_that_is_chosen_with_the_keys_races(page):
    page.get_by_role("tab", name="Race").click()
    titles = page.locator("#race-player .sm-title")
    expect(titles.nth(1)).to_have_text("Hard masks: confidence")
    lane = page.get_by_label("Lane 2")
    lane.focus()
    lane.press("ArrowDown")
    lane.press("Enter")
    expect(lane).not_to_have_value("Hard masks: confidence")
    expect(titles.nth(1)).to_have_text(lane.input_value())
    chosen = lane.input_value()
    page.reload()
    expect(titles.nth(1)).to_have_text(chosen)


def test_a_race_puts_one_request_to_each_lane_and_has_a_link_and_exports(page, model):
    page.get_by_role("tab", name="Race").click()
    player, asked = page.locator("#race-player"), {"complete": "The Mill ... river.", "seed": 0, "candidates": 1}
    expect(player.locator(".sm-title")).to_have_count(4)
    page.get_by_label("A text to complete in every lane").fill(asked["complete"])
    page.get_by_label("Lane 2").click()
    page.get_by_role("option", name="Nobody").click()
    ways = [(model, {}), (model, {"sampler": "unmasking", "order": "left-to-right"}), (softmask.load("gaussian"), {})]
    texts = [own.generate(**asked, **how)[0].text for own, how in ways]
    expect(player.locator(".sm-sentence")).to_have_text(texts)
    expect(page.locator("#race-notes")).to_contain_text("comparison with another is unfair")
    page.reload()
    expect(player.locator(".sm-sentence")).to_have_text(texts)
    page.locator("#race-takeaway").get_by_text("Save as").click()
    with page.expect_download() as download:
        page.locator("#race-takeaway").get_by_role("button", name="LaTeX").click()
    assert re.findall(r"System & (.*) \\\\", download.value.path().read_text()) == [
        "Soft masks: importance",
        "Hard masks: left to right",
        "Gaussian noise",
    ]
