import csv
import io
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import softmask
from softmask_app.findings.claims import paper_claims
from softmask_app.findings.rows import LABELS


@pytest.fixture
def results(window, server):
    window.goto(f"{server}/?tab=results")
    return window


def row_of(name, task):
    rows = softmask.published_results()["evaluations"][name]["rows"]
    return next(row for row in rows if row["setting"]["task"] == task)


def examples(name, task):
    return [one["text"] for one in row_of(name, task)["examples"]]


def test_it_opens_on_one_card_that_plots_each_claim_beside_the_papers_figure(results):
    card = results.locator("#claims .sm-card").first
    expect(card.locator("h3")).to_have_text([claim.claim for claim in paper_claims()])
    expect(card.locator(".sm-claim:has(.sm-range):has(.sm-diamond)")).to_have_count(len(paper_claims()))
    gain = 100 * (row_of("short", "tree")["accuracy"] - row_of("diffusion-lm", "tree")["accuracy"])
    tree = card.locator(".sm-gap", has_text="Tree").first
    expect(tree).to_have_text(f"Tree{gain:+.1f} ✓◆ {86.6 - 86.0:+.1f}")

    def centre(name):
        box = tree.locator(name).bounding_box()
        return box["x"] + box["width"] / 2

    ours, paper = (centre(name) - centre(".sm-equal") for name in (".sm-dot", ".sm-diamond"))
    assert paper / ours == pytest.approx((86.6 - 86.0) / gain, abs=0.01)

    results.get_by_text("Table 2: cost").click()
    results.wait_for_url(re.compile("part=cost"))
    results.reload()
    expect(results.locator("#claims caption")).to_have_text("Table 2: cost")
    expect(results.locator("#claims caption")).to_be_in_viewport()


def test_a_claim_has_a_link_and_a_figure_leads_to_its_samples(results):
    claim = results.locator("#claims .sm-claim").first
    claim.get_by_text("The figures behind it").click()
    results.wait_for_url(re.compile("claim=it-beats"))
    results.reload()
    fudge = claim.locator("table").first.locator("tr", has_text="FUDGE")
    expect(fudge).to_have_text(
        [re.compile(f"measured{100 * row_of('fudge', 'content')['accuracy']:.1f} "), re.compile("published69.9")]
    )
    fudge.get_by_role("button").nth(1).click()
    shown = [[one["target"]["pos"], one["text"]] for one in row_of("fudge", "pos")["examples"]]
    expect(claim.locator(".sm-opened table td")).to_have_text([text for pair in shown for text in pair])
    expect(results.get_by_text("Reversing the input gains")).to_be_visible()


def test_the_plots_show_the_results_files(results):
    results.get_by_role("tab", name="Systems, plotted").click()
    expect(results.locator("#systems-plot .legend")).to_contain_text("PPLM")
    results.get_by_label("Span", exact=True).first.check()
    expect(results.locator("#systems-plot .legend")).not_to_contain_text("PPLM")
    results.get_by_label("FUDGE", exact=True).check()
    expect(results.locator("#systems-samples td:last-child")).to_have_text(examples("fudge", "span"))
    results.reload()
    expect(results.locator("#systems-samples td:last-child")).to_have_text(examples("fudge", "span"))
    results.get_by_role("tab", name="Ablations").click()
    expect(results.locator("#ablations-plot .legend")).to_contain_text("Random order")
    results.get_by_label("L2", exact=True).check()
    expect(results.locator("#ablations-samples td:last-child")).to_have_text(examples("l2", "pos"))
    results.get_by_label("Content", exact=True).last.check()
    expect(results.locator("#ablations-samples")).to_contain_text("no figure for accuracy")
    expect(results.locator("#ablations-plot .legend")).not_to_contain_text("Random order")


def test_the_orders_have_verdicts_and_a_curve_for_each_system(results):
    expect(results.get_by_text("Easy first beats a random order")).to_be_visible()
    results.get_by_role("tab", name="Orders, plotted").click()
    expect(results.locator("#sweeps-plot .scatterlayer .trace")).to_have_count(11)
    results.get_by_label("4", exact=True).check()
    results.wait_for_url(re.compile("tab=orders&steps=4"))
    results.reload()
    expect(results.locator("#sweeps-plot .scatterlayer .trace")).to_have_count(9)


def test_a_ranking_is_blind_until_it_is_kept_and_outlasts_a_reload(results):
    results.get_by_role("tab", name="Rank them yourself").click()
    results.get_by_role("button", name="New round").click()
    form = results.locator("#ranking-round")
    expect(form).to_contain_text("Each text should have", timeout=120_000)  # Five models load, and write.
    expect(form).not_to_contain_text(re.compile("fudge|gaussian|soft-mask|Diffus", re.I))
    form.get_by_role("button", name="Keep these ranks").click()
    expect(results.locator("#ranking-notices")).to_contain_text("Text A has no rank")
    for number, field in enumerate(form.locator("fieldset").all(), start=1):
        field.get_by_label(str(number), exact=True).check()
    first = form.locator("fieldset").first.inner_text()
    results.get_by_role("button", name="New round").click()
    expect(results.locator("#ranking-notices")).to_contain_text("still open")
    form.get_by_role("button", name="Keep these ranks").click()
    expect(results.locator("#ranking-standings")).to_contain_text("after 1 round: 1 is best")
    results.reload()
    with results.expect_download() as started:
        results.get_by_role("button", name="CSV of your ranks").click()
    lines = list(csv.DictReader(io.StringIO(started.value.path().read_text("utf-8-sig"))))
    assert sorted(line["system"] for line in lines) == sorted([*softmask.shipped_models("small"), "fudge"])
    assert f"A. {lines[0]['text']}" in first
    expect(results.locator("#ranking-standings tbody tr").first).to_have_text(f"{LABELS[lines[0]['system']]}1.001.00")


def test_a_left_to_right_system_plays_beside_the_model_with_its_beam(window, server):
    options = {"content": "food=Japanese", "seed": 2, "steps": 8, "candidates": 1, "compare": 0}
    window.goto(f"{server}/?{urlencode(options)}")
    expect(window.locator("#generate-verdicts")).to_contain_text("food=Japanese")
    window.get_by_label("Compare with").click()
    window.get_by_role("option", name="An LSTM that reads the content first").click()
    expect(window.locator("#versus-takes")).to_contain_text(re.compile("can't take .*Syntax span"))
    window.get_by_label("Beam", exact=True).check()
    window.get_by_role("button", name="Generate", exact=True).click()
    (wanted,) = softmask.load("lstm-seq2seq").generate(content="food=Japanese", search="beam")
    player = window.locator("#generate-player")
    expect(player.locator(".sm-sentence").nth(1)).to_have_text(wanted.text)
    expect(player.locator(".sm-beam bdi")).to_have_text([f"{one.text} ∎" for one in wanted.trajectory[-1].hypotheses])
    expect(window.locator("#generate-verdicts")).to_contain_text("Met by an LSTM")

    link = window.get_by_label("Link to this result").input_value()
    window.goto(f"{link}&span=1,2,NP")
    expect(window.locator("#generate-notes")).to_contain_text("content first” can't take spans")
    expect(player.locator(".sm-sentence")).to_have_count(1)
