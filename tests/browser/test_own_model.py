import re
import shutil

import pytest
from playwright.sync_api import expect

import softmask


@pytest.fixture(scope="module")
def server(serve, own_model):
    with serve("--model", own_model) as address:
        yield address


def test_the_page_opens_on_the_model_and_steers_by_its_labels(page):
    expect(page.get_by_label("my-model (yours)")).to_be_checked()
    expect(page.locator("#lacks")).to_have_text("")
    page.get_by_label("Content", exact=True).check()
    page.get_by_role("button", name="Mood=cross").click()
    expect(page.get_by_label("Values to ask for")).to_have_value("Mood=cross")
    page.get_by_role("button", name="Generate", exact=True).click()
    expect(page.locator("#generate-verdicts")).to_contain_text("Met: Content Mood=cross")
    expect(page.locator("#generate-verdicts")).to_contain_text("naive Bayes")


def test_the_other_tabs_use_its_counts_and_its_twin(page):
    page.get_by_role("tab", name="Importance").click()
    expect(page.get_by_label("The corpus of my-model")).to_be_checked()
    expect(page.locator("#arithmetic")).to_contain_text("1,900")
    page.get_by_role("tab", name="Noise").click()
    page.get_by_role("tab", name="Reverse").click()
    for lane in range(2):
        expect(page.locator("#reverse-player .sm-lane").nth(lane)).to_contain_text(re.compile("cat|dog|baker"))
    page.get_by_role("tab", name="Evidence").click()
    expect(page.locator("#evidence-table")).to_contain_text("generated just now")


def test_what_a_model_lacks_is_explained_with_its_command(browser, serve, own_model, tmp_path):
    bare = shutil.copytree(own_model, tmp_path / "gaussian", ignore=shutil.ignore_patterns("twin", "steering.*"))
    with serve("--model", bare) as address, browser.new_page() as page:
        page.goto(address)
        expect(page.locator("#lacks")).to_contain_text(
            re.compile(r"no classifiers.*softmask train reviews\.csv .*gaussian")
        )
        page.get_by_role("tab", name="Noise").click()
        page.get_by_role("tab", name="Reverse").click()
        expect(page.locator("#reverse-notes")).to_contain_text(
            re.compile(r"shipped restaurant models.*--twin.*--resume")
        )

        # It has a shipped model's name, and must not take that model's links.
        page.get_by_role("tab", name="Generate").click()
        expect(page.locator("#generate-takeaway input")).to_have_value(re.compile(r"model=gaussian\+\(yours\)"))
        page.goto(f"{address}/?model=gaussian&seed=2&candidates=1")
        (sample,) = softmask.load("gaussian").generate(seed=2, candidates=1)
        expect(page.locator("#generate-player .sm-sentence")).to_have_text(sample.text)
