from hypothesis import given, strategies as st

from softmask import PHRASES, Span, Tree
from softmask.text.tokens import sentences


def phrases(children):
    return st.builds(
        lambda label, inside: f"({label} {' '.join(inside)})",
        st.sampled_from(list(PHRASES)),
        st.lists(children, min_size=1, max_size=3),
    )


TREES = phrases(st.recursive(st.just("*"), phrases, max_leaves=12))


@given(TREES, TREES)
def test_trees_print_as_they_are_read_and_join_and_part(first, second):
    left, right = Tree.read(first), Tree.read(second)
    both = Tree.joined([left, right])
    assert (str(left), str(both)) == (first, f"(TOP {first} {second})")
    assert (both.part(1, left.length), both.part(left.length + 1, both.length)) == (left, right)
    assert left.f1(left) == 1
    assert left.f1(right) == right.f1(left)


def test_f1_counts_labelled_brackets_and_punctuation_but_neither_tags_nor_the_root():
    wanted = Tree.read("(TOP (S (NP (NNP Zizzi)) (VP (VBZ is) (ADJP (JJ cheap))) (. .)))")
    assert wanted.spans == (Span(1, 4, "S"), Span(1, 1, "NP"), Span(2, 3, "VP"), Span(3, 3, "ADJP"))
    assert wanted.f1(Tree.read("(S (NP *) (VP * (NP *)) *)")) == 3 / 4
    assert wanted.f1(Tree.read("(S (NP *) (VP * (ADJP *) *))")) == 3 / 4
    assert wanted.f1(Tree.read("(S (NP (NP *)) (VP * (ADJP *)) *)")) == 8 / 9


def test_a_text_is_split_after_its_closing_marks():
    assert sentences(["Go", "!", "!", "(", "Now", ".", ")", "Yes"]) == [
        ["Go", "!", "!"],
        ["(", "Now", ".", ")"],
        ["Yes"],
    ]
