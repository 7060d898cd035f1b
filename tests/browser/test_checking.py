from urllib.parse import parse_qs, urlencode, urlparse

from playwright.sync_api import expect

TEXT = "  The Mill is a cheap pub\tnear the the river.\n\nCafe\u0301 Rouge isn’t <b>far</b> 🍕"


def test_doubted_words_are_underlined_in_the_text_as_typed_and_keys_take_a_replacement(window, server, model):
    readings = model.surprisals(TEXT)
    doubted = [reading for reading in readings if reading.doubted]
    window.goto(f"{server}/?{urlencode({'tab': 'check', 'text': TEXT})}")
    expect(window.locator(".sm-doubted")).to_have_text([reading.word.typed for reading in doubted])
    assert window.locator(".sm-checked").text_content() == TEXT

    window.locator(".sm-doubted").first.press("Enter")
    offers = window.locator(".sm-offers button")
    expect(offers.locator("bdi")).to_have_text([word for word, _ in doubted[0].replacements])
    offers.first.press("Enter")
    undo = window.get_by_role("button", name="Undo")
    expect(undo).to_be_visible()
    box = window.get_by_label("A sentence to check")
    changed = window.locator(".sm-checked").text_content()
    expect(box).to_have_value(changed)
    place = next(at for at, reading in enumerate(readings) if reading.doubted)
    words = [reading.word.typed for reading in readings]
    words[place] = doubted[0].replacements[0].word
    assert "".join(changed.split()) == "".join(words)
    assert parse_qs(urlparse(window.url).query)["text"] == [changed]
    expect(window.locator("#checked :focus")).to_have_count(1)

    undo.click()
    expect(box).to_have_value(TEXT)
    box.fill("")
    window.get_by_role("button", name="Check it").click()
    expect(window.locator("#check-notices")).to_contain_text("is empty")
    assert window.locator(".sm-checked").text_content() == TEXT
