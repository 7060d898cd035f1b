import pytest
from playwright.sync_api import expect


@pytest.fixture(autouse=True)
def opened(page):
    page.get_by_role("tab", name="Importance").click()
    page.wait_for_selector("#importance-words .sm-tile")


def rank(page, text):
    page.get_by_label("Sentence", exact=True).fill(text)
    page.get_by_role("button", name="Rank the words").click()


def test_it_shows_the_worked_example_and_masks_it_in_order(page):
    expect(page.locator("#importance-words .sm-number")).to_have_text(list("2131123"))
    expect(page.locator("#shares .ytick").nth(1)).to_have_text("Mill (1)")
    for step in ("1/7 × ln(N / 884) = 0.55", "−ln(899 / F) = 6.95", "0.619"):
        expect(page.locator("#arithmetic tbody tr").nth(1)).to_contain_text(step)
    page.locator("#importance-player").get_by_label("Time").fill("34")
    words = ["The", "mask", "is", "mask", "mask", "restaurant", "."]
    expect(page.locator("#importance-player .sm-word")).to_have_text(words)


def test_each_option_changes_the_ranking(page):
    buckets = page.locator("#importance-words .sm-number")
    page.get_by_role("button", name="NLP is fun").click()
    expect(buckets).to_have_text(list("132"))
    expect(page.locator("#importance-words .sm-tile").first).to_contain_text("unseen")
    page.get_by_label("As printed").check()
    expect(buckets).to_have_text(list("213"))
    page.get_by_label("Relevance", exact=True).check()
    expect(buckets).to_have_text(list("132"))
    page.get_by_label("number input for Buckets").fill("2")
    expect(buckets).to_have_text(list("121"))
    page.get_by_label("General English").check()
    expect(page.locator("#importance-words .sm-flag")).to_have_count(0)


def test_odd_text_gets_a_result_or_a_message(page, markup):
    for text, cause in (("", "is empty"), ("a " * 321, "321 tokens"), ("a" * 5000, "5,000 characters")):
        rank(page, text)
        expect(page.locator("#importance-notices")).to_contain_text(cause)
    rank(page, "“Привет” 🍕 ?")
    expect(page.locator("#importance-words .sm-word")).to_have_text(["“", "Привет", "”", "🍕", "?"])
    rank(page, markup)
    expect(page.locator("#shares")).to_contain_text("bold</b")
    assert "".join(page.locator("#importance-words .sm-word").all_text_contents()) == markup.replace(" ", "")
    expect(page.locator("img[src^=x]")).to_have_count(0)


def test_a_phone_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 380, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= 380")
    box = page.locator("#importance-player .sm-player").bounding_box()
    assert box["x"] + box["width"] <= 380


def test_the_pos_order_names_its_tagger(page):
    page.get_by_role("tab", name="Importance").click()
    page.get_by_label("Part of speech").check()
    expect(page.locator("#importance-notices")).to_contain_text("Tags by the shipped tagger")
    expect(page.locator("#importance-words .sm-number")).to_have_text(list("3123313"))


def upload(page, name, content):
    page.get_by_label("My file").check()
    page.locator("#corpus-file input[type=file]").set_input_files({"name": name, "mimeType": "", "buffer": content})


def test_a_visitors_file_gives_the_statistics(page, markup):
    rows = f"Frage;Antwort\r\nWo ist das Café?;{markup} ist im Süden.\r\nWo ist der Park?;Er ist im Norden."
    upload(page, "fragen.csv", rows.encode("utf-16"))
    expect(page.locator("#importance-result")).to_contain_text("fragen.csv has 2 columns that could hold the texts")
    page.get_by_label("Column of texts").fill("antwort")
    page.get_by_label("Column of texts").press("Enter")
    expect(page.locator("#importance-result")).to_contain_text(markup)
    rank(page, "im Norden restaurant")
    expect(page.locator("#importance-words .sm-number")).to_have_text(list("321"))
    expect(page.locator("#importance-notices")).to_contain_text("Unseen in this corpus: restaurant.")


def test_a_binary_or_oversized_upload_is_refused(page):
    upload(page, "a.txt", b"a " * 6_000_000)
    expect(page.get_by_text("exceed the maximum allowed size of 10")).to_be_visible()
    upload(page, "a.txt", bytes(range(256)))
    expect(page.locator("#importance-result")).to_contain_text("binary")
