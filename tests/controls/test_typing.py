"""Controls as people type them."""

import pytest
from hypothesis import given, strategies as st

import softmask
from softmask import PHRASES, TAGS, InputError, Span

TREE = "(S (NP * *) (VP * (NP * *)) *)"


@pytest.fixture(scope="module")
def check():
    return softmask.load().check


@pytest.mark.parametrize(
    ("control", "clean", "forms"),
    [
        (
            "content",
            ["food=Japanese"],
            ["food : Japanese", "food[Japanese]", " FOOD = japanese ", {"Food": "Japanese"}],
        ),
        ("content", ["priceRange=£20-25"], ["price range=£20-25", "Price_Range: 20 – 25", "price[£20 to £25]"]),
        ("content", ["near=Café Rouge"], ["near=cafe rouge", "near: Cafe\u0301  Rouge", '"near": "Café Rouge"']),
        ("content", ["familyFriendly=no"], ["family-friendly=No", {"familyFriendly": False}]),
        (
            "content",
            ["name=The Mill", "customer rating=5 out of 5"],
            ["name[The Mill], customer rating[5 out of 5]", "customerRating=5 out of 5\nname=mill;"],
        ),
        (
            "pos",
            "NOUN VERB DET NOUN",
            [
                "Noun Verb Determiner Noun",
                "noun, verb,det ,NOUN",
                "['NOUN', 'VERB', 'DET', 'NOUN']",
                "NNS\nVERB\nDT\nNN",
                "NOUN , VERB , DET , NOUN",
                ["noun", "VERB", "Det", "NOUN"],
            ],
        ),
        (
            "pos",
            "NOUN PUNCT PUNCT PROPN VERB/AUX PUNCT PUNCT",
            [
                "NN , `` NNP VBZ '' .",
                "NN , ( NNP VBD ) .",
                "['NN', ',', '(', 'NNP', 'VBZ', ')', '.']",
                "NN, ,, ``, NNP, VBZ, '', .",
            ],
        ),
        ("tree", "(S (VP * (NP *)) *)", ["( (S (NP-SBJ (-NONE- *)) (VP (VB Try) (NP (NNP Zizzi))) (. .)) )"]),
        (
            "tree",
            "(S (NP *) (VP * (VP * (ADVP *))) *)",
            [
                f"(S (NP-SBJ-1 It) (VP is (VP rated (NP {trace}) (ADVP highly))) .)"
                for trace in ("*-1", "*T*-2", "*PRO*")
            ],
        ),
        (
            "tree",
            "(S (NP *) (VP * (ADJP *)))",
            [
                "(TOP (S (NP (_ It)) (VP (_ is) (ADJP (_ cheap)))))",
                """Tree('S', [Tree('NP', [Tree('PRP', ['It'])]), Tree('VP', ["'s", Tree('ADJP', ['cheap'])])])""",
            ],
        ),
        ("pos", "PROPN CCONJ PUNCT", ["Proper noun, coordinating conjunction, punctuation", "proper_noun conj ."]),
        ("span", ["2,5,VP"], ["(2, 5, VP)", "2 5 vp", "2-5 verb phrase", "[2, 5, 'VP']", (2, 5, "VP"), [[2, 5, "VP"]]]),
        (
            "span",
            ["1,2,NP", "3,5,VP"],
            ["(3, 5, VP), (1, 2, NP)", "1,2,NP;3,5,VP\n1,2,NP", ["3,5,VP", Span(1, 2, "NP")]],
        ),
        (
            "tree",
            TREE,
            [
                "(S\n  (NP * *)\n  (VP *\n    (NP * *))\n  *)",
                "(S (NP (*) (*)) (VP (*) (NP (*) (*))) (*))",
                "(s (np The Mill) (vp serves (np Indian food)) .)",
                "(ROOT (S (NP-SBJ (DT The) (NNP Mill)) (VP (VBZ serves) (NP (JJ Indian) (NN food))) (. .)))",
                f"(TOP {TREE})",
                f"( {TREE} )",
                "(S(NP**)(VP*(NP**))*)",
            ],
        ),
    ],
)
def test_every_form_means_the_clean_one(check, control, clean, forms):
    for form in [clean, *forms]:
        assert check(**{control: form}).controls == {control: clean}, form


def test_commas_that_may_be_tags_or_separators_are_asked_about(check):
    with pytest.raises(InputError, match="Write PUNCT"):
        check(pos="NNP , NNP")


def test_a_penn_verb_may_be_an_auxiliary(model):
    samples = model.generate(3, pos="DT NNP VBZ VBN IN DT NN .", seed=0, judge=softmask.Analyser())
    assert [(one.tokens[2], one.verdicts[0].tags[2:4], one.verdicts[0].met) for one in samples] == [
        ("is", ("AUX", "VERB"), True)
    ] * 3


def test_every_tag_and_phrase_label_steers(model):
    targets = [{"pos": list(TAGS)}, *({"span": f"1,2,{label}", "length": 4} for label in PHRASES)]
    goals = [sample.goal for _, sample in model.generate_batch(targets, steps=2, candidates=1)]
    assert goals[0].tags == tuple(TAGS)
    assert [goal.spans[0].label for goal in goals[1:]] == list(PHRASES)


@pytest.mark.parametrize(
    ("controls", "cause"),
    [
        ({"content": "fod=Japanese"}, "'fod' is not a field. The nearest is food"),
        ({"content": "food=Japanes"}, "nearest is Japanese"),
        ({"content": "Japanese"}, "not a field with its value"),
        ({"content": "food="}, "not a field with its value"),
        ({"content": ","}, "empty"),
        ({"content": 3}, "can't be 3"),
        ({"content": ["food=Japanese", "food=French"]}, "two values, Japanese and French"),
        ({"content": "name=The Rice Boat, near=The Rice Boat"}, "near itself"),
        ({"content": "near=Express by Holiday Inn", "length": 3}, "at least 4 tokens, but the length asks for 3"),
        ({"pos": "DET NOUNN"}, "'NOUNN' is not a Universal POS tag. The nearest is NOUN"),
        ({"pos": "[]"}, "empty"),
        ({"pos": "NOUN " * 65}, "65 tokens"),
        ({"pos": "NOUN " * 8, "length": 7}, "asks for 8 tokens, but the length asks for 7"),
        ({"pos": "NOUN", "tree": TREE}, "asks for 6 tokens, but the tag sequence asks for 1"),
        ({"tree": "(S (NP * *) (VP *)"}, "unbalanced: 1 left open"),
        ({"tree": "(S * *))"}, "closes nothing"),
        ({"tree": "(S (NPP * *) *)"}, "'NPP' is not a Penn phrase label"),
        ({"tree": "(S (NP) *)"}, r"\(NP\) in the tree is empty"),
        ({"tree": "The Mill"}, "outside the tree's brackets"),
        ({"tree": "(TOP * *)"}, "no phrase"),
        ({"tree": "(S " * 5000 + "*" + ")" * 5000}, "limit is 20,000"),
        ({"tree": "(S " * 500 + "*" + ")" * 500}, "nested more than 80"),
        ({"tree": "(S" + " *" * 65 + ")"}, "65 tokens"),
        ({"span": "5,2,VP"}, "reversed. Write the first token first: 2,5,VP"),
        ({"span": "0,2,NP"}, "count from 1.*1,3,NP"),
        ({"span": "60,65,NP"}, "after token 64"),
        ({"span": "2,5"}, "not a span"),
        ({"span": "2,5,VPP"}, "The nearest is [VP]P"),
        ({"span": ["1,4,NP", "3,6,VP"]}, "cross.*5,6,VP"),
        ({"span": "3,9,VP", "length": 7}, "at least 9 tokens, but the length asks for 7"),
        ({"span": "3,4,VP", "tree": TREE}, "not in the tree. The nearest that is: 3,5,VP"),
    ],
)
def test_a_fault_is_named_with_the_nearest_valid_choice(check, controls, cause):
    with pytest.raises(InputError, match=cause):
        check(**controls)


@st.composite
def spans(draw):
    first = draw(st.integers(1, 64))
    return f"{first},{draw(st.integers(first, 64))},{draw(st.sampled_from(list(PHRASES)))}"


CLEAN = {
    "content": st.sampled_from(["food=Indian", "name=The Mill", "priceRange=£20-25"]),
    "pos": st.lists(st.sampled_from(list(TAGS)), min_size=1, max_size=9).map(" ".join),
    "tree": st.sampled_from([TREE, "(NP *)", "(TOP (S * *) (S (VP *)))"]),
    "span": spans(),
}
JUNK = st.recursive(st.text() | st.integers() | st.floats() | st.booleans(), st.lists, max_leaves=4)


@pytest.mark.parametrize("control", CLEAN)
@given(data=st.data())
def test_a_clean_form_is_its_own_in_any_case_and_spacing(check, control, data):
    clean = data.draw(CLEAN[control])
    typed = data.draw(st.sampled_from([str.lower, str.upper, str]))(f" {clean.replace(' ', '  ')}\n")
    assert check(**{control: typed}).controls in ({control: clean}, {control: [clean]})


@pytest.mark.parametrize("control", CLEAN)
def test_a_slip_of_the_hand_is_refused_clearly_or_has_a_clean_form(check, control):
    outcomes = set()

    @given(CLEAN[control], st.integers(0, 30), st.sampled_from("()*,=:[] -1é²\n"), JUNK)
    def slip(clean, place, character, junk):
        for value in (clean[:place] + character + clean[place:], junk):
            try:
                goal = check(**{control: value})
            except InputError as error:
                outcomes.add("refused" if len(str(error)) > 20 else "unexplained")
            else:
                assert check(**goal.controls) == goal
                outcomes.add("read" if goal else "refused")

    slip()
    assert outcomes == {"read", "refused"}
