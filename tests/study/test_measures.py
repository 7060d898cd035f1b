import pytest

from softmask import Candidate, Frame, Position, Sample, settling
from softmask.study.e2e_quality import Venues, doubles_a_word, variety
from softmask.study.kneser_ney import KneserNey
from softmask.study.settling import last_change


@pytest.mark.parametrize("context", [("a", "b", "c"), ("z", "z", "b"), ("z", "z", "z")])
def test_kneser_ney_sums_to_one(context):
    judge = KneserNey([list("abcd"), list("abcb"), list("bd")])
    assert sum(judge.probability(word, context) for word in [*"abcd", " end", "unseen"]) == pytest.approx(1)


def test_kneser_ney_by_hand():
    # The bigrams are ^a twice, ab, aa, a$ and b$. So a follows 2 words, b 1, and the end 2.
    judge = KneserNey([["a", "b"], ["a", "a"]], order=2)
    alone = (1 - 0.75 + 0.75 * 3 / 4) / 5
    assert judge.probability("b", ("a",)) == pytest.approx((1 - 0.75 + 0.75 * 3 * alone) / 3)
    assert judge.perplexity([["A", "b"]]) < judge.perplexity([["b", "a"]])


@pytest.mark.parametrize(
    ("text", "blended"),
    [
        ("The Rice Boat is near Green Man", False),
        ("Rice Boat serves rice in Cambridge", False),
        ("The Rice Man is a pub", True),
        ("The Rice is a pub", True),
        ("The Rice Boat Man", True),
    ],
)
def test_blended_names(text, blended):
    assert Venues(["The Rice Boat", "Green Man", "Taste of Cambridge"]).blended_in(text.split()) == blended


def test_doubles_and_variety():
    assert doubles_a_word(["The", "the", "pub"])
    assert not doubles_a_word(["5", "of", "5"])
    assert variety([list("abcd"), list("Abc")]) == 2 / 3


def test_a_position_settles_at_its_last_change():
    assert last_change([None, "a", None, "a", "a"]) == 0.75
    assert last_change([None, "a", "b", "b", "b"]) == 0.5
    assert last_change(["a", "a"]) == 0


def test_the_lead_follows_the_masks_and_the_raw_lead_does_not():
    def frame(t, *signals):
        words = zip(["is", "Mill"], signals, [3, 1], strict=True)
        return Frame(t, tuple(Position(word, signal, b, 0.1, (Candidate(word, 0.1),)) for word, signal, b in words))

    frames = [Frame(500, (Position(None, 0),) * 2), frame(250, 1, 0), frame(0, 1, 1)]
    result = settling([Sample("is Mill", ["is", "Mill"], [False, False], 0, (), frames)])
    assert (result.shown.means, result.shown.lead, result.raw.lead) == ({1: 1, 3: 0.5}, 0.5, 0)
    assert result.shown.curves[3] == [0] * 25 + [1] * 26
