import pytest

from softmask import InputError, read_batch

TARGETS = [{"length": 7}, {"content": "near=Café Rouge", "span": "1,2,NP"}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("b.jsonl", '# My targets\r{"Length": "7"},\r\r{"content": "near=Café Rouge", "SPAN": "1,2,NP"}', [1, 3]),
        ("b", '[\r\n{"length": 7},\r\n{"content": "near=Café Rouge",\r\n "span": "1,2,NP"}\r\n]', [1, 2]),
        ("b.csv", "sep=;\nLength;Content;Span\n7;;\n;;\n;near=Café Rouge;1,2,NP\n", [2, 4]),
        ("b.csv", "My targets\nLength;Content;Span\n7;;\n;near=Café Rouge;1,2,NP\n", [2, 3]),
    ],
)
def test_each_form_gives_the_same_targets_under_their_lines(tmp_path, name, content, lines, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    assert read_batch(tmp_path / name) == dict(zip(lines, TARGETS, strict=True))


def test_a_list_on_one_line_is_numbered_by_its_items(tmp_path):
    (tmp_path / "b.json").write_text('[{"length": 7}, {"length": 8}]')
    assert read_batch(tmp_path / "b.json") == {0: {"length": 7}, 1: {"length": 8}}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.jsonl", '{}\r\r{"lenght": 7}', "line 3: 'lenght' is not a control. The nearest is length"),
        ("b.jsonl", '{"length": 7, "Length": 8}', "line 1: It gives length twice"),
        ("b.jsonl", "{length: 7}\n{}", "line 1, is not JSON"),
        ("b.jsonl", '"length": 7\n{"length": 8}', "line 1, is not JSON"),
        ("b.jsonl", 'A pub by the river\n{"length": 8}', "line 1, is not JSON"),
        ("b.csv", "length=7\nlength,template\n8,", "line 1, stands above the table"),
        ("b.json", '[\n{},\n{"length" 7}\n]', "line 3, is not JSON"),
        ("b.csv", "length,span\n7,\n9,1,2,NP", "line 3, has more cells"),
        ("b.txt", "Just some words", "line 1"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content, newline="")
    with pytest.raises(InputError, match=cause):
        read_batch(tmp_path / name)


def test_a_length_is_a_whole_number_and_only_a_strength_has_a_decimal_comma(tmp_path):
    (tmp_path / "b.csv").write_text("length;rewrite;strength\n7.0;;\n;A pub.;0,5\n1,000;;\n")
    targets = [*read_batch(tmp_path / "b.csv").values()]
    assert targets == [{"length": 7}, {"rewrite": "A pub.", "strength": 0.5}, {"length": "1,000"}]
    assert type(targets[0]["length"]) is int
