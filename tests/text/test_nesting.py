"""JSON as other programs write it: the texts are found, or the user is asked which field holds them."""

import json

import pytest
from hypothesis import given, strategies as st

from softmask import InputError, read_corpus
from softmask.text.corpus.nesting import flat_cells, values_in

TEXTS = ["The baker painted the fence.", "My aunt mended the kettle.", "A fox crossed the road."] * 2
MOODS = ["glad", "cross"] * 3
ROWS = [{"text": text, "mood": mood} for text, mood in zip(TEXTS, MOODS, strict=True)]
TABLES = {
    "wrapped": {"version": "1.0", "data": ROWS},
    "lists": {"text": TEXTS, "mood": MOODS},
    "pandas columns": {"text": dict(enumerate(TEXTS)), "mood": dict(enumerate(MOODS))},
    "pandas index": dict(enumerate(ROWS)),
    "pandas split": {"columns": ["text", "mood"], "index": [*range(6)], "data": [[*row.values()] for row in ROWS]},
    "pandas table": {"schema": {"fields": [{"name": "text", "type": "string"}]}, "data": ROWS},
}


def saved(folder, *values, indent=None):
    (folder / "a.json").write_text("\n".join(json.dumps(value, indent=indent) for value in values))
    return folder / "a.json"


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("name", TABLES)
def test_a_table_in_one_object_gives_its_texts_and_labels(tmp_path, name, indent):
    corpus = read_corpus(saved(tmp_path, TABLES[name], indent=indent))
    assert corpus.written == TEXTS
    assert [corpus.record(number) for number in range(6)] == [{"mood": mood} for mood in MOODS]


@pytest.mark.parametrize(
    "values",
    [
        [{"sentences": TEXTS}],
        [{"text": dict(enumerate(TEXTS))}],
        [{"id": 1, "lines": TEXTS[:2]}, {"id": 2, "lines": TEXTS[2:]}],
        [{"messages": [{"role": "user", "content": text}]} for text in TEXTS],
        [[{"role": "user", "content": text} for text in half] for half in (TEXTS[:3], TEXTS[3:])],
        [{"a": {"b": {"c": text}}} for text in TEXTS],
        [[number, text] for number, text in enumerate(TEXTS)],
    ],
)
def test_the_only_field_of_sentences_is_found_at_any_depth(tmp_path, values):
    assert read_corpus(saved(tmp_path, *values)).written == TEXTS


@pytest.mark.parametrize(
    ("values", "other", "wanted"),
    [
        ([[{"author": "A Poet of the East", "lines": TEXTS}]], "author", "lines"),
        ([{"id": f"row {n} of six", "talk": [{"say": TEXTS[n]}]} for n in range(6)], "id", "talk.say"),
        ([{"about": "What I wrote in May", "data": ROWS}], "about", "data.text"),
        ([{"train": ROWS, "test": ROWS[:2]}], "test.text", "train.text"),
        ([{"train": ROWS, "test": ROWS}], "test.text", "train.text"),
    ],
)
def test_where_two_fields_could_hold_the_texts_the_user_chooses(tmp_path, values, other, wanted):
    with pytest.raises(InputError, match=r"2 columns that could hold the texts.*--column") as asked:
        read_corpus(saved(tmp_path, *values))
    assert f"{other} (" in str(asked.value)
    assert f"{wanted} (" in str(asked.value)
    assert read_corpus(tmp_path / "a.json", column=wanted).written == TEXTS


def test_texts_that_repeat_are_not_passed_over_for_a_column_that_varies(tmp_path):
    rows = [{"id": f"row {number} of the set", "body": TEXTS[number % 2]} for number in range(40)]
    with pytest.raises(InputError, match="2 columns"):
        read_corpus(saved(tmp_path, *rows))


def test_a_comment_above_a_table_in_one_object_is_skipped_by_its_line(tmp_path):
    (tmp_path / "a.json").write_text("// exported today\n" + json.dumps(TABLES["pandas columns"]))
    corpus = read_corpus(tmp_path / "a.json")
    assert corpus.written == TEXTS
    assert corpus.skipped["is not JSON"].lines == [1]


def test_a_file_without_any_sound_json_is_refused_with_its_line(tmp_path):
    (tmp_path / "a.json").write_text('\n{"text": ["The baker painted the fence.",]}')
    with pytest.raises(InputError, match="Line 2 is not JSON"):
        read_corpus(tmp_path / "a.json")


def _nested(inner):
    return st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "text"]), inner)


@given(st.recursive(st.sampled_from(TEXTS) | st.none() | st.integers(), _nested, max_leaves=8))
def test_no_text_is_hidden_by_its_nesting(value):
    found = [text for cell in flat_cells({"row": value}).values() for text in values_in(cell) if text in TEXTS]
    assert len(found) == sum(map(json.dumps(value).count, set(TEXTS)))
