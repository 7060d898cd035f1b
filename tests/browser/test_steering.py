import re

import pytest
from playwright.sync_api import expect

import softmask


def tick(page, *controls):
    for control in controls:
        page.get_by_role("checkbox", name=control, exact=True).check()


def generate(page, seed=3):
    page.get_by_label("Seed", exact=True).fill(str(seed))
    expect(page.get_by_label("New seed each time")).not_to_be_checked()
    page.locator("#generate").click()


def choose(page, menu, option):
    page.get_by_label(menu, exact=True).click()
    page.get_by_role("option", name=option).click()


@pytest.fixture(scope="module")
def library():
    return softmask.load()


def test_menus_build_a_record_and_the_page_shows_what_the_model_did(page, library):
    tick(page, "Content", "Length")
    choose(page, "Field", "near")
    page.wait_for_timeout(1000)  # The values of the new field are on their way.
    choose(page, "Value", "The Rice Boat")
    expect(page.get_by_label("Values to mention")).to_have_value("food=Japanese, near=The Rice Boat")
    generate(page)
    (sample,) = library.generate(seed=3, length=12, content="food=Japanese, near=The Rice Boat", compare=True)
    player = page.locator("#generate-player")
    expect(player.locator(".sm-sentence")).to_have_text([sample.text, sample.unsteered.text])
    expect(player.locator(".sm-title")).to_have_text(["Steered: ✓ met", re.compile("not steered: ✗ missed")])
    expect(page.locator("#generate-verdicts .sm-marked")).to_have_text(
        ["The", "Rice", "Boat", "Japanese"], ignore_case=True
    )
    expect(page.locator("#generate-verdicts")).to_contain_text("Judge: whole-word matching")
    expect(page.locator("#generate-candidates td:last-child")).to_have_text([rival.text for rival in sample.rivals])
    expect(page.locator("#generate-candidates td:nth-child(2)")).to_have_text(
        [f"{rival.risk:.2f}" for rival in sample.rivals]
    )
    for frame in (20, 55):
        player.get_by_label("Time").fill(str(frame))
        shown = player.locator(".sm-confidence").first.text_content()
        assert int(re.search(r"\d+", shown)[0]) == pytest.approx(100 * sample.confidence["content"][frame], abs=1)
        assert len(player.locator("polyline.sm-belief").first.get_attribute("points").split()) == frame + 1


def test_the_menus_can_undo_a_clash(page):
    tick(page, "Content")
    typed = page.get_by_label("Values to mention")
    typed.fill("name=The Rice Boat, near=The Rice Boat")
    choose(page, "Field", "near")
    page.wait_for_timeout(1000)
    choose(page, "Value", "Ranch")
    expect(typed).to_have_value("name=The Rice Boat, near=Ranch")
    choose(page, "Value", "(none)")
    expect(typed).to_have_value("name=The Rice Boat")


def test_a_sentence_becomes_editable_targets_that_are_met(page):
    page.get_by_text("Make one like this").click()
    page.get_by_label("Your sentence").fill("The Mill serves Indian food.")
    page.get_by_role("button", name="Take its tags").click()
    expect(page.locator("#analysis")).to_contain_text("tree by the shipped parser")
    expect(page.get_by_label("Tags")).to_have_value("DET PROPN VERB ADJ NOUN PUNCT")
    expect(page.locator("#tree-editor textarea")).to_have_value("(S (NP * *) (VP * (NP * *)) *)")
    expect(page.get_by_label("Spans")).to_have_value("1,2,NP; 3,5,VP; 4,5,NP")
    expect(page.locator("#tree-preview .sm-phrase text")).to_have_text(["NP", "NP", "VP", "S"])
    generate(page)
    expect(page.locator("#generate-verdicts .sm-met")).to_have_count(5)
    expect(page.locator("#generate-verdicts .sm-tree")).to_have_count(2)

    # Regenerating some words keeps the controls.
    player = page.locator("#generate-player")
    player.get_by_role("button", name="Pick words").click()
    player.locator(".sm-tile").nth(3).click()
    player.get_by_role("button", name="Regenerate").click()
    expect(player.locator(".sm-lane").first.locator(".sm-given")).to_have_count(5)
    expect(page.locator("#generate-verdicts .sm-verdict")).to_have_count(5)


def test_a_miss_is_shown_as_a_miss(page, markup):
    tick(page, "Fill in the blanks", "Parts of speech", "Syntax tree", "Syntax span")
    page.get_by_label("Template").fill("The Mill serves ___ food .")
    page.get_by_label("Tags").fill("DET PROPN NUM ADJ NOUN PUNCT")
    page.locator("#tree-editor textarea").fill("(S (PP * *) (VP * (NP * *)) *)")
    page.get_by_label("Spans").fill("1,2,PP")
    generate(page)
    expect(page.locator("#generate-verdicts .sm-ruling")).to_have_text([re.compile("^✗ Missed")] * 3)
    expect(page.locator("#generate-verdicts .sm-column.sm-wrong").first.locator("bdi")).to_have_text(
        ["serves", "NUM", "VERB"]
    )
    expect(page.locator("#generate-verdicts .sm-phrase.sm-wrong text")).to_have_text(["PP ✗", "NP ✗"])
    expect(page.locator("#generate-samples label")).to_contain_text("✗ missed 3 of 3")

    page.get_by_role("checkbox", name="Parts of speech").uncheck()
    page.get_by_label("Template").fill(f"{markup.split()[0]} Mill serves ___ food .")
    page.get_by_role("checkbox", name="Syntax tree").uncheck()
    generate(page)
    expect(page.locator("#generate-verdicts .sm-tree")).to_contain_text(["onerror"])


def test_buttons_write_tags_and_spans_and_faults_are_named(page):
    tick(page, "Parts of speech", "Syntax span", "Length")
    for name in ("Clear", "+ proper noun", "+ verb", "+ number", "Undo"):
        page.get_by_role("button", name=name, exact=True).click()
    expect(page.locator("#pos-preview bdi")).to_have_text(["PROPN", "VERB"])
    page.get_by_role("button", name="Add this span").click()
    expect(page.get_by_label("Spans")).to_have_value("3,5,VP; 1,2,NP")
    page.locator("#generate").click()
    expect(page.get_by_role("alert")).to_contain_text("asks for 2 tokens, but the length asks for 12")
    page.get_by_label("Spans").fill("5,2,VP")
    expect(page.locator("#span-preview")).to_contain_text("reversed")


def test_the_papers_way_and_lambda_reach_the_model(page, library):
    tick(page, "Syntax span")
    page.get_by_role("button", name="Open with a place").click()
    page.get_by_text("Expert settings").click()
    page.get_by_label("The paper's way").check()
    page.get_by_label("Weight of fluency").fill("0.5")
    page.get_by_label("Show the same noise without steering").uncheck()
    generate(page)
    (sample,) = library.generate(seed=3, span="1,4,PP", steering="paper", lambda_=0.5)
    expect(page.locator("#generate-player .sm-sentence")).to_have_text([sample.text])
    expect(page.locator("#generate-candidates thead th")).to_have_text(["Rank", "Risk", "Disagreement", "Sentence"])
