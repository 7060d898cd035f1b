from statistics import fmean

import pytest
import torch

import softmask
from softmask import TAGS, Analyser, InputError, Span
from softmask.syntax.chart import Sentence, mend_retokenizer
from softmask.training.labelling import read_labels

BERT = "google/bert_uncased_L-2_H-128_A-2"


def test_the_shipped_parser_takes_each_sentence_alone():
    found = Analyser().analyse("The Mill serves Indian food. It is cheap.")
    assert " ".join(found.tags) == "DET PROPN VERB ADJ NOUN PUNCT PRON AUX ADJ PUNCT"
    assert str(found.tree) == "(TOP (S (NP * *) (VP * (NP * *)) *) (S (NP *) (VP * (ADJP *)) *))"


@pytest.mark.parametrize(
    ("text", "tags", "tree"),
    [
        ("The pub sells cheap beer.", "DET NOUN VERB ADJ NOUN PUNCT", "(S (NP * *) (VP * (NP * *)) *)"),
        (
            "Where can I get good sushi?",
            "SCONJ AUX PRON VERB ADJ NOUN PUNCT",
            "(SBARQ (WHADVP *) (SQ * (NP *) (VP * (NP * *))) *)",
        ),
    ],
)
def test_everyday_sentences_get_the_outside_judges_analysis(text, tags, tree):
    found = Analyser().analyse(text)
    assert (" ".join(found.tags), str(found.tree)) == (tags, tree)


def test_brackets_and_quotes_are_punctuation():
    found = Analyser().analyse('My aunt (a nurse) said "hello" [twice]?')
    assert {tag for token, tag in zip(found.tokens, found.tags, strict=True) if not token.isalpha()} == {"PUNCT"}


@pytest.mark.parametrize(
    "text",
    [
        "🍕",
        "a \u200b b",
        "qzxjkvwqzxjkvwqzxjkvw " * 64,
        "( ) * ( )",
        "寿司 は おいしい",
        "a " * 64,
        "x" * 2000,
        "<b>“hi”</b>",
    ],
)
def test_any_text_gets_tags_and_a_tree_that_can_be_a_target(model, text):
    found = Analyser().analyse(text)
    goal = model.check(pos=found.tags, tree=str(found.tree))
    assert len(found.tokens) == len(goal.tags) == goal.tree.length


def test_the_shipped_parser_agrees_with_the_outside_judges(judges, e2e, tmp_path):
    labels = softmask.label(e2e / "devset.csv", tmp_path / "dev.jsonl", analyser=judges, limit=40)
    texts = read_labels(labels).texts.values()
    tags, trees = (find([text.tokens for text in texts]) for find in (Analyser().tags, Analyser().trees))
    assert (
        fmean(a == b for text, found in zip(texts, tags, strict=True) for a, b in zip(text.tags, found, strict=True))
        >= 0.97
    )
    assert fmean(text.tree.f1(tree) for text, tree in zip(texts, trees, strict=True)) >= 0.88


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ({"tagger": "en_core_web_none"}, "spaCy can't load 'en_core_web_none'"),
        ({"tagger": "blank:en"}, "gives no POS tags"),
        ({"parser": "benepar_none"}, "not installed.*benepar.download"),
        ({"parser": __file__}, "benepar can't load"),
        ({"parser": ""}, "chosen by its name"),
    ],
)
def test_a_missing_tagger_or_parser_is_named(names, cause):
    with pytest.raises(InputError, match=cause):
        Analyser(**names).analyse("It works.")


def test_a_benepar_model_on_bert_loads_in_its_published_layout(tmp_path, lacking):
    from benepar import nkutil, parse_chart
    from transformers import AutoConfig

    try:
        AutoConfig.from_pretrained(BERT)
    except OSError:
        lacking(f"{BERT} can't be fetched")
    mend_retokenizer()
    torch.manual_seed(0)
    sizes = {"d_model": 32, "d_label_hidden": 32, "force_root_constituent": True}
    kinds = {"use_chars_lstm": False, "use_pretrained": True, "use_encoder": False, "predict_tags": False}
    labels = {"": 0, "S": 1, "NP": 2, "S::VP": 3}
    network = parse_chart.ChartParser({}, labels, None, nkutil.HParams(pretrained_model=BERT, **sizes, **kinds))

    # "Fitzbillies" is several word pieces, so the spans come out right only if the retokeniser aligns them.
    words = ["Fitzbillies", "serves", "food", "."]
    batch = network.pad_encoded([network.encode(Sentence(words))])
    assert batch["input_ids"].shape[1] > len(words) + 2
    assert batch["words_from_tokens"][0, [0, -1]].tolist() == [0, batch["input_ids"].shape[1] - 1]
    chart = torch.tensor([[2, 0, 0, 1], [-100, 0, 3, 0], [-100, -100, 2, 0], [-100, -100, -100, 0]])
    optimizer = torch.optim.Adam(network.f_label.parameters(), 0.03)
    for _ in range(60):
        network.eval().zero_grad()
        torch.nn.functional.cross_entropy(network(batch)[0].flatten(0, 2), chart.flatten()).backward()
        optimizer.step()

    config = network.pretrained_model.config
    config.benepar = network.config
    config.save_pretrained(tmp_path)
    network.retokenizer.tokenizer.save_pretrained(tmp_path)
    torch.save(network.state_dict(), tmp_path / "benepar_model.bin")
    found = Analyser(parser=str(tmp_path)).analyse("Fitzbillies serves food.")
    assert str(found.tree) == "(S (NP *) (S (VP * (NP *))) *)"
    assert Span(2, 3, "VP") in found.tree.spans
    assert set(found.tags) <= set(TAGS)
