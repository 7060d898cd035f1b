import csv
import io
import json
import textwrap
import unicodedata

import pytest
from hypothesis import given, strategies as st

import softmask
from softmask import InputError, read_corpus
from softmask.runtime.folders.common import find_model, read_words
from softmask.text.corpus import decoding, reader as corpora
from softmask.text.corpus.splitting import Splitter, texts_in
from softmask.text.spacing import detokenize
from softmask.text.tokens import tokenize
from softmask.training.labelled_texts import label_judges

TEXTS = ["The café, at last; it costs £5.", '"Never again," they said.', "It’s not that bad.", "The soup is good."] * 3
MOODS = ["glad", "cross", "glad", "glad"] * 3
ROWS = list(zip(range(1, 13), TEXTS, MOODS, strict=True))


def table(header, rows=ROWS, **dialect):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n", **dialect).writerows([header, *rows] if header else rows)
    return out.getvalue()


LAYOUTS = {
    "plain.txt": "\n\n".join(TEXTS),
    "commas.csv": table(["id", "text", "mood"]),
    "semicolons.CSV": table(["Nr", " REVIEW ", "Mood"], delimiter=";"),
    "strange-names.tsv": table(["k", "opinion", "mood"], delimiter="\t"),
    "unquoted.tsv": "id\tsentence\tmood\n" + "".join(f"{n}\t{text}\t{mood}\n" for n, text, mood in ROWS),
    "excel-unicode.txt": table(["id", "opinion", "mood"], delimiter="\t"),
    "declared.csv": "sep=;\n" + table(["id", "opinion", "mood"], delimiter=";"),
    "titled.csv": "Reviews, as of May\n\n,,\n" + table(["id", "opinion", "mood"]) + ",,\n\n",
    "padded-title.csv": "Reviews;;\n" + table(["id", "Text", "mood"], delimiter=";"),
    "headless.csv": table(None),
    "broken-lines.csv": table(["id", "text", "mood"], [(n, text.replace(" ", "\n", 1), m) for n, text, m in ROWS]),
    "joined.csv": table(["id", "text", "mood"], ROWS[:5]) + table(["id", "text", "mood"], ROWS[5:]),
    "one-column.csv": "My reviews\n" + table(["Text"], [[text] for text in TEXTS]),
    "one-unquoted-column.csv": "\n".join(["text", *TEXTS]),
    "just-lines.csv": "\n".join(TEXTS),
    "e2e.csv": table(["mr", "ref"], [(f"name[The Mill], mood[{mood}]", text) for _, text, mood in ROWS]),
    "records.txt": "".join(f"name : Café | mood : {mood}||{text}\n" for _, text, mood in ROWS),
    "lines.jsonl": "".join(json.dumps({"Text": text, "mood": m}, ensure_ascii=False) + "\n" for _, text, m in ROWS),
    "nested.txt": "".join(json.dumps({"post": {"body": text}, "mood": mood}) + "\n" for _, text, mood in ROWS),
    "list.json": json.dumps([{"text": text, "mood": mood} for _, text, mood in ROWS], indent=2),
}
UNLABELLED = ("plain.txt", "one-column.csv", "one-unquoted-column.csv", "just-lines.csv")


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_corpus_however_it_is_saved(tmp_path, name):
    forms = [(code, "NFC") for code in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")]
    for encoding, accents in [*forms, ("utf-8", "NFD")]:
        for end in ("\n", "\r\n", "\r"):
            content = unicodedata.normalize(accents, LAYOUTS[name]).replace("\n", end).encode(encoding)
            corpus = read_corpus(saved(tmp_path, name, content))
            assert corpus.texts == [tokenize(text) for text in TEXTS], (encoding, accents, end)
            assert corpus.sample == TEXTS[:5]
            if name not in UNLABELLED:
                assert [list(corpus.record(number).values())[-1] for number in range(12)] == MOODS


@given(st.lists(st.text("ab ,;\t\"'\né|", min_size=1).filter(lambda text: text.strip(" ,;\t\n")), min_size=1))
def test_whatever_a_csv_writer_saves_is_read_back(tmp_path_factory, texts):
    for delimiter in ",;\t":
        content = table(["id", "text"], list(enumerate(texts)), delimiter=delimiter)
        corpus = read_corpus(saved(tmp_path_factory.getbasetemp(), "any.csv", content))
        assert ["".join(tokens) for tokens in corpus.texts] == ["".join(text.split()) for text in texts]


@given(st.binary() | st.text(',;\t"\n{}[]:|a1 é').map(str.encode), st.sampled_from(["a.txt", "a.csv", "a.jsonl"]))
def test_any_bytes_give_a_corpus_or_a_message(tmp_path_factory, content, name):
    path = saved(tmp_path_factory.getbasetemp(), name, content)
    try:
        outcome = read_corpus(path).summary()[0]
    except InputError as error:
        outcome = str(error)
    assert name in outcome


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["Déjà été à l'école, où ça?", "Ação não é São João", "Hyvää päivää, ystävä."])
def test_many_accents_are_no_reason_to_refuse_a_file(tmp_path, text, encoding):
    assert read_corpus(saved(tmp_path, "a.txt", f"{text}\n{text}\n".encode(encoding))).sample == [text] * 2


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Zupa była świetna, a kelner już czekał przy stole.", "cp1250"),
        ("Очень вкусный суп стоит на столе.", "cp1251"),
        ("Çorba çok güzeldi, ışıklar da öyle.", "cp1254"),
        ("The soup is good. " + "哈" * 12, "utf-8"),
    ],
)
def test_other_alphabets_need_no_flag(tmp_path, text, encoding):
    content = table(["id", "text"], [(number, text) for number in range(5)]).encode(encoding)
    assert read_corpus(saved(tmp_path, "a.csv", content)).sample == [text] * 5


def test_the_encoding_is_found_from_the_whole_file(tmp_path):
    content = "The soup is good.\n" * 12_000 + "The café is shut."
    assert read_corpus(saved(tmp_path, "a.txt", content)).written[-1] == "The café is shut."


def test_a_byte_that_the_named_encoding_lacks_is_found_by_its_line(tmp_path):
    with pytest.raises(InputError, match="line 4, holds bytes that are not UTF-8"):
        read_corpus(saved(tmp_path, "a.txt", "text\rA café\rA thé\r".encode() + b"A caf\xe9"), encoding="UTF-8")


def test_the_fast_splitter_agrees_with_spacy():
    text = "It isn't £20-25 (cheap), e.g. Mr. O'Neil's family-friendly pub :) cannot... http://a.b/c"
    assert Splitter(english=True)(text) == tokenize(text)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\xff\xfe \0\n\0", "is empty"),
        (b"ref\n", "no text"),
        (b"a,b\n1,2", "no text"),
        (b"id,opinion,mood\n" + b"1,,glad\n" * 9, "no text"),
        (bytes(range(256)) * 4, "binary"),
        (b"PK\3\4 and so on", "application/zip.*Office file"),
        (b"{\\rtf1 Some words in bold.}", "rich text"),
        (b"text\nFine.\nA \0 here.", "line 3, holds bytes that are not"),
        (b'id,text\n1,Fine.\n2,"Open\n3,Lost.', "line 3, has a quote"),
        (b"question,answer\nIs it far away?,No it is near.", "question .*answer .*--column"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_corpus(saved(tmp_path, "a.csv", content))


STORY = ["The baker painted the fence before the rain.", "My aunt mended the kettle with great care."] * 3
STRAY = [STORY[0], '"Come in and sit down.”', STORY[1], '“The kettle is boiling."', STORY[0]]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("titled.csv", "Reviews, March\n\n" + table(["Sentence", "stars"], [(text, 4) for text in STORY]), STORY),
        ("stray.tsv", "".join(f"{number}\teng\t{text}\n" for number, text in enumerate(STRAY)), STRAY),
        ("stray-pairs.tsv", "text\tmood\n" + "".join(f"{text}\tglad\n" for text in STRAY), STRAY),
        ("lists.json", "\n".join(json.dumps([text]) for text in STORY), STORY),
        ("tokens.json", json.dumps([text.split() for text in STORY]), STORY),
        ("tokens.jsonl", "\n".join(json.dumps({"tokens": text.split(), "tags": ["O"] * 8}) for text in STORY), STORY),
    ],
)
def test_a_file_as_other_tools_write_it_gives_its_texts(tmp_path, name, content, texts):
    assert read_corpus(saved(tmp_path, name, content)).texts == [*map(tokenize, texts)]


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("between", ["\n<|endoftext|>\n", "<|endoftext|>", " <|endoftext|>\n<|startoftext|>"])
def test_an_end_marker_separates_texts_and_is_none(tmp_path, name, between):
    corpus = read_corpus(saved(tmp_path, name, between.join(STORY) + between))
    assert (corpus.written, corpus.skipped) == (STORY, {})


def test_sentences_keep_their_quotes_and_their_rows_labels(tmp_path):
    said = ['She said, "Wait."', "Then Mr. Lee left.", '"Is it far?" asked the boy.', "He ran... and then he fell."]
    corpus = read_corpus(saved(tmp_path, "a.txt", " ".join(said)), sentences=True)
    assert (corpus.written, corpus.texts) == (said, [*map(tokenize, said)])
    content = table(["text", "mood"], [("A title\n\nIt breaks\nhere. Good.", "glad"), ("Bad.", "cross")])
    corpus = read_corpus(saved(tmp_path, "a.csv", content), sentences=True, fields=["mood"])
    assert corpus.written == ["A title", "It breaks here.", "Good.", "Bad."]
    assert [corpus.record(number)["mood"] for number in range(4)] == ["glad", "glad", "glad", "cross"]


@given(st.text("aB .!?\"'(\n…é。", min_size=1), st.booleans())
def test_splitting_a_cell_loses_and_adds_nothing(cell, sentences):
    assert "".join("".join(texts_in(cell, sentences)).split()) == "".join(cell.split())


def test_a_wrapped_book_gives_whole_sentences_and_a_poem_its_lines(tmp_path):
    book = "\n\n".join([textwrap.fill(" ".join(STORY), 60)] * 2)
    assert read_corpus(saved(tmp_path, "a.txt", book), sentences=True).texts == [*map(tokenize, STORY * 2)]
    poem = [text.lower().rstrip(".") for text in STORY]
    assert read_corpus(saved(tmp_path, "a.txt", "\n".join(poem)), sentences=True).texts == [*map(tokenize, poem)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("pairs.txt", "".join(f"Go to {n}.\tVa à {n} !\tCC-BY by user {n} and others\n" for n in "abc"), "3 columns"),
        ("a.conllu", "# text = Go.\n1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\n", "CoNLL"),
        ("a.txt", "1\n00:00:00,000 --> 00:00:02,500\nGo on.\n", "subtitles"),
        ("a.txt", "(3 (2 (2 The) (2 plot)) (3 (2 is) (4 warm)))\n", "trees"),
        ("a.csv", "id,label\n1,good\n2,bad\n3,good\n4,bad\n", r"no column of sentences.*id \('1'\), label \('good'\)"),
        ("a.csv", "label\ngood\nbad\ngood\nbad\n", "no column of sentences"),
    ],
)
def test_what_would_be_misread_is_refused_by_its_name(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_corpus(saved(tmp_path, name, content))


def test_options_settle_what_is_in_doubt(tmp_path):
    path = saved(tmp_path, "a.csv", "Вопрос,Ответ,k\nГде же суп?,Он на столе. Ешь.,1".encode("cp1251"))
    for column in ("ответ", "2"):
        corpus = read_corpus(path, column=column, encoding="cp1251", sentences=True, fields=["K"])
        assert (corpus.sample, corpus.record(1)) == (["Он на столе.", "Ешь."], {"k": "1"})
    assert read_corpus(path, format="lines", encoding="cp1251").sample[0] == "Вопрос,Ответ,k"
    for options, cause in (
        ({"column": "Ответы"}, "nearest is Ответ"),
        ({"column": "2", "fields": ["z"]}, "no field z"),
    ):
        with pytest.raises(InputError, match=cause):
            read_corpus(path, encoding="cp1251", **options)
    with pytest.raises(InputError, match="encoding called 'klingon'"):
        read_corpus(path, encoding="klingon")


def test_every_row_without_a_text_is_counted_by_its_line(tmp_path):
    rows = ["Title", "id,text", '1,"Two\nlines."', "2,", "3,A pub, at last.", f"4,{'a ' * 65}", "5,Fine.", "6,Good."]
    corpus = read_corpus(saved(tmp_path, "a.csv", "\n".join(rows)))
    assert [tally.lines for tally in corpus.skipped.values()] == [[1], [5], [6]]
    assert (len(corpus.texts), corpus.too_long.lines) == (4, [7])
    corpus = read_corpus(saved(tmp_path, "a.jsonl", '{"text": "A"}\n{"text": \n{"text": null}\n{"text": "\\ud83d"}'))
    assert [tally.lines for tally in corpus.skipped.values()] == [[2], [3], [4]]


def test_diffusion_lms_records_get_e2es_spelling(tmp_path):
    corpus = read_corpus(saved(tmp_path, "a.txt", "Type : pub | price : £ 20 - 25||A pub for £ 20 - 25 ."))
    assert corpus.record(0) == {"eatType": "pub", "priceRange": "£20-25"}


def test_other_languages_keep_their_words(tmp_path):
    texts = ["Er wohnt im Süden.", "Le café dont il parle.", "¿Dónde está el niño?", "Суп стоит на столе.", "यह घर है।"]
    path = saved(tmp_path, "a.txt", "\n".join(texts))
    corpus = read_corpus(path)
    assert [detokenize(tokens) for tokens in corpus.texts] == texts
    assert {"im", "dont", "Süden"} <= corpus.statistics.words.keys()
    words = softmask.importance("im Süden", corpus=path).words
    assert [(word.word, word.known) for word in words] == [("im", True), ("Süden", True)]


def test_text_without_spaces_is_warned_of_before_training(tmp_path):
    lines = [f"这家餐厅的第{number}道菜非常好吃。" for number in range(40)]
    path = saved(tmp_path, "a.txt", "\n".join(lines))
    assert "no spaces between its words" in read_corpus(path).coverage().warnings[0]
    with pytest.raises(InputError, match="no spaces between its words"):
        softmask.train(path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert not read_corpus(saved(tmp_path, "a.txt", "\n".join(map(" ".join, lines)))).coverage().warnings


def test_files_beyond_the_limits_are_refused(tmp_path, monkeypatch):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(decoding.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 250 MB"):
        read_corpus(tmp_path / "huge.txt")
    monkeypatch.setattr(corpora, "MAX_TEXTS", 3)
    with pytest.raises(InputError, match=r"By line 4.*limit of 3 texts"):
        read_corpus(saved(tmp_path, "a.txt", "a\n" * 9))


def test_the_shipped_counts_and_fields_are_those_of_the_whole_training_set(e2e, model):
    corpus = read_corpus(e2e / "trainset.csv")
    assert (len(corpus.texts), corpus.tokens) == (42_061, 941_065)
    vocabulary, statistics = read_words(find_model("soft-mask"))
    assert corpus.statistics == statistics
    assert set(corpus.coverage().words) == set(vocabulary.words[1:])
    assert corpus.fields == model.fields
    assert label_judges(corpus, vocabulary) == {}
