import pytest

from softmask import InputError
from softmask.controls import outline_of


@pytest.mark.parametrize(
    ("template", "slots"),
    [
        ("The ___ serves ___ food.", ["The", None, "serves", None, "food", "."]),
        ("A ___-friendly pub for £___.", ["A", None, "-", "friendly", "pub", "for", "£", None, "."]),
        ("_____'s blank snake_case _", [None, "'s", "blank", "snake_case", None]),
        (["___", None], ["___", None]),
    ],
)
def test_a_template_fixes_the_length_and_its_words(template, slots):
    outline = outline_of({"template": template, "length": len(slots)})
    assert [outline.words.get(position) for position in range(outline.length)] == slots


@pytest.mark.parametrize(
    ("controls", "cause"),
    [
        ({"template": "The Mill ."}, "no blank"),
        ({"template": ""}, "empty"),
        ({"template": "It is ___ing"}, "inside '___ing'"),
        ({"template": "___ " * 65}, "65 tokens"),
        ({"template": ["two words", None]}, "holds a space"),
        ({"template": [3, None]}, "must be text"),
        ({"template": "A ___", "length": 5}, "asks for 2 tokens, but the length asks for 5"),
        ({"length": 0}, "from 1 to 64, not 0"),
        ({"length": 65}, "from 1 to 64"),
        ({"length": 7.5}, "whole number"),
        ({"length": True}, "whole number"),
        ({"lenght": 7}, "one of length, template, content, pos, tree, span, .*not 'lenght'"),
    ],
)
def test_a_bad_control_names_its_fault(controls, cause):
    with pytest.raises(InputError, match=cause):
        outline_of(controls)
