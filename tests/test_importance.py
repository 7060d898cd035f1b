import math

import pytest
import torch
from hypothesis import given, strategies as st

from softmask import InputError, importance
from softmask.core.importance import bucket_by_rank, shares, tfidf
from softmask.core.orders import ORDERS
from softmask.text.importance import ranker_of
from softmask.text.statistics import CorpusStatistics

MILL = "The Mill is an Indian restaurant ."


def column(name, text=MILL, **options):
    return [getattr(word, name) for word in importance(text, **options).words]


def test_worked_values():
    assert column("count") == [30891, 899, 52912, 6014, 4913, 14154, 59642]
    assert column("texts") == [26498, 883, 35254, 5770, 4810, 13710, 38490]
    assert column("importance") == pytest.approx([0.159, 0.619, 0.112, 0.367, 0.392, 0.251, 0.099], abs=5e-4)
    printed = [0.241, 0.403, 0.298, 0.257, 0.267, 0.223, 0.311]
    assert column("importance", entropy="printed") == pytest.approx(printed, abs=5e-4)
    assert column("bucket") == [2, 1, 3, 1, 1, 2, 3]


def test_only_surprisal_gives_the_order_of_figure_1():
    assert column("bucket", "NLP is fun") == [1, 3, 2]
    assert column("bucket", "NLP is fun", entropy="printed") == [2, 1, 3]


def test_an_unseen_word_counts_once_and_is_in_no_text():
    word = importance("NLP is fun").words[0]
    assert (word.known, word.count, word.texts) == (False, 1, 0)
    assert (word.tfidf, word.entropy) == pytest.approx((math.log(42061) / 3, math.log(941065)))


def test_a_repeated_word_has_a_higher_term_frequency():
    assert column("tfidf", "pub is pub")[0] == pytest.approx(2 * column("tfidf", "pub is a")[0])


def test_each_order_ranks_by_its_own_score():
    assert column("importance", order="relevance") == column("tfidf_share")
    assert column("importance", order="entropy") == column("entropy_share")
    assert column("bucket", order="random", seed=1) == column("bucket", order="random", seed=1)
    assert len({tuple(column("bucket", order="random", seed=seed)) for seed in range(5)}) > 1


def test_general_english_suits_any_subject():
    words = {word.word: word for word in importance("The volcano isn’t in Iceland.", corpus="english").words}
    assert all(word.known for word in words.values())
    assert [words[word].bucket for word in ("volcano", "Iceland", "The", ".")] == [1, 1, 3, 3]
    assert column("known", "xqzzyv", corpus="english") == [False]


def test_curly_quotes_are_kept_but_counted_as_straight_ones():
    assert column("word", "It isn’t") == ["It", "is", "n’t"]
    assert column("count", "It isn’t") == column("count", "It isn't")


@pytest.mark.parametrize("corpus", ["e2e", "english"])
@pytest.mark.parametrize("text", ["?!.", ".", "Привет мир", "你好世界", "مرحبا بالعالم", "I ❤️ 🍕", "<b>x</b> ${1}"])
def test_odd_text_is_scored_whole(text, corpus):
    assert "".join(column("word", text, corpus=corpus)) == text.replace(" ", "")
    assert sum(column("importance", text, corpus=corpus)) == pytest.approx(2)


def test_a_word_in_every_text_has_no_relevance():
    idf = ranker_of(["a"], CorpusStatistics.count([["a"], ["a", "b"]]), ORDERS["importance"], "surprisal").idf
    found = tfidf(torch.tensor([[0, 0]]), torch.tensor([[True, True]]), idf)
    assert found.tolist() == shares(found).tolist() == [[0, 0]]


@given(st.lists(st.integers(0, 4), min_size=1, max_size=64), st.integers(1, 8), st.integers(0, 5))
def test_buckets_are_equal_shares_by_rank_with_ties_by_position(scores, buckets, padding):
    ranked = sorted(range(len(scores)), key=lambda position: -scores[position])
    valid = torch.arange(len(scores) + padding)[None] < len(scores)
    found = bucket_by_rank(torch.tensor([scores + [9] * padding]).float(), valid, buckets)[valid]
    assert found.tolist() == [ranked.index(position) * buckets // len(scores) for position in range(len(scores))]


def test_the_forward_process_masks_important_words_first():
    frames = {frame.t: frame.tokens for frame in importance(MILL).forward()}
    assert frames[0] == MILL.split()
    assert frames[170] == ["The", None, "is", None, None, "restaurant", "."]
    assert frames[335] == [None, None, "is", None, None, None, "."]
    assert frames[500] == [None] * 7


@pytest.mark.parametrize(
    "option", [{"buckets": 0}, {"buckets": 2.5}, {"order": "x"}, {"entropy": None}, {"corpus": []}]
)
def test_a_bad_option_is_refused(option):
    with pytest.raises(InputError, match=next(iter(option))):
        importance(MILL, **option)


@pytest.mark.parametrize(("buckets", "verb", "rest"), [(3, 2, 3), (2, 1, 2), (5, 3, 5), (1, 1, 1)])
def test_the_pos_order_masks_nouns_then_verbs_then_the_rest(buckets, verb, rest):
    words = importance("The Mill serves Indian food.", order="pos", buckets=buckets).words
    assert [word.tag for word in words] == ["DET", "PROPN", "VERB", "ADJ", "NOUN", "PUNCT"]
    assert [word.bucket for word in words] == [rest, 1, verb, rest, 1, rest]
