import gc
import hashlib
import itertools
import json
import os
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings

import softmask
from softmask.support.devices import available_devices

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process takes all the tests that share a trained model, and one those that share a server."""
    for item in items:
        if shared := [name for name in ("own_model", "installed", "english") if name in item.fixturenames]:
            item.add_marker(pytest.mark.xdist_group(shared[0]))


def pytest_collection_finish():
    gc.freeze()  # Or every full collection walks through all the imported libraries.


def pytest_configure():
    # In the processes that start from here, glibc keeps freed tensors' memory, which saves a tenth of a training step.
    os.environ.update(MALLOC_MMAP_THRESHOLD_=str(2**25), MALLOC_TRIM_THRESHOLD_=str(2**29))
    if "PYTEST_XDIST_WORKER" in os.environ:  # Each process has one core, and so have those that it starts.
        os.environ["OMP_NUM_THREADS"] = "1"
        torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _repeatable_seeds(request, monkeypatch):
    """A request without a seed still gets a new one, but the same in every run of the test."""
    seeds = random.Random(request.node.nodeid)
    monkeypatch.setattr("softmask.runtime.request.secrets", SimpleNamespace(randbelow=seeds.randrange))


@pytest.fixture(scope="session", autouse=True)
def _short_trials():
    """A training run times itself for seconds before it begins. Only a test of its minutes needs that."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("softmask.training.stages._LONGEST_TRIAL", 0)
        yield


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


@pytest.fixture(scope="session")
def judges(lacking):
    """The outside judges of the published scores."""
    analyser = softmask.Analyser("en_core_web_sm", "bllip")
    try:
        analyser.analyse("It works.")
    except softmask.InputError as error:
        lacking(str(error))
    return analyser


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


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory, toy_sentences):
    """The toy grammar with records, and its true labels as `softmask label` would store them."""
    folder = tmp_path_factory.mktemp("toy")
    texts = [sentence.split() for sentence in toy_sentences] * 3
    rows = [f'"animal[{text[-4]}]",{" ".join(text)}' for text in texts]
    (folder / "toy.csv").write_text("\n".join(["mr,ref", *rows]))
    checksum = hashlib.sha256((folder / "toy.csv").read_bytes()).hexdigest()
    lines = [{"format": 1, "file": "toy.csv", "sha256": checksum, "tagger": "grammar", "parser": "grammar"}]
    for number, text in enumerate(texts):
        long = len(text) == 6
        tags, tree = f"DET {'ADJ ' * long}NOUN VERB PRON PUNCT", f"(S (NP * *{' *' * long}) (VP * (NP *)) *)"
        lines.append({"text": number, "tokens": " ".join(text), "tags": tags, "tree": tree})
    (folder / "toy.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder / "toy.csv", folder / "toy.jsonl"


@pytest.fixture(scope="session")
def bert(tmp_path_factory, toy_sentences):
    """Random weights, and a vocabulary that spells "cats" in two pieces."""
    import transformers

    words = sorted(set(" ".join(toy_sentences).split()) - {"cats"})
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s"]
    pieces = {piece: number for number, piece in enumerate([*specials, *words])}
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    torch.manual_seed(0)
    network = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=len(pieces), **sizes))
    torch.nn.init.normal_(network.get_input_embeddings().weight)
    folder = tmp_path_factory.mktemp("bert")
    network.save_pretrained(folder)
    transformers.BertTokenizer(pieces).save_pretrained(folder)
    return str(folder), network.eval(), pieces


@pytest.fixture(scope="session")
def english(lacking):
    try:
        softmask.download_base()
    except softmask.InputError as error:
        lacking(str(error))
    return softmask.load("english")


@pytest.fixture(scope="session")
def distilgpt2(lacking):
    try:
        softmask.download_base("distilgpt2")
    except softmask.InputError as error:
        lacking(str(error))


@pytest.fixture(scope="session")
def reviews(tmp_path_factory):
    """A user's table of 2,000 short sentences. No sentence says its mood, and each names its place."""
    chance, rows = random.Random(0), ["ID;Opinion;Mood;Place"]
    adjectives = {"happy": ["lovely", "kind", "brave"], "cross": ["awful", "rude", "lazy"]}
    for number in range(2000):
        mood, place = chance.choice(list(adjectives)), chance.choice(["park", "café", "school"])
        article, noun, verb = chance.choice([("This", "", "s"), ("These", "s", "")])
        subject = f"{article} {chance.choice(adjectives[mood])} {chance.choice(['cat', 'dog', 'baker'])}{noun}"
        between, verb = chance.choice(["", " by the river"]), chance.choice(["like", "see", "visit"]) + verb
        rows.append(f"{number};{subject}{between} {verb} the {place}.;{mood};{place}")
    path = tmp_path_factory.mktemp("reviews") / "reviews.csv"
    path.write_bytes("\r\n".join(rows).encode("cp1252"))
    return path


@pytest.fixture(scope="session")
def own_model(reviews):
    """All that one command can make of the reviews, in small batches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("softmask.training.steering_run.BATCH_TOKENS", 200)
        folder = reviews.parent / "my-model"
        return softmask.train(reviews, folder, steps=190, batch_tokens=400, twin=True, classifiers=True)


@pytest.fixture
def toy_file(tmp_path, toy_sentences):
    path = tmp_path / "toy.txt"
    path.write_text("\n".join(toy_sentences))
    return path


@pytest.fixture
def markup():
    """Text that sets `window.injected`, or adds an image, if anything reads it as markup or as a template."""
    return "<img/src=x/onerror=window.injected=1> ${window.injected=1} {{value}} <b>bold</b>"
