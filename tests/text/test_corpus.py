import pytest

from softmask import InputError
from softmask.storage import find_model, read_words
from softmask.text.corpus import read_corpus
from softmask.text.statistics import CorpusStatistics


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "A café, at last.\r\n\r\nNo.\r\n"),
        ("a.csv", 'mr,ref\n"name[A], x[y]","A café, at\nlast."\n  \nz,No.\n'),
        ("a.CSV", '\ufeffText\n"A café, at last."\nNo.'),
    ],
)
def test_each_form_gives_the_same_texts(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_corpus(tmp_path / name).texts == [["A", "café", ",", "at", "last", "."], ["No", "."]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"ref\n", "no text"),
        (b"\xff\xfe", "not UTF-8"),
        (b"r\0e\0f\0", "NUL"),
        (b"a,b\n1,2", "no column named ref or text"),
        (b"ref\nA pub, at last.", "line 2.*2 fields under 1"),
        (b'ref\n"open', "not valid CSV"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_corpus(tmp_path / "a.csv")


def test_a_table_is_not_mistaken_for_lines_of_text(tmp_path):
    (tmp_path / "a.tsv").write_text("id\ttext\n1\tA pub.")
    with pytest.raises(InputError, match="tsv files can't be read"):
        read_corpus(tmp_path / "a.tsv")


def test_the_shipped_counts_are_those_of_the_whole_training_set(e2e):
    counted = CorpusStatistics.count(read_corpus(e2e / "trainset.csv").texts)
    assert (counted.texts, counted.tokens) == (42_061, 941_065)
    assert read_words(find_model("soft-mask"))[1] == counted
