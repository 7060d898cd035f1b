import pytest

import softmask
from softmask_app.names import with_titles


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        ({"noise": "gaussian"}, "“Restaurants” was not trained for gaussian noise. Use “Everyday English”, which"),
        ({"complete": "pub " * 70 + "..."}, "The model “Everyday English” takes up to"),
        ({"avoid": '"use english."'}, "'use english.'"),
    ],
)
def test_an_error_names_models_as_the_page_does_and_leaves_typed_text_alone(model, asked, shown):
    with pytest.raises(softmask.InputError) as raised:
        model.generate(**asked)
    assert shown in with_titles(str(raised.value))
