import re
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from playwright.sync_api import expect

import softmask

LESSON = Path(__file__).parents[2] / "docs" / "teach.md"


@pytest.fixture
def page(window):
    return window


def sentence(page):
    return page.locator("#generate-player .sm-sentence").first


def download(page, label):
    if label != "CSV":
        page.locator(".sm-menu > summary:visible").click()
    with page.expect_download() as started:
        page.get_by_role("button", name=label, exact=True).click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def test_a_link_gives_its_sentence_sets_the_inputs_and_comes_back_the_same(page, server):
    options = {"content": "near=Café Rouge", "span": "1,2,NP", "seed": 7, "steps": 9, "candidates": 2}
    wanted = softmask.load("gaussian").generate(2, steering="paper", **options)[1].text
    page.goto(f"{server}/?{urlencode(options)}&model=gaussian&steering=paper&n=2&sample=2&utm_source=mail")
    expect(sentence(page)).to_have_text(wanted)
    expect(page.get_by_label("Values to mention")).to_have_value("near=Café Rouge")
    page.get_by_role("button", name="Generate", exact=True).click()
    link = page.get_by_label("Link to this result")
    expect(link).to_have_value(re.compile("sample=1"))
    page.locator("#generate-samples label").nth(1).click()
    expect(link).to_have_value(re.compile("sample=2"))
    page.goto(link.input_value())
    expect(sentence(page)).to_have_text(wanted)


def test_a_bad_link_is_explained_as_text(page, server, markup):
    for query, place, cause in (
        ({"seed": markup}, "generate", markup[:30]),
        ({"steps": 500, "n": 8}, "generate", "at most 4,000"),
        ({"model": "tests/data/model-format-1"}, "generate", "no such model"),
        ({"tab": "importance", "corpus": "README.md"}, "link", "not one that this page offers"),
    ):
        page.goto(f"{server}/?{urlencode(query)}")
        expect(page.locator(f"#{place}-notices")).to_contain_text(cause)


def test_each_file_downloads_and_the_json_and_the_player_open_again(page, server, browser, markup, tmp_path):
    page.goto(f"{server}/?{urlencode({'template': f'</script> {markup} ___', 'seed': 3, 'steps': 10})}")
    expect(sentence(page)).to_contain_text("window.injected")
    text = sentence(page).text_content()
    page.locator("#generate-player").get_by_label("Time").fill("0")
    assert download(page, "SVG of this step")[0] == "softmask-3-t500.svg"
    assert download(page, "GIF")[1].startswith(b"GIF89a")
    for _ in range(2):  # A second press gives the file again.
        name, table = download(page, "LaTeX")
        assert (name, table.count(b"window.injected")) == ("softmask-3.tex", table.count(b"bold") * 2)
        assert b"\\begin{tabular}" in table
        assert table.count(b"bold") >= 6
    for label in ("HTML player", "JSON"):
        name, content = download(page, label)
        (tmp_path / name).write_bytes(content)

    page.goto(server)
    page.locator("input[type=file]").first.set_input_files(tmp_path / "softmask-3.json")
    expect(sentence(page)).to_have_text(text)
    expect(page.locator("#generate-notes")).to_contain_text("From softmask-3.json")

    with browser.new_page(offline=True, bypass_csp=True) as alone:
        requests = []
        alone.on("request", lambda request: requests.append(request.url))
        alone.goto((tmp_path / "softmask-3.html").as_uri())
        expect(alone.locator(".sm-sentence")).to_have_text(text)
        assert (alone.evaluate("window.injected"), len(requests)) == (None, 1)
    with browser.new_page() as guarded:
        guarded.goto((tmp_path / "softmask-3.html").as_uri())
        guarded.get_by_label("Time").fill("0")
        expect(guarded.locator(".sm-masked")).to_have_count(1)


def test_long_work_shows_progress_and_stops(page, server):
    page.goto(f"{server}/?length=64&steps=350&content=food=French")
    progress = page.get_by_text(re.compile("Working - [1-9]"))  # Motion is unwelcome here, so no frames play.
    expect(progress).to_be_in_viewport(ratio=0.9)  # A clipped element would still count as visible.
    page.get_by_role("button", name="Stop").first.click()
    expect(page.locator("#generate-notices")).to_contain_text("Stopped.")


def test_importance_has_a_link_and_a_csv(page, server):
    page.goto(f"{server}/?tab=importance&text=NLP+is+fun&entropy=printed")
    expect(page.locator("#importance-words .sm-number")).to_have_text(list("213"))
    expect(page.locator("#importance-takeaway input")).to_have_value(re.compile(r"text=NLP\+is\+fun.*entropy=printed"))
    assert download(page, "CSV")[1].decode().splitlines()[1].startswith('"NLP"')


def test_every_link_of_the_lesson_shows_a_result(page, server):
    queries = re.findall(r"\(http://127\.0\.0\.1:7860/(\?\S+)\)", LESSON.read_text(encoding="utf-8"))
    assert len(queries) >= 5
    results = {"importance": "#importance-words .sm-tile", "forward": "#forward-player .sm-tile"}
    results |= {"reverse": "#reverse-player .sm-tile", "evidence": "#evidence-table td"}
    results |= {"how": ".sm-loop-cell", "left-to-right": "#left-to-right-player .sm-tile", "results": "#claims h2"}
    for query in queries:
        page.goto(f"{server}/{query}")
        asked = dict(parse_qsl(query[1:]))
        if "tab" in asked:
            expect(page.locator(results[asked["tab"]]).first).to_be_visible()
        else:
            expect(page.get_by_label("Link to this result")).to_have_value(re.compile(f"seed={asked['seed']}&"))
        if "text" in asked:
            expect(page.locator(results[asked["tab"]]).first).to_contain_text(asked["text"].split()[0])
        expect(page.locator(".sm-error")).to_have_count(0)
