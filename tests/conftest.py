import itertools
import os
from pathlib import Path

import pytest
from hypothesis import settings

import softmask
from softmask.devices import available_devices

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def lacking():
    """Skip for a user who lacks something, but fail in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def e2e(lacking):
    folder = Path(os.environ.get("SOFTMASK_E2E", "data/e2e")).resolve()
    if not (folder / "trainset.csv").is_file():
        lacking("E2E is not here: run `softmask download-e2e`, or set SOFTMASK_E2E to its folder")
    return folder


@pytest.fixture(scope="session", params=available_devices())
def device(request):
    return request.param


@pytest.fixture(scope="session")
def model(device):
    return softmask.load(device=device)


@pytest.fixture(scope="session")
def toy_sentences():
    """A grammar in which the article, noun, verb and closing pronoun must agree in number."""
    numbers = [
        ("this", ["cat", "dog", "bird"], ["sees", "likes"], "itself"),
        ("these", ["cats", "dogs", "birds"], ["see", "like"], "themselves"),
    ]
    return [
        " ".join([article, *adjective, noun, verb, pronoun, "."])
        for article, nouns, verbs, pronoun in numbers
        for adjective, noun, verb in itertools.product([[], ["old"], ["red"]], nouns, verbs)
    ]


@pytest.fixture
def toy_file(tmp_path, toy_sentences):
    path = tmp_path / "toy.txt"
    path.write_text("\n".join(toy_sentences))
    return path
