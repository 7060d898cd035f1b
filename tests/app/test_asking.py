import pytest

from softmask_app.asking import hint_for


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("What is the capital of Peru?", "“The capital of Peru is ...”"),
        ("  who were the Beatles", "“The Beatles were ...”"),
        ("Where’s my hat?!\n", "“My hat is ...”"),
        ("Do cats dream? 🙂", "like a question"),
        ("猫は何ですか？", "like a question"),
        ("Write a poem about rain.", "like an instruction"),
        ("can you tell me a joke?", "like an instruction"),
    ],
)
def test_a_question_or_an_instruction_is_shown_how_to_be_a_gap(text, advice):
    assert advice in hint_for(text)


@pytest.mark.parametrize("text", ["", "When I got home", "Where is ...?", "Please ___ the door.", "Writers like tea."])
def test_a_beginning_or_a_text_with_a_gap_gets_no_hint(text):
    assert hint_for(text) is None
