"""The blind ranking loses no round: not to a reload, not to another browser tab, and not to an upgrade."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

# What a browser stored in format 1, with the CSV and the open round that it showed. Never rewrite it.
FORMAT_1 = Path(__file__).parents[1] / "data" / "ranks-format-1.json"


@pytest.fixture
def profile(browser):
    """The tabs of one browser, which share its storage."""
    with browser.new_context(reduced_motion="reduce") as context:
        yield context


def begin(tab):
    tab.get_by_label("Length", exact=True).last.check()  # It needs no steering, so it is the quickest.
    tab.get_by_role("button", name="New round").click()
    expect(tab.locator("#ranking-round")).to_be_visible()
    return tab.locator("#ranking-round fieldset").all()


def keep(tab, fields, rounds):
    for field in fields:
        field.get_by_label("2", exact=True).check()
    tab.get_by_role("button", name="Keep these ranks").click()
    expect(tab.locator("#ranking-standings")).to_contain_text(f"after {rounds} round")
    expect(tab.locator("#ranking-round")).to_be_hidden()


def test_two_tabs_keep_each_others_rounds_and_a_reload_keeps_the_ticks(profile, server):
    first, second = profile.new_page(), profile.new_page()
    for tab in (first, second):
        tab.goto(f"{server}/?tab=ranking")
        expect(tab.locator("#ranking-takeaway input")).to_be_visible()
    keep(first, begin(first), 1)
    keep(first, begin(first), 2)

    fields = begin(second)
    fields[0].get_by_label("3", exact=True).check()
    second.wait_for_function("localStorage['softmask-rounds'].includes('\"chosen\":[3,')")
    second.reload()
    expect(fields[0].get_by_label("3", exact=True)).to_be_checked()
    keep(second, fields[1:], 3)
    first.reload()
    expect(first.locator("#ranking-standings")).to_contain_text("after 3 rounds")


def test_ranks_of_format_1_open_whole(profile, server):
    stored = json.loads(FORMAT_1.read_text("utf-8"))
    tab = profile.new_page()
    tab.goto(f"{server}/config")
    tab.evaluate("value => localStorage.setItem('softmask-ranks', value)", stored["localStorage"])
    for _ in range(2):  # The second visit reads what the first converted.
        tab.goto(f"{server}/?tab=ranking")
        expect(tab.locator("#ranking-round [data-testid=block-info]")).to_have_text(stored["open"])
        with tab.expect_download() as started:
            tab.get_by_role("button", name="CSV of your ranks").click()
        assert started.value.path().read_bytes().decode("utf-8-sig") == stored["csv"]
