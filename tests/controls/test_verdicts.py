import pytest

import softmask
from softmask import Sample
from softmask.text.tokens import tokenize


@pytest.fixture(scope="module")
def verdicts():
    model = softmask.load()

    def verdicts(text, **controls):
        tokens = tokenize(text)
        return softmask.judge(Sample(text, tokens, [False] * len(tokens), 0, (), [], model.check(**controls)))

    return verdicts


@pytest.mark.parametrize(
    ("content", "text", "words"),
    [
        ("food=Fast food", "Zizzi sells fast food.", "fast food"),
        ("near=The Rice Boat", "Close to the Rice Boat is Zizzi.", "the Rice Boat"),
        ("near=Avalon", "Zizzi is not far from Avalon.", "Avalon"),
        ("name=The Rice Boat", "The Rice Boat is near Avalon.", "The Rice Boat"),
        ("priceRange=£20-25", "Zizzi has moderate prices of £20-25.", "£ 20 - 25"),
        ("priceRange=high", "Zizzi has a low rating and high prices.", "high"),
        ("customer rating=low", "Its prices are high but its rating is low.", "low"),
        ("familyFriendly=yes", "It is not cheap, but it is kid friendly.", "kid friendly"),
        ("familyFriendly=no", "Zizzi isn't family-friendly.", "n't family - friendly"),
        ("familyFriendly=no", "Zizzi is for adults only.", "for adults"),
        ("familyFriendly=no", "Children are not allowed.", "Children"),
        ("familyFriendly=yes", "Do not miss this family friendly pub.", "family friendly"),
        ("familyFriendly=yes", "Not only is Zizzi child friendly, it is cheap.", "child friendly"),
        ("familyFriendly=no", "It is not suitable for families with children.", "not suitable for families"),
        ("food=Japanese", "Zizzi is a non family friendly Japanese pub.", "Japanese"),
        ("food=Japanese", "Zizzi is not cheap but serves Japanese food.", "Japanese"),
        ("eatType=coffee shop", "It is a not highly rated coffee shop.", "coffee shop"),
    ],
)
def test_a_value_in_its_role_is_met_and_marked(verdicts, content, text, words):
    (verdict,) = verdicts(text, content=content)
    assert verdict.met
    assert " ".join(tokenize(text)[position] for position in verdict.marked) == words


@pytest.mark.parametrize(
    ("content", "text", "cause"),
    [
        ("eatType=pub", "Zizzi is open to the public.", "not mentioned"),
        ("familyFriendly=yes", "Yes, Zizzi is a pub.", "not mentioned"),
        ("familyFriendly=yes", "Zizzi is not family friendly.", "not mentioned"),
        ("near=The Rice Boat", "The Rice Boat is a pub.", "not as the near"),
        ("near=Avalon", "Zizzi is not near Avalon.", "not as the near"),
        ("name=The Rice Boat", "Zizzi is near The Rice Boat.", "not as the name"),
        ("food=Indian", "Zizzi is near Raja Indian Cuisine.", "not as the food"),
        ("priceRange=high", "Zizzi has a high customer rating.", "not as the priceRange"),
        ("priceRange=cheap", "Zizzi is not cheap.", "not as the priceRange"),
        ("priceRange=cheap", "Zizzi is cheap, at more than £30.", "“more than £ 30” at token 6 contradicts"),
        ("food=Japanese", "The Mill does not serve Japanese food.", "the text denies it"),
        ("food=Japanese", "It never offers any Japanese food.", "the text denies it"),
        ("food=Japanese", "Japanese food is not served here.", "the text denies it"),
        ("area=city centre", "It is not located in the city centre.", "the text denies it"),
        ("priceRange=cheap", "It is not expensive or cheap.", "the text denies it"),
        ("priceRange=cheap", "It is neither expensive nor cheap.", "the text denies it"),
        ("near=Avalon", "Zizzi isn't located close to Avalon.", "the text denies it"),
        ("near=Avalon", "Zizzi is far from Avalon.", "the text denies it"),
        ("familyFriendly=yes", "Zizzi is a family-run pub.", "not mentioned"),
        ("food=French", "The French pub serves Italian food.", "“Italian”"),
        ("name=Zizzi", "Zizzi is a pub called Cotto.", "“Cotto”"),
        ("near=Avalon", "Avalon is near Avalon.", "“Avalon” at token 1"),
        ("area=riverside", "It is in riverside, in the city center.", "“city center”"),
        ("familyFriendly=yes", "The kid friendly pub is not for families.", "contradicts"),
    ],
)
def test_a_wrong_role_or_a_contradiction_is_a_miss(verdicts, content, text, cause):
    (verdict,) = verdicts(text, content=content)
    assert (verdict.met, verdict.untold) == (False, False)
    assert cause in verdict.finding


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("food=Japanese", "I do not think it serves Japanese food."),
        ("area=riverside", "A meal isn't complete without a riverside view."),
        ("familyFriendly=yes", "Leave the kids at home."),
        ("familyFriendly=no", "It is not the sort of pub people choose for children."),
    ],
)
def test_where_the_rules_cannot_tell_they_say_so(verdicts, content, text):
    (verdict,) = verdicts(text, content=content)
    assert (verdict.met, verdict.untold) == (False, True)
    assert "can't tell" in verdict.finding


def test_syntax_is_judged_part_by_part_and_names_its_judge(verdicts):
    text = "The Mill serves Indian food."
    tags, tree = verdicts(text, pos="DET PROPN VERB NUM NOUN PUNCT", tree="(S (NP * *) (VP * (PP * *)) *)")
    assert (tags.score, tags.marked, tags.tags[3]) == (5 / 6, (0, 1, 2, 4, 5), "ADJ")
    assert (tree.score, str(tree.tree)) == (0.75, "(S (NP * *) (VP * (NP * *)) *)")
    assert (tags.judge, tree.judge) == ("the shipped tagger", "the shipped parser")
    spans = verdicts(text, span="1,2,VP; 3,5,VP")
    assert [(span.met, span.marked) for span in spans] == [(False, (0, 1)), (True, (2, 3, 4))]
    assert "nearest phrase is 1,2,NP" in spans[0].finding
