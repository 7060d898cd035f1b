"""The rules behind the Results tab, on made-up results."""

import csv
import io
import re
from itertools import chain

import pytest

import softmask
from softmask import InputError
from softmask_app.export.spreadsheet import ranking_csv
from softmask_app.figures.tradeoff import tradeoff
from softmask_app.findings import rows
from softmask_app.findings.claims import FAILED, HELD, UNTOLD, paper_claims, sign_of
from softmask_app.findings.costs import cost_of, steps_to_reach
from softmask_app.findings.tables import all_tables
from softmask_app.findings.tricks import conditional_claims
from softmask_app.ranking import Round, checked_ranks, mean_ranks, unpacked
from softmask_app.tabs.evidence import evidence_table
from softmask_app.tabs.results import findings


def row(task="length", accuracy=0.8, perplexity=5.0, variety=0.5):
    figures = {"perplexity": perplexity, "variety": variety, "copies": 0}
    intervals = {
        "accuracy_interval": [accuracy - 0.03, accuracy + 0.03],
        "perplexity_interval": [perplexity / 1.02, perplexity * 1.02],
    }
    about = {"setting": {"task": task, "samples": 1}, "targets": 200}
    return {**about, "accuracy": accuracy, "human": figures, **figures, **intervals}


def system(steps=900, **figures):
    model = {"parameters": 10**6, "training": {"steps": steps}, "sampler": {"steps": 55}}
    return {"model": model, "rows": [row(task, **figures) for task in rows.TASKS]}


@pytest.fixture
def results(monkeypatch):
    """A whole study in which all systems are equal, and improve in the same way with their budget."""
    found, timed = rows.shipped(), rows.shipped()["paper"]["table_2"]
    long = [one for one in found["evaluations"]["soft-mask"]["rows"] if "bleu" in one]
    others = {name: one for name, one in found["evaluations"].items() if name.rpartition("-")[0] not in timed}
    monkeypatch.setitem(found, "evaluations", others | {name: system() for name in rows.LABELS})
    found["evaluations"]["soft-mask"]["rows"] += long
    found["evaluations"] |= {f"{name}-100": system(100, perplexity=20) for name in timed}
    seconds = {name: {"seconds": {"step": 1, "fifty": 1, "encoding": 0}} for name in timed}
    monkeypatch.setitem(found, "costs", {"device": "CPU", "models": seconds})
    return found


def verdicts():
    return [claim.verdict for claim in paper_claims()]


@pytest.mark.parametrize(
    ("measure", "ours", "seeds", "sign"),
    [
        ("accuracy", {"accuracy": 0.85}, 0.81, 1),
        ("accuracy", {"accuracy": 0.75}, 0.81, -1),
        ("accuracy", {"accuracy": 0.84}, 0.81, 0),
        ("accuracy", {"accuracy": 0.85}, 0.86, 0),
        ("perplexity", {"perplexity": 4}, 0.8, 1),
        ("perplexity", {"perplexity": 6}, 0.8, -1),
        ("perplexity", {"perplexity": 4, "variety": 0.4}, 0.8, 0),
    ],
)
def test_a_difference_counts_beyond_intervals_and_seeds_and_never_for_dull_text(measure, ours, seeds, sign):
    assert sign_of(measure, row(**ours), row(), [row(), row(accuracy=seeds)]) == sign


def test_the_verdicts_follow_the_results(results):
    assert set(verdicts()) == {UNTOLD}
    results["evaluations"] |= {
        "noise-gaussian": system(accuracy=0.9),
        "noise-random": system(accuracy=0.7),
        "l2": system(accuracy=0.9, perplexity=9),
    }
    results["costs"]["models"]["short"]["seconds"] |= {"step": 0.5, "fifty": 2}
    assert verdicts() == [UNTOLD, FAILED, HELD, UNTOLD, UNTOLD, HELD, FAILED]


def test_a_missing_row_is_an_error_that_names_it(results):
    del results["evaluations"]["l2-bert"]["rows"][0]
    with pytest.raises(LookupError, match=r"“L2 \+ BERT” has no results for content"):
        verdicts()


def test_a_gap_is_plotted_with_its_interval_and_the_papers_own_figure(results):
    results["evaluations"]["diffusion-lm"] = system(accuracy=0.7, perplexity=10)
    results["costs"]["models"]["short"]["seconds"]["fifty"] = 2
    first, *_, last = paper_claims()
    accuracy, perplexity = (gap for gap in first.comparisons[0].gaps if gap.about == "Content")
    assert (accuracy.ours, *accuracy.interval) == pytest.approx((10, 10 - 3 * 2**0.5, 10 + 3 * 2**0.5))
    assert (perplexity.ours, perplexity.interval[1]) == pytest.approx((2, 2 * 1.02**2**0.5))
    assert (accuracy.paper, perplexity.paper) == pytest.approx((81.9 - 81.2, 2.55 / 2.35))
    (time,) = last.comparisons[0].gaps
    assert (time.ours, time.paper, time.sign) == pytest.approx((0.5, 80 / 68, -1))


def test_a_gap_that_counts_lies_wholly_on_its_own_side_of_the_plot():
    claims = [claim for table in all_tables() for claim in table.claims]
    gaps = [gap for claim in claims for comparison in claim.comparisons for gap in comparison.gaps if gap.sign]
    assert len(gaps) > 10
    for gap in gaps:
        equal = 0 if gap.measure == "accuracy" else 1
        assert all(gap.sign * (end - equal) > 0 for end in gap.interval), gap


def test_an_accuracy_counts_only_if_both_rows_and_all_seeds_have_one(results):
    results["evaluations"]["noise-random"]["rows"][0] = row("content", accuracy=0.5)
    assert verdicts()[2] == HELD
    del results["evaluations"]["short-seed-2"]["rows"][0]["accuracy"]
    assert verdicts()[2] == UNTOLD


def test_one_lucky_seed_decides_nothing(results):
    results["evaluations"] |= {"short": system(accuracy=0.82), "noise-random": system(accuracy=0.77)}
    assert verdicts()[2] == UNTOLD
    results["evaluations"] |= {name: system(accuracy=0.82) for name in rows.SEEDS}
    assert verdicts()[2] == HELD


def test_a_lower_perplexity_that_does_not_count_is_still_reported(results):
    results["evaluations"]["noise-random"] = system(perplexity=4, variety=0.4)
    _, verdict, evidence, *_ = paper_claims()[2]
    assert verdict == UNTOLD
    assert "Not counted, a higher perplexity with more variety: Content 5.00 vs 4.00, Parts" in evidence
    results["evaluations"]["noise-random"] = system(perplexity=4)
    _, verdict, evidence, *_ = paper_claims()[2]
    assert (verdict, "Not counted" in evidence) == (FAILED, False)
    assert "Worse perplexity: Content 5.00 vs 4.00" in evidence


def test_training_time_is_read_between_the_runs(results):
    runs = [(100, 16.0), (400, 4.0)]
    assert [steps_to_reach(goal, runs) for goal in (20, 8, 3)] == [(100, "<"), (pytest.approx(200), ""), (400, ">")]
    results["evaluations"]["soft-mask-bert"] = system(perplexity=1.25)
    results["costs"]["models"]["soft-mask-bert"]["seconds"] |= {"step": 2, "encoding": 300}
    assert cost_of("soft-mask-bert") == pytest.approx((300, "", 2 / 3, 1, 1))


def test_every_row_is_as_long_as_its_tables_head():
    assert {len(cells) - len(table.head) for table in all_tables() for cells in table.rows} == {0}


def test_no_table_or_claim_shows_the_name_of_a_file():
    names = [name for name in rows.shipped()["evaluations"] if "-" in name or name == "gaussian"]
    tables = all_tables()
    shown = " ".join(text for table in tables for text in (table.note, *table.head, *chain(*table.rows)))
    shown = shown.replace("soft-mask noise", "")
    assert [name for name in [*names, "english"] if name in shown] == []


def test_no_value_lies_outside_its_own_rounded_interval():
    cells = [cell for table in all_tables() for cells in table.rows for cell in cells]
    found = [found for cell in cells if (found := re.match(r"([\d.]+) \(([\d.]+)–([\d.]+)\)", cell))]
    assert len(found) > 100
    assert [one[0] for one in found if not float(one[2]) <= float(one[1]) <= float(one[3])] == []


def test_every_table_lies_beneath_a_claim():
    claims = [claim for card in findings()["cards"] for claim in card["claims"]]
    assert {name for claim in claims for name in claim["tables"]} == set(findings()["tables"])


def test_the_evidence_takes_samples_without_a_function_word(model):
    samples = model.generate(2, template="The ___ serves food .", steps=3, candidates=1)
    assert "no such words" in evidence_table({"soft-mask": softmask.settling(samples)}, "")


def test_a_system_keeps_its_marker_when_another_lacks_the_task():
    point = row() | {"examples": []}
    both, one = (tradeoff({"a": first, "b": point}) for first in (point, None))
    assert one.data[0].marker == both.data[1].marker != both.data[0].marker


def test_a_trick_holds_only_beyond_the_seeds_range(results):
    def scored(beam, greedy=0):
        setting = {"task": rows.RECORDS, "split": "test"}
        pairs = (("beam", beam), ("greedy", greedy))
        return {"rows": [{"setting": setting | {"search": search}, "bleu": bleu} for search, bleu in pairs]}

    for seed in range(3):
        results["evaluations"][f"lstm-reversed-{seed}"] = scored(60 + seed, 59 + seed)
        results["evaluations"][f"lstm-forward-{seed}"] = scored(60 + seed)
    results["evaluations"] |= {"lstm-ensemble-2": scored(64), "lstm-ensemble-5": scored(61.5)}
    assert [claim.verdict for claim in conditional_claims()] == [FAILED, HELD, FAILED, UNTOLD]


def test_ties_share_their_places_and_texts_stay_text_in_the_csv():
    texts = {"a": "=1+1", "b": "B.", "c": "C."}
    rounds = [Round("length", {"length": 3}, 0, texts, ranks) for ranks in ([1, 2, 3], [3, 1, 1])]
    assert list(mean_ranks(rounds).items()) == [("b", 1.75), ("a", 2), ("c", 2.25)]
    lines = list(csv.DictReader(io.StringIO(ranking_csv(rounds).decode("utf-8-sig"))))
    assert (lines[0]["text"], [line["rank"] for line in lines[3:]]) == ("'=1+1", ["3.0", "1.5", "1.5"])
    with pytest.raises(InputError, match="Text B has no rank"):
        checked_ranks([1, None, 2])


def test_stored_ranks_of_format_1_open_and_later_ones_are_refused():
    one = '{"task": "length", "target": {"length": 3}, "seed": 0, "texts": {"a": "A.", "b": "B."}, "ranks": [2, 1]}'
    rounds = unpacked(f'{{"format": 1, "rounds": [{one}]}}')
    assert mean_ranks(rounds) == {"b": 1, "a": 2}
    assert [one.id for one in rounds] == ["0-0"]
    with pytest.raises(InputError, match="later softmask"):
        unpacked('{"format": 3}')
